"""This module converts a file to text. Tables become lines with `|` between their cells."""

import io
import re
import zipfile
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from factor.checking.reading.markup import UNSEEN
from factor.decoding import decode
from factor.errors import FactorError, excerpt
from factor.lookup.documents import office
from factor.lookup.documents.delimited import BadTable, delimited_rows, is_delimited
from factor.lookup.documents.html import html_text
from factor.records.sources import PLACE_LINE, PLACE_MARK
from factor.tasks.limits import MAX_STORY_BYTES, LimitError

_HTML = (".html", ".htm", ".xhtml")
_PLAIN = (".txt", ".text", ".md", ".markdown", ".rst", ".adoc", ".org", ".tex", ".csv", ".tsv")
_PACKED = {
    ".pdf": ("pdfplumber", office.pdf_text),
    ".docx": ("docx", office.word_text),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), ("python_calamine", office.workbook_text)),
}
SUFFIXES = (*_PLAIN, *_HTML, *_PACKED)
_MOST_PACKED_BYTES = 200_000_000  # for PDF and Office files, before and after decompression
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File|AGE-SECRET-KEY-1")


class Unreadable(FactorError):
    """A file cannot be converted to text. In a folder, such a file is skipped for this `reason`."""

    def __init__(self, path: Path, reason: str, advice: str = "") -> None:
        super().__init__(f"{path} is {reason}. {advice}".strip())
        self.reason = reason


class FileText(NamedTuple):
    """The text extracted from a file, with an optional note for the user."""

    text: str
    note: str | None = None  # such as its encoding, or the pages that hold no text


def text_of_file(path: Path, encoding: str | None = None) -> FileText:
    """Return the visible text of a document in any supported format, with a note for the user.

    Line endings are normalised. Raise `Unreadable` if the file cannot be parsed, or holds a private
    key.
    """
    suffix = path.suffix.lower()
    most = _MOST_PACKED_BYTES if suffix in _PACKED else MAX_STORY_BYTES
    with path.open("rb") as file:  # a device or a pipe does not tell its size
        data = file.read(most + 1)
    _require_size(path, len(data), most)
    if data.startswith(b"%PDF-") or (suffix in _PACKED and data):
        text, note = _unpacked(path, data, ".pdf" if data.startswith(b"%PDF-") else suffix)
    else:
        text, note = _decoded(path, data, encoding)
        is_html = suffix in _HTML or text.lstrip()[:14].lower() == "<!doctype html"
        text = html_text(text) if is_html and text.strip() else text
    if _PRIVATE_KEY.search(text):
        raise Unreadable(path, "a file with a private key", "It is never sent to a model.")
    try:
        if is_delimited(path.name):
            delimited_rows(path.name, text)
    except BadTable as error:
        raise Unreadable(path, f"no table that can be read: {error.cause}") from None
    return FileText(normalize("NFC", text), note)


def normalise_text(text: str) -> str:
    """Normalise a text's line endings and accents (to NFC), and remove invisible characters."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace(PLACE_MARK, " ").replace("\ufeff", "").rstrip("\x1a")
    return normalize("NFC", UNSEEN.sub("", text))


def _decoded(path: Path, data: bytes, encoding: str | None) -> FileText:
    """Decode a text file's bytes, with a note if an encoding other than UTF-8 was detected."""
    if data.startswith((b"PK\x03\x04", b"{\\rtf", b"\xd0\xcf\x11\xe0")):  # these may pass for text
        raise Unreadable(path, "of a format that cannot be read", "Save it as .docx or as text.")
    try:
        text, found = decode(path, data, encoding) if data else ("", None)
    except FactorError:
        if encoding:
            raise
        advice = "Save it as UTF-8, or name its encoding with --encoding."
        raise Unreadable(path, "not text in a known encoding", advice) from None
    return FileText(normalise_text(text), found and f"read as {found}")


def _unpacked(path: Path, data: bytes, suffix: str) -> FileText:
    """Extract the text of a PDF, Word or spreadsheet file, with the library for its `suffix`."""
    library, read = _PACKED[suffix]
    try:
        import_module(library)
    except ImportError:
        raise FactorError(
            f'To read {path}, install the extra: pip install ".[documents]". Or save it as text.'
        ) from None
    try:
        if data.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            _require_size(path, sum(each.file_size for each in members), _MOST_PACKED_BYTES)
        text, note = read(io.BytesIO(data))
    except LimitError:
        raise
    except Exception as error:  # each library raises many types of exception for a bad file
        cause = excerpt(" ".join(str(error).split()) or type(error).__name__, 100)
        raise Unreadable(path, f"damaged, or locked by a password ({cause})") from None
    if suffix == ".pdf" and not PLACE_LINE.sub("", text).strip():
        raise Unreadable(path, "a PDF with no text", "If it is a scan, put it through OCR first.")
    return FileText(text, note)


def _require_size(path: Path, size: int, most: int) -> None:
    """Raise `LimitError` if `size` is more than `most` bytes."""
    if size > most:
        raise LimitError(f"{path} is too large: the limit is {most // 10**6} MB.")
