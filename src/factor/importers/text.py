"""A file's bytes, and its text with plain line ends."""

import gzip
import io
import re
import sys
import zlib
from contextlib import nullcontext
from pathlib import Path

from factor.decoding import Decoded, decode
from factor.errors import FactorError

MAX_FILE_BYTES = 1_000_000_000
MAX_LINES = 20_000_000
STANDARD_INPUT = Path("-")

_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)
_NOT_TEXT = {b"SQLite format 3": "a database", b"%PDF": "a PDF"}


def read_bytes(path: Path) -> bytes:
    """The file, unpacked if it is gzipped."""
    try:
        if path != STANDARD_INPUT and path.stat().st_size > MAX_FILE_BYTES:
            raise too_large(path)
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)  # a device or a pipe does not tell its size
        if not data.startswith(b"\x1f\x8b"):
            _require_size(path, io.BytesIO(data))
            return data
        _require_size(path, gzip.GzipFile(fileobj=io.BytesIO(data)))
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FactorError(f"Cannot read {path}: {reason}.") from None


def _require_size(path: Path, stream: io.BufferedIOBase) -> None:
    """A piece at a time, so that a small file which unpacks to a great deal costs no memory."""
    size = lines = 0
    while piece := stream.read(2**22):
        size, lines = size + len(piece), lines + max(piece.count(b"\n"), piece.count(b"\r"))
        if size > MAX_FILE_BYTES:
            raise too_large(path)
        if lines > MAX_LINES:
            raise FactorError(f"{path} has more than the limit of {MAX_LINES:,} lines. Split it.")


def too_large(path: Path) -> FactorError:
    return FactorError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it.")


def text_of(path: Path, data: bytes, encoding: str | None = None) -> Decoded:
    """With `\\n` for every line end."""
    kind = next((kind for mark, kind in _NOT_TEXT.items() if data.startswith(mark)), None)
    if kind is not None:
        raise FactorError(f"{path} is {kind}. Save it as CSV, JSON Lines or text.")
    text, encoding = decode(path, data, encoding)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined have a mark at each seam; DOS ends a file with ^Z.
    text = text.replace("\ufeff", "").rstrip("\x1a\0")
    fenced = _FENCED.fullmatch(text)  # as copied from a chat
    return Decoded(fenced[1] if fenced else text, encoding)
