"""Turns the bytes of a user's file into text."""

from typing import NamedTuple

from factor.errors import FactorError

_UTF_8 = ("ascii", "utf-8", "utf-8-sig")
# The encodings that editors, shells and spreadsheets save in. With more candidates, detection is
# often wrong on a small file.
_ENCODINGS = (*_UTF_8, "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class Decoded(NamedTuple):
    """The text of a file, and the encoding that was detected for it."""

    text: str
    encoding: str | None  # None if it is UTF-8, or if the caller gave the encoding


def decode(name: object, data: bytes, encoding: str | None = None) -> Decoded:
    """Decode a file's bytes with the given encoding, or detect the encoding if none is given.

    `name` identifies the file in error messages. The result names an encoding only if it was
    detected and is not UTF-8, so that the caller can tell the user about the guess.
    """
    import chardet

    if encoding is not None:
        try:
            return Decoded(data.decode(encoding), None)
        except LookupError:
            raise FactorError(
                f"--encoding {encoding} is not a known encoding. Try cp1251 or gbk."
            ) from None
        except UnicodeError as error:
            raise FactorError(f"{name} is not in {encoding}: {error}.") from None
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    encoding = str(found["encoding"])
    try:
        text = data.decode(encoding)
    except (LookupError, UnicodeDecodeError):
        raise FactorError(
            f"{name} is not text in a known encoding, or over 1% of it is control characters such "
            "as colour codes. Save it as UTF-8 without those, or give its --encoding."
        ) from None
    return Decoded(text, None if encoding.lower() in _UTF_8 else encoding)
