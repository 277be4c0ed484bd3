"""This module reads a file's bytes within size limits, and decodes them to text."""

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
    """Return a file's bytes, decompressed if it is gzipped. The path `-` means standard input."""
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
    """Raise an error if the stream exceeds the limit on bytes or on lines.

    It is read in chunks, so that a small file that decompresses to a huge one uses little memory.
    """
    size = lines = 0
    while piece := stream.read(2**22):
        size, lines = size + len(piece), lines + max(piece.count(b"\n"), piece.count(b"\r"))
        if size > MAX_FILE_BYTES:
            raise too_large(path)
        if lines > MAX_LINES:
            raise FactorError(f"{path} has more than the limit of {MAX_LINES:,} lines. Split it.")


def too_large(path: Path) -> FactorError:
    """Return the error to raise for a file that exceeds the size limit."""
    return FactorError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it.")


def text_of(path: Path, data: bytes, encoding: str | None = None) -> Decoded:
    """Decode a file's bytes, and return (the text, the encoding if it had to be guessed).

    Line endings are normalised to newlines, and a Markdown code fence around the whole text is
    removed. A PDF or a SQLite database raises an error.
    """
    kind = next((kind for mark, kind in _NOT_TEXT.items() if data.startswith(mark)), None)
    if kind is not None:
        raise FactorError(f"{path} is {kind}. Save it as CSV, JSON Lines or text.")
    text, encoding = decode(path, data, encoding)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Concatenated files have a byte order mark at each join, and DOS ends a file with ^Z.
    text = text.replace("\ufeff", "").rstrip("\x1a\0")
    fenced = _FENCED.fullmatch(text)  # as copied from a chat
    return Decoded(fenced[1] if fenced else text, encoding)
