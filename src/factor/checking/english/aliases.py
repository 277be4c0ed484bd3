"""Resolves a reply's own names for quantities: "Let J be Jade's marbles", or just an initial."""

import re
from collections.abc import Callable, Container

from factor.checking.reading.formulas import KEY

_TARGET = rf"{KEY}\w+"
_LETTER = r"(?<![^\W\d])(?<![\\'])[A-Za-z][a-z]??(?:_\w{1,3}|\d{1,2})?(?![\w'])"
_RELATES = (
    r"twice|double|triple|half|third|quarter|fifth|times|more|fewer|less|sum|same|as|and|or|not"
)
_FILLER = rf"(?:[ \"]*+(?:'s|(?!(?:{_RELATES})\b)[a-z]{{2,}}\b))"
_SIGNS = "-+*/=∧∨¬&|!~"
_GOES_ON = rf"[ \"]*+(?:[-+*/∧∨&|]|(?i:and|or) (?!(?:let )?{_LETTER} ?(?:[=:]|be|for|denote)))"
_LETTER_FIRST = re.compile(
    rf"({_LETTER}) ?(?::=|[=:]|(?:be|is|for|denotes?|represents?|stands? for|means?)\b)"
    rf"{_FILLER}{{0,6}}?[ \"]*+({_TARGET})"
    rf"(?!\w|{_FILLER}{{0,3}}{_GOES_ON})"
)
_AND = r"(?: ?,(?: and)?| and) "
_LISTED = re.compile(
    rf"({_LETTER}(?:{_AND}{_LETTER}){{1,60}}+) (?:be|are|for|denote|represent|stand for)\b"
    rf"{_FILLER}{{0,8}}?[ \"]*+({_TARGET}(?:'s)?(?:{_AND}{_TARGET}(?:'s)?){{0,60}}+)"
)
_NAME_FIRST = re.compile(
    rf"({_TARGET}){_FILLER}{{0,3}}? ?(?:[(:=,]|\b(?:is|be|as|by)\b) ?({_LETTER})"
    r"(?= ?(?:[)=,.;:]|and\b|$))"
)
_SUBSCRIPTED = re.compile(rf"\b[A-Za-z](?: ?_? ?\{{ *|[(\[_])({_TARGET}?)(?: *[}})\]]|\b)")
_SYMBOL = re.compile(rf"(\d?)({_LETTER})")
_BESIDE_A_SIGN = re.compile(rf"(?:[{_SIGNS}]|\b(?:AND|OR|NOT)) ?\(*\Z")
_BEFORE_A_SIGN = re.compile(rf"\)* ?(?:[{_SIGNS}](?![a-z]{{2}})|(?:AND|OR)\b)")
_WORD = re.compile(r"[aAI]|(?i:a[nst]|b[ey]|do|he|i[fnst]|m[ey]|no|o[fnr]|so|to|u[ps]|we)")
_UNKNOWNS = ("x", "y", "n")  # they stand for whatever is sought, and are nobody's initial


class Aliases:
    """Replaces the letters that a reply uses for a story's quantities with their keys.

    A key is the one-word placeholder that stands for a quantity's name.
    """

    def __init__(
        self, by_initial: Callable[[str], str | None], values: Container[str] = ()
    ) -> None:
        """Start with no aliases defined.

        `by_initial` returns the key of the only name that begins with the given letters, or None.
        `values` are letters that mean values, such as T, and are not initials.
        """
        self._by_initial = by_initial
        self._values = values
        self._keys: dict[str, str] = {}

    def rewrite(self, text: str) -> str:
        """Record the aliases that the text defines, and return it with aliases replaced by keys.

        Full names must already have been replaced by their keys (placeholder words).
        """
        if KEY in text:
            text = _SUBSCRIPTED.sub(r" \1 ", text)
            text = _LISTED.sub(self._define_in_turn, text)
            text = _LETTER_FIRST.sub(self._define, text)
            for key, letter in _NAME_FIRST.findall(text):
                if letter not in self._values and not _is_surely_a_word(letter):
                    self._keys.setdefault(letter, key)
        return _SYMBOL.sub(self._key, text)

    def _define_in_turn(self, found: re.Match[str]) -> str:
        """Record the aliases in "Let A, B be the counts of Ann and Bo", and return new text.

        The returned text replaces the match. Lists of unequal length define nothing.
        """
        letters, keys = re.findall(_LETTER, found[1]), re.findall(_TARGET, found[2])
        if any(map(_is_surely_a_word, letters)):
            return found[0]
        if len(letters) == len(keys):
            self._keys = dict(zip(letters, keys, strict=True)) | self._keys
        return f"define {found[2]}"

    def _define(self, found: re.Match[str]) -> str:
        """Record the alias in a match like "J be Jade's marbles", and return replacement text."""
        letter, key = found.groups()
        if _is_surely_a_word(letter):
            return found[0]
        return f"define {key}" if self._keys.setdefault(letter, key) == key else found[0]

    def _key(self, found: re.Match[str]) -> str:
        """Return the text to replace a matched letter that abbreviates a quantity, such as `J`.

        That is the quantity's placeholder word, or the matched text if the letter is no
        abbreviation. A leading digit becomes a factor, so `2J` means 2 times J.
        """
        (digit, letter), text = found.groups(), found.string
        is_after_sign = _BESIDE_A_SIGN.search(text, max(0, found.start() - 8), found.start())
        is_before_sign = _BEFORE_A_SIGN.match(text, found.end())
        if _WORD.fullmatch(letter):  # "is a third", "= a + 4"
            ends = not re.match(r" [a-z\d]", text[found.end() : found.end() + 2])
            if not (digit or is_before_sign or (ends and (is_after_sign or letter in self._keys))):
                return found[0]
        key = self._keys.get(letter)
        is_operand = digit or is_after_sign or is_before_sign
        if key is None and is_operand and letter not in self._values and letter not in _UNKNOWNS:
            key = self._by_initial(letter)
        if key is None:
            return found[0]
        return f"{digit} * {key}" if digit else key


def _is_surely_a_word(letters: str) -> bool:
    """Return whether the letters are a two-letter English word, such as "is", and not an alias."""
    return len(letters) > 1 and bool(_WORD.fullmatch(letters))


def only_one(names: list[str], needed: Container[str]) -> str | None:
    """Return the single name in `names`, or None if there are several or none.

    If some of them are in `needed` (the quantities that the question depends on), only those count,
    since a reply has no reason to speak of the others.
    """
    names = [name for name in names if name in needed] or names
    return names[0] if len(names) == 1 else None
