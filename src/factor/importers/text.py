"""A file's bytes, and its text with plain line ends."""

import gzip
import io
import re
import sys
import zlib
from pathlib import Path

from factor.decoding import Decoded, decode
from factor.errors import FactorError

MAX_FILE_BYTES = 1_000_000_000
STANDARD_INPUT = Path("-")

_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)
_NOT_TEXT = {b"SQLite format 3": "a database", b"%PDF": "a PDF"}


def read_bytes(path: Path) -> bytes:
    """The file, unpacked if it is gzipped."""
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        elif path.stat().st_size > MAX_FILE_BYTES:
            raise too_large(path)
        else:
            data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(data)) as packed:
                data = packed.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FactorError(f"Cannot read {path}: {reason}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise too_large(path)
    return data


def too_large(path: Path) -> FactorError:
    return FactorError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it.")


def text_of(path: Path, data: bytes) -> Decoded:
    """With `\\n` for every line end."""
    kind = next((kind for mark, kind in _NOT_TEXT.items() if data.startswith(mark)), None)
    if kind is not None:
        raise FactorError(f"{path} is {kind}. Save it as CSV, JSON Lines or text.")
    text, encoding = decode(path, data)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined have a mark at each seam; DOS ends a file with ^Z.
    text = text.replace("\ufeff", "").rstrip("\x1a\0")
    fenced = _FENCED.fullmatch(text)  # as copied from a chat
    return Decoded(fenced[1] if fenced else text, encoding)
