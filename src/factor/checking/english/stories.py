"""Checks replies to a story: parses their claims, drops the retracted ones, and judges the rest.

The parsing sees no true value.
"""

from collections.abc import Sequence
from dataclasses import replace

from factor.checking.answers.forms import Answer
from factor.checking.english.causes import Causes
from factor.checking.english.claims import QuantityClaim, StoryLine
from factor.checking.english.ledger import Ledger, Ruling
from factor.checking.english.readers import (
    LONGEST_STEP,
    claim_reader,
    most_statements,
    read_claims,
    statements_in,
)
from factor.checking.english.statements import Statement
from factor.checking.english.story_answers import story_answer
from factor.checking.reading.retractions import settle
from factor.errors import excerpt
from factor.records import ERRORS, Step, Working, first_error
from factor.tasks.stories.story import Story
from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value

_FEW_WORDS = 4
_STRONGEST_FIRST = (*ERRORS, "unjustified", "retracted", "valid", "unread", "repeat")


class StoryCheck:
    """Checks one attempt's working, which may span several replies. Read them all, then judge."""

    def __init__(self, task: Task, story: Story) -> None:
        self.ledger = Ledger(task, story)
        self._task = task
        self._reader = claim_reader(story)
        self._lines: list[StoryLine] = []
        self._rulings: list[list[Ruling]] = []
        self._openings: dict[int, int] = {}  # a line that answers first, and where its reply ends
        self._is_unfinished = False

    def __len__(self) -> int:
        """Return the number of steps (statements with claims) that have been read so far."""
        return len(self._lines)

    def read(self, reply: str, *, asked: str | None = None, offset: int | None = 0) -> Value | None:
        """Parse a reply to a word problem, store its steps to judge later, and return its answer.

        The answer is the value for the quantity `asked`, or None. `reply` must not include
        thinking. Spans count from `offset`; with None there are no spans, as for steps that the
        prompt supplied.
        """
        story, first = self.ledger.story, len(self._lines)
        found = story_answer(self._task, story, reply, asked) if asked else None
        statements = statements_in(story, reply)
        self._is_unfinished |= len(statements) == most_statements(story)
        pending, opening = found, None
        signals_revision = takes_back = False
        for statement, claims in read_claims(self._reader, statements):
            if asked and pending and statement.end > pending.start:
                claims, pending = (
                    self._with_answer(statement, claims, asked, pending, opening),
                    None,
                )
            signals_revision, takes_back = (
                signals_revision or statement.signals_revision,
                takes_back or statement.takes_back,
            )
            if claims:
                span = (
                    None if offset is None else (statement.start + offset, statement.end + offset)
                )
                text = excerpt(statement.shown, LONGEST_STEP)
                said = [each.assertion for each in claims]
                line = StoryLine(
                    said, signals_revision, takes_back, text=text, span=span, claims=claims
                )
                self._lines.append(line)
                signals_revision = takes_back = False
                is_bare = all(claim.name == asked and len(claim.sides) == 1 for claim in claims)
                if asked and is_bare and len(self._lines) == first + 1:
                    opening = self._reader.said.pop(asked, None)  # its working is still to come
        if opening is not None:
            self._openings[first] = len(self._lines)
        if takes_back and self._lines:
            self._lines[-1].is_retracted_at_end = True
        return None if found is None else found.value

    def _with_answer(
        self,
        statement: Statement,
        claims: list[QuantityClaim],
        asked: str,
        answer: Answer[Value],
        opening: Value | None,
    ) -> list[QuantityClaim]:
        """Return what a sentence asserts (`claims`), plus the final answer if that value is new.

        A value that merely comes last is scored as the answer, but is not added. `opening` is the
        answer that the reply gave before its reasoning, if any.
        """
        is_claimed = answer.is_stated or not claims or len(statement.shown.split()) < _FEW_WORDS
        if answer.value is None or not is_claimed:
            return claims
        claims = [claim for claim in claims if claim.sides]
        if self._reader.said.get(asked, opening) != answer.value:
            claims.append(self._reader.claim(asked, [Expr(answer.value)]))
        return claims

    def working(self, answer: Value | None) -> Working:
        """Judge every step parsed so far, and return the steps with a summary of the verdicts.

        The summary has the first error, the fraction of needed quantities that were derived, and
        whether the steps are a complete, correct proof of `answer`.
        """
        ledger = self.ledger
        self._judge()
        leaps = {
            name for name in ledger.story.order if name in ledger.given and ledger.is_leap(name)
        }
        steps = [_step(*pair, leaps) for pair in zip(self._lines, self._rulings, strict=True)]
        error, coverage = first_error(steps), ledger.coverage()
        is_right = answer == ledger.true[ledger.story.goal]
        is_whole = not (self._is_unfinished or ledger.has_unlocated_error)
        return Working(
            tuple(steps),
            error,
            is_right and coverage == 1 and error is None and is_whole,
            equalities=len(steps),
            equalities_read=sum(step.verdict != "unread" for step in steps),
            coverage=coverage,
        )

    def first_conflict(self) -> int | None:
        """Return the offset of the first value that was later retracted or changed, or None."""
        places = (line.span[0] if line.span else 0 for line in self._lines if line.is_contested)
        return next(places, None)

    def names_of(self, index: int) -> list[str]:
        """Return the quantities to which the step at this index gives a new value."""
        return _names(self._rulings[index])

    def values(self) -> dict[Value, Value]:
        """Judge everything that was read, and return the reply's final value for each quantity."""
        self._judge()
        return self.ledger.given

    def _judge(self) -> None:
        """Compute and store a verdict for every value and equation parsed from the reply.

        Those that the reply retracts are only marked as retracted. An answer that comes before its
        reasoning is judged after it.
        """
        settle(self._lines)
        self._rulings = [[] for _ in self._lines]
        causes = Causes(self.ledger, self._reader, self._lines, self._rulings)
        order = list(range(len(self._lines)))
        for first, end in self._openings.items():
            order[first:end] = [*order[first + 1 : end], first]
        for at in order:
            line = self._lines[at]
            for place, claim in self._reasons_first(line.claims):
                ruling = Ruling("retracted") if place in line.retracted else causes.judge(at, claim)
                self._rulings[at].append(ruling)

    def _reasons_first(self, claims: list[QuantityClaim]) -> list[tuple[int, QuantityClaim]]:
        """Reorder what one sentence asserts, so that each fact follows those that it depends on.

        Return (original index, fact) pairs. In "A, because B" and "Faye has 4 more than Jade, who
        has 14", the second fact comes first.
        """
        if len(claims) < 2:
            return list(enumerate(claims))
        story = self.ledger.story
        names = [each.name for each in claims if each.name]
        needed = (
            other for name in names for other in story.unworked(name, self.ledger.given).formulas
        )
        order = {name: at for at, name in enumerate(dict.fromkeys(needed))}
        return sorted(enumerate(claims), key=lambda pair: order.get(pair[1].name or "", len(order)))


