"""A file's text, whatever encoding and line ends it was saved with."""

import codecs
import gzip
import io
import re
import sys
import zlib
from pathlib import Path

from factor.errors import FactorError

MAX_FILE_BYTES = 1_000_000_000
STANDARD_INPUT = Path("-")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"PAR1": "a Parquet file",
    b"SQLite format 3": "a database",
    b"%PDF": "a PDF",
}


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


def decode(path: Path, data: bytes) -> str:
    """Text with `\\n` for every line end."""
    kind = next((kind for mark, kind in _NOT_TEXT.items() if data.startswith(mark)), None)
    if kind is not None:
        raise FactorError(f"{path} is {kind}. Save it as CSV, JSON Lines or text.")
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if text[:2000].count("\0") <= len(text[:2000]) / 20:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
            # Files that were joined have a mark at each seam; DOS ends a file with ^Z.
            text = text.replace("\ufeff", "").rstrip("\x1a\0")
            fenced = _FENCED.fullmatch(text)  # as copied from a chat
            return fenced[1] if fenced else text
    raise FactorError(f"{path} is not text in an encoding that factor knows. Save it as UTF-8.")


def _encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    start = data[:200]
    if start.count(0) > len(start) / 4:
        return ("utf-16-le",) if start[1::2].count(0) > start[::2].count(0) else ("utf-16-be",)
    return "utf-8", "cp1252"
