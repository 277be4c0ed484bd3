"""Finds choices in a reply: an option's letter, an option's text, or yes or no."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

from factor.checking.answers.forms import LONGEST_SENTENCE, Answer, AnswerType
from factor.checking.reading.markup import plain_text, squeezed
from factor.records import Span

YES_OR_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}

_BEFORE_WORDS = "is|was|seems|would|because|since|as|and|or|not|but|fits|matches|only"
_LETTER = re.compile(
    r"(?<![\w)])(?:[(\[]{1,2}\s*([A-Za-z])\s*[)\]]{1,2}"
    r"|(?i:option|choice|letter)\s+[(\[]?([A-Za-z])(?![\w'])[)\]]?"
    r"|(?<![-'^_°])([B-HJ-Z])(?![-+#]|[\w']|\.[A-Za-z]|\s*=)\)?"
    rf"|(?<![-'^_°])([AI])(?![-+#]|[\w']|\.[A-Za-z]|\s*=| +(?!(?:{_BEFORE_WORDS})\b)[a-z\d])\)?)"
)
_SMALL_LETTER = re.compile(r"[\s:]*+([a-z])(?:[).](?!\w)|\s*$)")
_BEFORE_ITS_TEXT = re.compile(r"[\s.:)\]\"'(-]{0,16}")
_ITEM = re.compile(r"^[ \t\x1e\x1f]*+(?:Option )?\(?([A-Z])[).:][ \x1f]++\S.*", re.MULTILINE)
_AFFIRMED = re.compile(
    r"[\s,)\"'-]*(?:(?:is|seems|must be|would be)\s+(?:the |my |our |most )?"
    r"|[:(-]\s*(?:this is )?)(?:correct|right|best|answer)\b(?! (?:if|only))",
    re.IGNORECASE,
)
_CHOOSES = re.compile(
    r"\b(?:choose|pick|select|go with|say|(?:correct|best)\b.{0,30} is)\W*$", re.I
)
_YES_OR_NO = re.compile(
    r"\b(?:yes|no(?=[\s\"']*(?:[,.:;!()/]|$|[-—] |(?:or|because|since|as|it|they|he|she)\b)"
    r"|\x1f)"
    r"|(?:true|false)(?!\s+(?:that|if|when|only|of|for|in)\b))(?![\w-])",
    re.IGNORECASE,
)
_OPENS = re.compile(
    r"\W*(?:\w+(?: \w+)?:\W*|(?:so|therefore|thus|hence|well)\b\W*)?", re.IGNORECASE
)
_STANDS_APART = re.compile(r"[\x1f\"']*(?:[,.:;!)]|\s*(?:[-—(]|$|because|since|as\b))")


class _OneOfFew(AnswerType[str]):
    """An answer that is one of a few choices.

    Reasoning names the wrong choices too, so the last one mentioned is not enough to be the answer.
    """

    def among_words(self, text: str, span: Span, mentions: list[Answer[str]]) -> Answer[str] | None:
        """Return the choice that the clause selects or affirms, or the only one that it mentions.

        Return None if that leaves several different choices.
        """
        first = mentions[0]
        chosen = [
            each
            for each in mentions
            if _AFFIRMED.match(text, each.end, span[1])
            or _CHOOSES.search(text[max(span[0], each.start - 50) : each.start])
        ]
        if _OPENS.fullmatch(text, span[0], first.start) and _STANDS_APART.match(
            text, first.end, span[1]
        ):
            chosen = chosen or [first]
        values = {each.value for each in chosen or mentions}
        return (
            (chosen or mentions)[0]._replace(is_stated=bool(chosen)) if len(values) == 1 else None
        )

    def is_clear(self, text: str, start: int, last: Answer[str]) -> bool:
        """Return whether the text from `start` onwards mentions no choice other than `last`."""
        start = max(start, len(text) - 10 * LONGEST_SENTENCE)
        return {each.value for each in self._all(text, start, len(text))} <= {last.value}

    def mentions(self, text: str, start: int, end: int) -> list[Answer[str]]:
        """Return the choices in `text[start:end]`, reading only the end of a long span."""
        return list(self._all(text, max(start, end - LONGEST_SENTENCE), end))

    def _all(self, text: str, start: int, end: int) -> Iterator[Answer[str]]:
        """Yield every choice that is mentioned in `text[start:end]`."""
        raise NotImplementedError


class YesOrNo(_OneOfFew):
    def _all(self, text: str, start: int, end: int) -> Iterator[Answer[str]]:
        """Yield each "yes", "no", "true" or "false" in `text[start:end]`, as "yes" or "no"."""
        for found in _YES_OR_NO.finditer(text, start, end):
            yield Answer(YES_OR_NO[found[0].lower()], *found.span())


class Letters(_OneOfFew):
    """Finds the options of a multiple-choice question in a reply, and reports them as letters.

    With `by_text` off, an option's text counts only beside a letter.
    """

    def __init__(self, options: Mapping[str, str], reply: str, *, by_text: bool = True) -> None:
        """Prepare to find `options` (texts by letter) in `reply`, which has no markup."""
        self._letters = set(options) or set("ABCDEFGHIJ")
        self._texts, self._named = _texts_of(tuple(options.items()))
        self._by_text = by_text
        self._listed = _listed_lines(reply)

    def _all(self, text: str, start: int, end: int) -> Iterator[Answer[str]]:
        """Yield each option mentioned in `text[start:end]`, by its letter or its text.

        Lines that only list the options are skipped. A letter followed by another option's text has
        the value None.
        """
        texts = {each.start(): each for each in self._texts.finditer(text, start, end)}
        found = [
            Answer(self._named[each.lastindex or 0], *each.span())
            for each in (texts.values() if self._by_text else ())
        ]
        for letter in self._letters_in(text, start, end):
            if any(
                each.start <= letter.start < each.end and each.end - each.start > 3
                for each in found
            ):
                continue  # the D of "vitamin D"
            gap = _BEFORE_ITS_TEXT.match(text, letter.end, end)
            places = range(letter.end, gap.end() + 1 if gap else 0)
            if beside := next((texts[at] for at in places if at in texts), None):
                is_its_own = self._named[beside.lastindex or 0] in (letter.value, None)
                letter = Answer(letter.value if is_its_own else None, letter.start, beside.end())
            found = [each for each in found if not letter.start <= each.start < letter.end]
            found.append(letter)
        for each in sorted(found, key=lambda each: each.start):
            is_listed = text.rfind("\n", 0, each.start) + 1 in self._listed
            if not is_listed or _AFFIRMED.match(text, each.end, end):
                yield each

    def _letters_in(self, text: str, start: int, end: int) -> Iterator[Answer[str]]:
        """Yield the option letters in `text[start:end]`, such as `B`, `(b)` or "option B"."""
        small = _SMALL_LETTER.match(text, start, end)
        if small and small[1].upper() in self._letters:
            yield Answer(small[1].upper(), small.start(1), small.end())
        for found in _LETTER.finditer(text, start, end):
            letter = found[found.lastindex or 0]
            is_alone = not any(
                map(str.isalnum, text[start : found.start()] + text[found.end() : end])
            )
            if letter.upper() in self._letters or (is_alone and letter.isupper()):
                yield Answer(letter.upper(), *found.span())


@lru_cache(maxsize=64)
def _texts_of(options: tuple[tuple[str, str], ...]) -> tuple[re.Pattern[str], list[str | None]]:
    """Return a regex with one group for each option's text, and the letter for each group number.

    The letter is None where two options have the same text.
    """
    letters: dict[str, list[str]] = {}
    for letter, option in options:
        if words := squeezed(plain_text(f"x {option}").text[2:]).rstrip("."):
            letters.setdefault(words, []).append(letter)
    # Case tells two options apart only where nothing else does, as with `Aa` and `AA`.
    flags = re.IGNORECASE if len({*map(str.casefold, letters)}) == len(letters) else re.NOFLAG
    longest_first = sorted(letters, key=len, reverse=True)
    groups = [r"\s*".join(map(re.escape, re.findall(r"\w+|\S", each))) for each in longest_first]
    pattern = (
        rf"(?<![\w-])(?<!\d[.,/])(?:{'|'.join(f'({e})' for e in groups) or '(?!)'})(?![\w]|[.,/]\d)"
    )
    named = [letters[each][0] if len(letters[each]) == 1 else None for each in longest_first]
    return re.compile(pattern, flags), [None, *named]


def _listed_lines(reply: str) -> set[int]:
    """Return the offsets of lines that go through the options in turn, and so choose none."""
    lines: set[int] = set()
    for one, other in pairwise(_ITEM.finditer(reply)):
        if one[1] < other[1] and reply.count("\n", one.end(), other.start()) <= 3:
            is_adjacent = not reply[one.end() : other.start()].strip()
            if is_adjacent or ord(other[1]) - ord(one[1]) == 1:
                lines |= {one.start(), other.start()}
    return lines
