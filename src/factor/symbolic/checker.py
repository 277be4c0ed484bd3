"""Judges one step against the one before it."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from factor.errors import FactorError, excerpt
from factor.symbolic.proof import reference_steps
from factor.symbolic.task import EvaluationError, Task
from factor.symbolic.tree import Expr, Value

Verdict = Literal["ill-formed", "repeat", "valid", "miscalculated", "miscopied", "unjustified"]
ERRORS: tuple[Verdict, ...] = ("ill-formed", "miscalculated", "miscopied")

# Laws make alignment a search. This many tries for each operation keeps it linear.
_LAW_TRIES = 20


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    verdict: Verdict
    operations: int = 0  # how many a valid step covers
    expected: str | None = None  # what should have stood here, unless the step is sound
    note: str | None = None  # what is wrong, in words


def check_step(task: Task, before: Expr, text: str) -> tuple[Step, Expr | None]:
    """The verdict on `text` as the step after `before`, and its tree if it parses."""
    try:
        after = task.parse(text)
    except FactorError as error:
        note = str(error).rpartition("': ")[2].rstrip(".")
        return Step(text, "ill-formed", expected=_next_step(task, before), note=note), None
    return judge_step(task, before, after, text), after


def judge_step(task: Task, before: Expr, after: Expr, text: str) -> Step:
    if before == after:
        return Step(text, "repeat")
    match = _Aligner(task, before.size + after.size).align(before, after)
    if match is not None and match.slip is None:
        return Step(text, "valid", max(1, task.operations(before) - task.operations(after)))
    if match is not None and match.slip is not None:
        note = _describe(task, match.slip)
        return Step(text, "miscalculated", expected=task.show(match.corrected), note=note)
    value = task.try_evaluate(after)
    expected = _next_step(task, before)
    if value is not None and value == task.try_evaluate(before):
        note = "another expression, which happens to have the same value"
        return Step(text, "unjustified", expected=expected, note=note)
    return Step(text, "miscopied", expected=expected, note="another expression, with another value")


class _Slip(NamedTuple):
    part: Expr
    written: Value
    true: Value | None


class _Match(NamedTuple):
    corrected: Expr  # the step, with true values in the place of wrong ones
    slip: _Slip | None = None  # the first wrong value


_Search = Generator[tuple[Expr, Expr], _Match | None, _Match | None]


class _Aligner:
    """Explains one tree as another with parts replaced by values or rewritten by laws."""

    def __init__(self, task: Task, size: int) -> None:
        self._task = task
        self._tries_left = _LAW_TRIES * size + 1000
        self._known: dict[tuple[Expr, Expr], _Match | None] = {}
        self._values: dict[Expr, Value | None] = {}

    def align(self, before: Expr, after: Expr) -> _Match | None:
        """Drive `_search` from a stack of our own, since trees may be 10,000 deep."""
        stack = [((before, after), self._search(before, after))]
        result: _Match | None = None
        while stack:
            pair, search = stack[-1]
            try:
                wanted = search.send(result)
            except StopIteration as done:
                result = self._known[pair] = done.value
                stack.pop()
                continue
            result = self._known.get(wanted)
            if wanted not in self._known:
                self._known[wanted] = None  # laws that undo each other end here
                self._tries_left -= 1
                stack.append((wanted, self._search(*wanted)))
        return result

    def _search(self, before: Expr, after: Expr) -> _Search:
        if before == after:
            return _Match(after)
        if not before.args:
            return None
        if not after.args:
            return self._replaced(before, after)
        best = None
        if before.head == after.head and len(before.args) == len(after.args):
            best = yield from self._argument_by_argument(before, after)
        if best is not None and best.slip is None:
            return best
        for rewritten in self._task.laws(before):
            if self._tries_left <= 0:
                break
            match = yield rewritten, after
            if match is not None and match.slip is None:
                return match
            best = best or match
        return best

    def _argument_by_argument(self, before: Expr, after: Expr) -> _Search:
        corrected, slip = [], None
        for pair in zip(before.args, after.args, strict=True):
            match = yield pair
            if match is None:
                return None
            corrected.append(match.corrected)
            slip = slip or match.slip
        return _Match(Expr(after.head, tuple(corrected)) if slip else after, slip)

    def _replaced(self, part: Expr, leaf: Expr) -> _Match:
        if part not in self._values:
            self._tries_left -= part.size
            self._values[part] = self._task.try_evaluate(part)
        true = self._values[part]
        if true == leaf.head:
            return _Match(leaf)
        return _Match(part if true is None else Expr(true), _Slip(part, leaf.head, true))


def _describe(task: Task, slip: _Slip) -> str:
    part, written = excerpt(task.show(slip.part)), excerpt(task.show_value(slip.written))
    if slip.true is None:
        return f"{part} has no value"
    return f"{part} is {excerpt(task.show_value(slip.true))}, not {written}"


def _next_step(task: Task, before: Expr) -> str | None:
    try:
        return task.show(next(reference_steps(task, before), before))
    except EvaluationError:
        return None
