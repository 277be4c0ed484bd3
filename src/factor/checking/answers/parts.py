"""Compares an answer with a label of several items, all of which it must name, and no others."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from string import ascii_uppercase

from factor.checking.answers.text import SPOILS
from factor.checking.answers.written import unwrapped

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LIST_OF_TEXTS = re.compile(rf"[\[({{]?\s*(?:(?:{_QUOTED})(?:[\s,]|and\b)*+)++[\])}}]?")
_BRACKETS = re.compile(r"\[(.*)\]|\\?\{(.*?)\\?\}", re.DOTALL)
# The comma in 73,260 is not a separator.
_SEPARATOR = re.compile(r"([,;]? (?:and|&) |[;\n]\s*|(?<!\d),\s*|,(?!\d{3}\b)\s*)")
_LEAD = re.compile(r".*?(?:\b(?:is|are|was|were|includes?)\b:?|:) (?:both )?")
_RESPECTIVELY = re.compile(r",? respectively$")
_LETTERS = re.compile(r"(?:\(?[A-Z]\)?(?:[,;/&+ ]|and\b)*+){2,26}")
_MOST_PIECES = 100


def letters_in(text: str, option_count: int) -> list[str]:
    """Return the sorted option letters in text such as "A, C" or "AC", or else an empty list."""
    letters = re.findall("[A-Z]", text) if _LETTERS.fullmatch(text) else []
    are_options = set(letters) <= set(ascii_uppercase[:option_count])
    return sorted(letters) if are_options and len(set(letters)) == len(letters) else []


def listings_of(answer: str) -> list[list[str]]:
    """Split an answer into list items, both with and without any introductory words.

    Return one list for each way. In each, items alternate with the separators between them.
    """
    answer = _RESPECTIVELY.sub("", unwrapped(answer))
    if _LIST_OF_TEXTS.fullmatch(answer):
        answer = "; ".join(each[1:-1] for each in re.findall(_QUOTED, answer))
    elif bracketed := _BRACKETS.fullmatch(answer):
        answer = bracketed[bracketed.lastindex or 0]
    texts = [answer]
    if (lead := _LEAD.match(answer)) and not SPOILS.search(re.sub(r"[,;]|\band\b", "", lead[0])):
        texts.append(answer[lead.end() :])
    listings = (_SEPARATOR.split(text.strip()) for text in texts)
    return [each for each in listings if len(each) < 2 * _MOST_PIECES]


def names_all(
    listing: Sequence[str],
    parts: Sequence[str],
    is_same: Callable[[str, str], bool],
    *,
    is_ordered: bool,
) -> bool:
    """Return whether a listed answer gives exactly the label's items (`parts`).

    `listing` alternates pieces of text and separators. One item, such as "cash and bonds", may span
    several pieces. With `is_ordered`, the order must match too.
    """

    @cache
    def is_part(at: int, end: int, part: str) -> bool:
        """Return whether the pieces `listing[at : end - 1]`, joined, match the item `part`."""
        return end - 1 <= len(listing) and is_same("".join(listing[at : end - 1]), part)

    widths = {part: len(_SEPARATOR.split(part)) + 1 for part in parts}
    states = {(0, tuple(parts))}  # the next piece, and the parts that are still to be named
    for _ in parts:
        states = {
            (at + widths[part], left[:place] + left[place + 1 :])
            for at, left in sorted(states)[:_MOST_PIECES]
            for place, part in enumerate(left[:1] if is_ordered else left)
            if is_part(at, at + widths[part], part)
        }
    return any(at > len(listing) for at, _ in states)
