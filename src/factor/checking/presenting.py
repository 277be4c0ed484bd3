"""Turns judged claims into the steps that a reader sees."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from factor.checking.algebra import Algebra
from factor.checking.grounding.history import Entry
from factor.checking.reading.markup import FILL, squeezed
from factor.checking.reading.mentions import LONGEST_FORMULA
from factor.checking.reading.wording import bare
from factor.errors import FactorError, excerpt
from factor.records import ERRORS, Step
from factor.records.working import NOTHING_TO_CHECK

_SEVERITY = ("repeat", "valid", "unread", "retracted", "unjustified", *ERRORS)


def chain_steps(algebra: Algebra, text: str, entries: Sequence[Entry], offset: int) -> list[Step]:
    """Convert judged formulas into `Step` records for display, one for each formula.

    This is for a reply in which every formula rewrites the whole expression. Spans are shifted by
    `offset`.
    """
    steps = []
    for entry in entries:
        start, end = entry.claim.start, entry.claim.end
        written, note = text[start:end].replace(FILL, ""), entry.note
        if entry.verdict == "ill-formed":
            note = _why_unreadable(algebra, written)
        expected = None if entry.correction is None else algebra.show(entry.correction)
        span = (start + offset, end + offset)
        verdict = entry.verdict or "repeat"
        steps.append(Step(written, verdict, entry.operations, expected, note, span, entry.is_leap))
    return steps


def prose_steps(algebra: Algebra, text: str, entries: Sequence[Entry], offset: int) -> list[Step]:
    """Return the steps to display for a reply in prose, with spans shifted by `offset`.

    There is a step for each equality, and for each formula that evaluates something or is wrong.
    """
    steps = []
    for left, entry in _paired(text, entries):
        claim = entry.claim
        start, lead = (left or entry).claim.start, entry
        operations, is_leap = entry.operations, entry.is_leap
        if left is not None and not left.is_link:  # a left side is no step of its own
            operations, is_leap = operations + left.operations, is_leap or left.is_leap
            is_worse = _SEVERITY.index(left.verdict or "repeat") > _SEVERITY.index(
                entry.verdict or "repeat"
            )
            lead = left if is_worse or left.verdict in ERRORS else entry
        is_value = claim.tree is not None and not claim.tree.args
        if left is None and is_value and (claim.link == "result" or not entry.is_link):
            start = _sentence_start(text, claim.start)
        expected = None
        if lead.correction is not None and lead.verdict != "retracted":
            before = text[start : lead.claim.start]
            expected = _shown(before + algebra.show(lead.correction))
        verdict = lead.verdict or "repeat"
        operations = operations if verdict == "valid" else 0
        span = (start + offset, claim.end + offset)
        steps.append(
            Step(
                _shown(text[start : claim.end]),
                verdict,
                operations,
                expected,
                lead.note,
                span,
                is_leap,
            )
        )
    return steps


def listed_steps(texts: Sequence[str], steps: Sequence[Step]) -> list[Step]:
    """Merge judged steps into one `Step` for each item of a transcript's list of steps (`texts`).

    Each item gets its first error, or else its worst verdict. `steps` were judged on the items
    joined by line breaks. An item with nothing to check gets the verdict "repeat".
    """
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    listed = [
        Step(text, "repeat", note=NOTHING_TO_CHECK, span=(start, start + len(text)))
        for text, start in zip(texts, starts, strict=False)
    ]
    for step in steps:
        at = min(bisect_right(starts, step.span[1] - 1 if step.span else 0), len(texts)) - 1
        known = listed[at]
        if known.verdict in ERRORS:
            continue
        operations, leap = known.operations + step.operations, known.leap or step.leap
        verdict, expected, note = known.verdict, known.expected, known.note
        if _SEVERITY.index(step.verdict) >= _SEVERITY.index(verdict):
            verdict, expected, note = step.verdict, step.expected, step.note
            if note and step.text != known.text.strip():
                note = f"{excerpt(step.text)}: {note}"
        operations = operations if verdict == "valid" else 0
        listed[at] = Step(known.text, verdict, operations, expected, note, known.span, leap)
    return listed


def _paired(text: str, entries: Sequence[Entry]) -> Iterator[tuple[Entry | None, Entry]]:
    """Yield (left-hand side, formula) for each judged formula that is displayed as a step.

    The left-hand side is None unless it is on the same line.
    """
    last: dict[int, Entry] = {}
    pairs: dict[Entry, Entry | None] = {}
    for entry in entries:
        left = last.get(id(entry.thread)) if entry.is_link else None
        last[id(entry.thread)] = entry
        if left is not None and "\n" in text[left.claim.end : entry.claim.start]:
            left = None
        if entry.verdict is not None:
            if left is not None and not left.is_link:
                pairs.pop(left, None)
            pairs[entry] = left
    return ((left, entry) for entry, left in pairs.items())


def _sentence_start(text: str, at: int) -> int:
    """Return the offset where the clause around offset `at` begins, at most 80 characters back."""
    lead = text[max(0, at - 80) : at]
    lead = lead[
        max(lead.rfind(mark) + len(mark) if mark in lead else 0 for mark in ("\n", ". ", ", ")) :
    ]
    return at - len(lead.lstrip(f" {FILL}\"'"))


def _shown(plain: str) -> str:
    """Return a step's text for display, without filler, quotation marks or extra spaces."""
    return bare(squeezed(plain))


def _why_unreadable(algebra: Algebra, text: str) -> str | None:
    """Return the parser's error message for the text, or None if it parses or is too long."""
    if len(text) > LONGEST_FORMULA:
        return None
    try:
        algebra.task.parse(text)
    except FactorError as error:
        return str(error).rpartition("': ")[2].rstrip(".")
    return None
