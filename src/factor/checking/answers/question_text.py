"""What a question's own words show: what it asks, the numbers that it gives, and its options."""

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
    return [singular(word) for word in re.findall(r"\w+", text)]


def listed_options(text: str) -> tuple[dict[str, str], int]:
    """The last list that runs A, B, C…, by letter; and where it begins."""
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
    """From the last sentence that asks something to the end. All of it, if none does."""
    for start, _ in reversed(list(sentence_spans(text))):
        rest = text[start:].lstrip()
        if _ASKS.search(rest) and not (rest[:1].islower() or rest[:1] in "\"')"):
            return rest
    return text


class QuestionText:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def options(self) -> dict[str, str]:
        return listed_options(self.text)[0]

    @cached_property
    def sentence(self) -> str:
        """The one that asks."""
        stem = self.text[: listed_options(self.text)[1]]
        return last_question((stem.rpartition("?")[0] or stem)[-1_000:])

    @cached_property
    def words(self) -> frozenset[str]:
        """Of that sentence, those that carry its meaning."""
        return frozenset(words_in(self.sentence)) - FILLER_WORDS

    @cached_property
    def scales(self) -> frozenset[str]:
        """Those that its tables give their numbers, such as the `million` of "(in millions)"."""
        return frozenset(scales_named_in(self.text))

    @cached_property
    def head_nouns(self) -> frozenset[str]:
        """The `river` of "Which river…?"."""
        return frozenset(map(singular, _HEAD_NOUN.findall(self.sentence)))

    @cached_property
    def wants_a_number(self) -> bool:
        return _FOR_A_NUMBER.search(self.sentence) is not None

    @cached_property
    def unit(self) -> str:
        """The `minute` of "How many minutes…?", if it asks so."""
        counted = _COUNTED.search(self.sentence)
        return unit_at(counted[1], 0, len(counted[1]))[0] if counted else ""

    def counts(self, quantity: Quantity) -> bool:
        """Whether it is of the thing that "how many" asks for."""
        if (counted := _COUNTED.search(self.sentence)) is None:
            return False
        nouns = set(takewhile(lambda word: word not in FILLER_WORDS, words_in(counted[1])))
        return self.unit == quantity.unit != "" or not nouns.isdisjoint(quantity.nouns[:2])

    def gives(self, quantity: Quantity) -> bool:
        """`3 boxes` is not the `3 friends` of the question."""
        nouns = set(quantity.nouns)
        return any(
            not (nouns and given.nouns) or not nouns.isdisjoint(given.nouns)
            for given in self._quantities.get(quantity.value, ())
        )

    def quotes(self, written: str) -> bool:
        """Whether these are the question's own signs, and not a part of some longer number."""
        pattern = rf"(?<![\d.]){re.escape(_bare(written))}(?!\.?\d)"
        return re.search(pattern, _bare(self.text)) is not None

    @cached_property
    def _quantities(self) -> dict[object, list[Quantity]]:
        text = plain_text(self.text).text
        given: dict[object, list[Quantity]] = {}
        for written in find_quantities(text, 0, len(text)):
            given.setdefault(written.quantity.value, []).append(written.quantity)
        return given


asking = lru_cache(maxsize=64)(QuestionText)


def _bare(text: str) -> str:
    return re.sub(r"\\left|\\right|[${}]", "", squashed(text))
