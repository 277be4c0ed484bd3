"""Reads the claims in a reply to an arithmetic story: `Faye has 14 + 3 = 17 marbles`."""

import re
from collections.abc import Callable

from factor.checking.english.claims import UNREAD, QuantityClaim
from factor.checking.english.signs import DIGITS, NAME, Signs
from factor.checking.reading.sentences import Sentence
from factor.errors import FactorError
from factor.tasks.families.arithmetic import ArithmeticTask
from factor.tasks.graph import leaves, with_values
from factor.tasks.stories.story import Story
from factor.tasks.tree import Expr

# These are all matched against what `Signs` writes.
_TERM = rf"(?:(?:[(-] )*+(?:{NAME}|{DIGITS})(?: \))*+)"
_SIDE = rf"{_TERM}(?: [-+*/] {_TERM})*+"
_CHAIN = re.compile(
    rf"(?<!\S)(?:(?P<pronoun>s?he|who|they|it|this|that)|{_SIDE})(?: [=~] {_SIDE})+"
)
_LONE_SUM = re.compile(rf"(?:= )?({_SIDE}(?: = {_SIDE})*)(?: \.)?")
_CUTS_BEFORE = re.compile(r"(?:\b(?:than|as|from|to|by|with|times|less|\w)|[-+*/^]|\d|@\w+ and) $")
_CUTS_AFTER = re.compile(
    r" (?:(?:more|fewer|less|times|than|as|extra|additional|each|\w)\b|[-+*/^%]|\w+:\d|\d"
    r"|(?:and|or|to) (?:\d|@\w++(?! =)))"
)
_SUPPOSES = re.compile(r"\b(?:if|suppose|assum\w+|whether|let|not|\w+n't|cannot|maybe|might)\b")
_ENDS_SUPPOSING = re.compile(r"\b(?:so|therefore|thus|hence|but)\b")
_NOBODY = ""  # the subject of a claim that is surely about no one person

_Written = tuple[str | None, list[str]]  # a subject, if one is named, and each side after its link


class CountClaims:
    def __init__(
        self, story: Story, signs: Signs, read_sentence: Callable[[str], tuple[str, Expr] | None]
    ) -> None:
        self._names = story.formulas
        self._read_sentence = read_sentence
        self._signs = signs
        self._topic: str | None = None  # whose number the reply has set out to find
        self._leads_on = False  # the sentence before ended in a colon or a question mark

    def names_in(self, text: str) -> list[str]:
        return self._signs.names_in(text)

    def read(self, sentence: Sentence) -> list[QuantityClaim]:
        text, names = sentence.text, self.names_in(sentence.text)
        is_question = text.endswith("?")
        claims = [] if is_question else self._as_told(text) or self._in_own_words(text)
        if names and not any(each.sides for each in claims):
            self._topic = names[0] if len(names) == 1 else None
        self._leads_on = text.endswith((":", "?"))
        return claims if claims or is_question or not re.search(r"\d", text) else [UNREAD]

    def _as_told(self, text: str) -> list[QuantityClaim]:
        """A sentence in one of the story's own wordings."""
        name, formula = self._read_sentence(text) or ("", Expr(""))
        used = [name, *leaves(formula)]
        if any(isinstance(leaf, str) and leaf not in self._names for leaf in used):
            return []
        self._turn_to(name, is_settled=not formula.args)
        return [QuantityClaim(name, (formula,))]

    def _in_own_words(self, sentence: str) -> list[QuantityClaim]:
        text = self._signs.rewrite(sentence)
        lone = _LONE_SUM.fullmatch(text)
        if lone and self._topic and "@" not in text and (self._leads_on or text[0] == "="):
            text = f"@{self._signs.keys[self._topic]} = {lone[1]}"
        claims: list[QuantityClaim] = []
        subjects: set[str] = set()
        for chain in _CHAIN.finditer(text):
            before, after = text[: chain.start()], text[chain.end() :]
            if _CUTS_BEFORE.search(before) or _CUTS_AFTER.match(after):
                claims.append(UNREAD)
                continue
            is_asserted = not _SUPPOSES.search(_ENDS_SUPPOSING.split(before)[-1])
            for named, sides in _parted(chain, before, after):
                name = self._topic if named is None else self._signs.names.get(named, _NOBODY)
                # A sum is surely about someone only in the same breath as that name, and no other.
                is_sure = is_asserted and (named is not None or subjects == {name})
                claims.append(self._claim(name or None, sides, is_sure))
                if name and claims[-1].sides:
                    subjects.add(name)
                    self._turn_to(name, is_settled="@" not in sides[-1] and "=" in sides[-1])
        return claims

    def _turn_to(self, name: str, *, is_settled: bool) -> None:
        if not is_settled:
            self._topic = name
        elif name == self._topic:
            self._topic = None

    def _claim(self, name: str | None, written: list[str], is_sure: bool) -> QuantityClaim:
        sides = [side for each in written if (side := self._parse(each[2:]))]
        if len(sides) < len(written):
            return UNREAD
        # "4 more than Jade, which is 14" may give the number of either.
        follows_a_rule = len(written) > 1 and "@" in written[-2]
        is_loose = written[-1].startswith("~") and follows_a_rule and not sides[-1].args
        return QuantityClaim(name, tuple(sides), is_sure and not is_loose)

    def _parse(self, side: str) -> Expr | None:
        unclosed = side.count("(") - side.count(")")
        side = side[2 * unclosed :] if unclosed > 0 else side[: len(side) + 2 * unclosed]
        try:
            written = ArithmeticTask.notation.with_names.parse(side.replace("@", ""))
        except FactorError:
            return None
        return with_values(written, self._signs.names)


def _parted(chain: re.Match[str], before: str, after: str) -> list[_Written]:
    """A name that stands alone, and is given a value, is a new subject."""
    first, *rest = re.split(r" (?=[=~] )", chain[0])
    parts: list[_Written]
    if chain["pronoun"]:
        last = re.search(r"@(\w+)[^@]*$", before) if first == "who" else None
        parts = [(last[1] if last else None, [])]
    elif re.fullmatch(NAME, first):
        parts = [(first[1:], [])]
    elif owner := re.match(r" for @(\w+)", after):
        parts = [(owner[1], [f"= {first}"])]
    else:  # "Jade and Gus together have 17" is about neither
        parts = [(_NOBODY if "@" in first else None, [f"= {first}"])]
    for at, side in enumerate(rest, 1):
        if re.fullmatch(f". {NAME}", side) and at < len(rest):
            parts.append((side[3:], []))
        else:
            parts[-1][1].append(side)
    return [each for each in parts if each[1]]
