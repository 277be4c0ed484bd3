"""Turns the bytes of a user's file into text."""

from typing import NamedTuple

from factor.errors import FactorError

_UTF_8 = ("ascii", "utf-8", "utf-8-sig")
# What editors, shells and spreadsheets save as. Given more, a guess on a small file is often wrong.
_ENCODINGS = (*_UTF_8, "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_COLOUR_AND_END_MARKS = bytes.maketrans(b"\x1b\x1a", b"  ")  # which chardet takes for binary data


class Decoded(NamedTuple):
    text: str
    encoding: str | None  # None for UTF-8, which goes without saying


def decode(name: object, data: bytes) -> Decoded:
    import chardet

    sample = data.translate(_COLOUR_AND_END_MARKS)
    found = chardet.detect(sample, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    encoding = str(found["encoding"])
    try:
        text = data.decode(encoding)
    except (LookupError, UnicodeDecodeError):
        raise FactorError(f"{name} is not text in a known encoding. Save it as UTF-8.") from None
    return Decoded(text, None if encoding.lower() in _UTF_8 else encoding)