def _step(line: StoryLine, rulings: list[Ruling], leaps: set[str]) -> Step:
    """Return a `Step` for one line of a reply, with the most serious of the line's verdicts.

    `leaps` names the quantities whose values skipped intermediate steps.
    """
    worst = min(rulings, key=lambda ruling: _STRONGEST_FIRST.index(ruling.verdict))
    done = {ruling.name for ruling in rulings if ruling.verdict == "valid" and ruling.name}
    step = Step(line.text, worst.verdict, 0, worst.expected, worst.note, line.span)
    if worst.verdict != "valid":
        return step
    return replace(step, operations=len(done), leap=not leaps.isdisjoint(done))


def _names(rulings: list[Ruling]) -> list[str]:
    """Return the names of the quantities in these verdicts, except for "repeat" verdicts."""
    return [ruling.name for ruling in rulings if ruling.name and ruling.verdict != "repeat"]


def check_story(
    task: Task,
    story: Story,
    reply: str,
    *,
    offset: int = 0,
    given: Sequence[str] = (),
    is_cut: bool = False,
) -> tuple[Value | None, Working, int | None]:
    """Check a reply to a word problem, and return its answer, judged steps and first conflict.

    The conflict is the offset of the first value that was later retracted or changed, or None.
    `given` are steps that the prompt had begun with. `is_cut` says that the reply was truncated, so
    it has no answer.
    """
    check = StoryCheck(task, story)
    check.read("\n".join(given), offset=None)
    answer = check.read(reply, asked=None if is_cut else story.goal, offset=offset)
    return answer, check.working(answer), check.first_conflict()


def values_given(task: Task, story: Story, steps: Sequence[str]) -> dict[Value, Value]:
    """Return the last value that these steps give each quantity, whether right or wrong."""
    if not steps:
        return {}
    check = StoryCheck(task, story)
    check.read("\n".join(steps))
    return check.values()
