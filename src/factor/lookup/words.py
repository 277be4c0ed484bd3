"""This module splits text into words, in the same way for names, queries and documents."""

import re
import unicodedata

from factor.checking.answers.quantities import singular

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
_COMMON = (
    "a an and are as at be been by did do does for from had has have how in is it its many much "
    "now of on or our s that the their this to was we were what when which who will with"
)
COMMON_WORDS = frozenset(_COMMON.split())


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case and without accents.

    Thai, Japanese and Chinese have no spaces, and give overlapping pairs of characters instead.
    """
    if text.isascii():
        return _WORD.findall(text.lower())
    words = []
    for word in _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())):
        is_a_run = len(word) > 2 and _IS_UNSPACED.match(word)
        words += [word[at : at + 2] for at in range(len(word) - 1)] if is_a_run else [word]
    return words


def terms_of(text: str) -> frozenset[str]:
    """Return the set of a text's words in the singular, without stop words, for matching labels.

    Letters and digits are split apart, so that "FY2019" has the term "2019".
    """
    pieces = (piece for word in words_of(text) for piece in _LETTERS_OR_DIGITS.findall(word))
    return frozenset(singular(piece) for piece in pieces if piece not in COMMON_WORDS)


def key_of(name: str) -> str:
    """Normalise a name for lookup: drop case, accents, punctuation, a leading "the" and any 's."""
    return " ".join(words_of(re.sub(r"(?i)^the |['’]s\b", "", name)))
