"""Parses a question's text: what it asks, the numbers that it gives, and its options."""

import re
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from string import ascii_uppercase

from factor.checking.answers.quantities import Quantity, find_quantities, singular, unit_at
from factor.checking.answers.scales import scales_named_in
from factor.checking.reading.follow_up_questions import squashed
from factor.checking.reading.markup import plain_text
from factor.checking.reading.sentences import sentence_spans

_FILLER = (
    "a an the is are was were be been has have had do does did it its he she they we i you his her "
    "their that this there of in on at to for by with from as and what which who whom whose when "
    "where why how many much will would can could so therefore thus hence answer called named s"
)
FILLER_WORDS = frozenset(map(singular, _FILLER.split()))
_ASKS = re.compile(
    r"\b(?:how|wh(?:at|o|om|ose|ich|en|ere|y))\b"
    r"|(?:^|, )\W*(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|had)\b",
    re.IGNORECASE,
)
_FOR_A_NUMBER = re.compile(
    r"\bhow (?:many|much|old|long|far|tall|fast|\w+ is)\b|\bcalculate\b"
    r"|\b(?:what(?:'s| is| was| will be)|find)\b[^.?]*\b(?:total|number|cost|price|sum|average|\d)",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"\bhow many ((?:\w+ ?){1,3})", re.IGNORECASE)
_HEAD_NOUN = re.compile(r"\b(?:which|what) (\w+)", re.IGNORECASE)
_OPTION = re.compile(
    r"(?:^[ \t*-]*+|(?<=[\s,;:]))(?:\(([A-Za-z])\)|\[([A-Z])\]|([A-Za-z]) ?\)|([A-Z])[.:](?=\s))"
    r"|^[ \t]*+([a-z])\.(?= )",
    re.MULTILINE,
)
_AFTER_OPTIONS = re.compile(r"\s+(?:Answer|A):.*")


def words_in(text: str) -> list[str]:
    """Return the text's words, in lower case and with plural endings removed."""
    return [singular(word) for word in re.findall(r"\w+", text)]


def listed_options(text: str) -> tuple[dict[str, str], int]:
    """Return the last list of options A, B, C… as texts by letter, and the offset of its start.

    If there is no list, return an empty dict and the length of the text.
    """
    runs: list[list[re.Match[str]]] = []
    for mark in _OPTION.finditer(text):
        letter = mark[mark.lastindex or 0].upper()
        if letter == "A":
            runs.append([mark])
            continue
        # An option's own text may hold something like an A, so the run before it stays open.
        for run in reversed(runs[-3:]):
            if ascii_uppercase.index(letter) == len(run) and mark.lastindex == run[0].lastindex:
                run.append(mark)
                break
    run = next((each for each in reversed(runs) if len(each) > 1), [])
    if not run:
        return {}, len(text)
    ends = [following.start() for _, following in pairwise(run)]
    last = text[run[-1].end() :].partition("\n")[0]
    texts = [text[mark.end() : end] for mark, end in zip(run, ends, strict=False)]
    texts.append(_AFTER_OPTIONS.sub("", last))
    options = (each.strip().rstrip(",;").strip() for each in texts)
    return dict(zip(ascii_uppercase, options, strict=False)), run[0].start()


def last_question(text: str) -> str:
    """Return the text from its last question onwards, or all of it if it asks nothing."""
    for start, _ in reversed(list(sentence_spans(text))):
        rest = text[start:].lstrip()
        if _ASKS.search(rest) and not (rest[:1].islower() or rest[:1] in "\"')"):
            return rest
    return text


class QuestionText:
    """A question, with cached facts about its wording that help to extract an answer."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def options(self) -> dict[str, str]:
        """Return the question's multiple-choice options by letter, or an empty dict."""
        return listed_options(self.text)[0]

    @cached_property
    def sentence(self) -> str:
        """Return the sentence that asks the question, without the context or the options."""
        stem = self.text[: listed_options(self.text)[1]]
        return last_question((stem.rpartition("?")[0] or stem)[-1_000:])

    @cached_property
    def words(self) -> frozenset[str]:
        """Return the stemmed content words of the sentence that asks the question."""
        return frozenset(words_in(self.sentence)) - FILLER_WORDS

    @cached_property
    def scales(self) -> frozenset[str]:
        """Return the scales that the question's tables use: `million` for "(in millions)"."""
        return frozenset(scales_named_in(self.text))

    @cached_property
    def head_nouns(self) -> frozenset[str]:
        """Return the nouns that follow "which" or "what", such as `river` in "Which river…?"."""
        return frozenset(map(singular, _HEAD_NOUN.findall(self.sentence)))

    @cached_property
    def wants_a_number(self) -> bool:
        """Return whether the question's wording asks for a number, as "How many…?" does."""
        return _FOR_A_NUMBER.search(self.sentence) is not None

    @cached_property
    def unit(self) -> str:
        """Return the unit asked for, such as `minute` in "How many minutes…?", or "" if none is."""
        counted = _COUNTED.search(self.sentence)
        return unit_at(counted[1], 0, len(counted[1]))[0] if counted else ""

    def counts(self, quantity: Quantity) -> bool:
        """Return whether the quantity's unit or noun is the one that "how many" asks for."""
        if (counted := _COUNTED.search(self.sentence)) is None:
            return False
        nouns = set(takewhile(lambda word: word not in FILLER_WORDS, words_in(counted[1])))
        return self.unit == quantity.unit != "" or not nouns.isdisjoint(quantity.nouns[:2])

    def gives(self, quantity: Quantity) -> bool:
        """Return whether the question itself states this quantity.

        Nouns must agree if both have one: `3 boxes` is not the question's `3 friends`.
        """
        nouns = set(quantity.nouns)
        return any(
            not (nouns and given.nouns) or not nouns.isdisjoint(given.nouns)
            for given in self._quantities.get(quantity.value, ())
        )

    def quotes(self, written: str) -> bool:
        """Return whether `written` appears in the question, other than inside a longer number."""
        pattern = rf"(?<![\d.]){re.escape(_bare(written))}(?!\.?\d)"
        return re.search(pattern, _bare(self.text)) is not None

    @cached_property
    def _quantities(self) -> dict[object, list[Quantity]]:
        """Return the quantities that the question states, grouped by value."""
        text = plain_text(self.text).text
        given: dict[object, list[Quantity]] = {}
        for written in find_quantities(text, 0, len(text)):
            given.setdefault(written.quantity.value, []).append(written.quantity)
        return given


asking = lru_cache(maxsize=64)(QuestionText)


def _bare(text: str) -> str:
    """Return the text in lower case, without white space and LaTeX delimiters."""
    return re.sub(r"\\left|\\right|[${}]", "", squashed(text))
