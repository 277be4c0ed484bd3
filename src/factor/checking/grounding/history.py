"""Records what a reply has said so far: its formulas, their verdicts, and the resulting state."""

from dataclasses import dataclass, field
from typing import NamedTuple

from factor.checking.algebra import Algebra
from factor.checking.grounding.chance_matches import ChanceMatches
from factor.checking.grounding.coverage import has_worked_within, rests_on_work
from factor.checking.grounding.fits import Fit, Given, enact
from factor.checking.grounding.parts import Part
from factor.checking.grounding.state import State
from factor.checking.grounding.steps import Diagnosis
from factor.checking.reading.claims import Claim
from factor.records import Verdict
from factor.tasks.tree import Expr, Value

_FIRST_ALLOWANCE = 30_000  # of work for searches, and one more for each character of the reply
_LARGEST_SEARCHED = 500
_MOST_EFFORT = 30_000
_MOST_REVISABLE = 50


@dataclass(slots=True, eq=False)
class Thread:
    """A formula, and all that is then said to equal it."""

    part: Part | None  # None while nothing in it could be read
    tree: Expr | None  # as it last stood
    sign: int = 1  # -1 where it is the part's negative
    is_checkable: bool = True
    is_aside: bool = False  # the problem holds no such part
    parent: "Thread | None" = None  # the aside that it is a part of
    entries: list["Entry"] = field(default_factory=list)

    @property
    def value(self) -> Value | None:
        """Return the value that this chain of equal formulas has reached, or None if it has not."""
        return None if self.tree is None or self.tree.args else self.tree.head


@dataclass(slots=True, eq=False)
class Entry:
    """A claim (one formula) with its verdict. With no verdict, it only names a subexpression."""

    claim: Claim
    thread: Thread
    verdict: Verdict | None = None
    is_link: bool = False  # it is said to equal the entry before it in its thread
    operations: int = 0
    is_leap: bool = False
    note: str | None = None
    correction: Expr | None = None
    slipped: Part | None = None  # the part that an error gave a wrong value

    def take(self, diagnosis: Diagnosis) -> None:
        """Copy the verdict, note and correction from a diagnosis."""
        self.verdict, self.note, self.correction = diagnosis[:3]


class _Said(NamedTuple):
    """The latest value that the reply gave to something, and the entry that gave it."""

    value: Value | None  # None for a wrong copy of the part
    entry: Entry
    is_first: bool


def _start(entry: Entry) -> int:
    """Return the offset at which the step starts, including its left-hand side."""
    entries = entry.thread.entries
    has_left_side = entry.is_link and len(entries) > 1 and entries[1] is entry
    return (entries[0] if has_left_side and entry.claim.position != "first" else entry).claim.start


class History:
    """Holds the judged formulas of one reply, and tracks which values it changed or retracted."""

    def __init__(self, algebra: Algebra, question: Expr, characters: int) -> None:
        # Each of a problem's parts may be looked for among all the others.
        operations = algebra.task.operations(question)
        of_problem = 8 * operations + 2 * min(operations, _LARGEST_SEARCHED) ** 2
        allowance = _FIRST_ALLOWANCE + characters + of_problem
        self.algebra = algebra
        self.question = question
        self.state = State(algebra, question, allowance)
        self.is_unfinished = False  # some of the reply was left unread, and may hold an error
        self.effort = 0  # operations in the formulas that did not plainly follow from the last
        self._most_effort = _MOST_EFFORT + of_problem // 2
        self.entries: list[Entry] = []
        self.whole = Thread(self.state.whole, question)  # the latest thread about the whole
        self.strays: list[Claim] = []  # values given in words, to no part that could be found
        self.tainted: set[Value] = set()  # results of slips in asides, as in long multiplication
        # For a part that is ready to be evaluated: a useless calculation that differs from it in
        # one operand or its operator. In a task with few values, that is the only sign of a
        # miscopy.
        self.lookalikes: dict[Part, Thread] = {}
        self.chance_matches = ChanceMatches(self.state.whole, algebra.is_bounded)
        self.contested: set[int] = set()  # offsets of values later retracted or changed
        self._said: dict[Part | Expr, _Said] = {}
        self._last_revision_cue = -1  # offset of the last claim after a cue such as "wait"
        self._errors: list[Entry] = []  # the latest of those that stand

    @property
    def is_spent(self) -> bool:
        """Return whether the checker's work budget is used up, so the rest is left unread."""
        return self.effort > self._most_effort

    def add(self, entry: Entry) -> Entry:
        """Append a step to the history and to its chain of equal formulas, and return it."""
        self.entries.append(entry)
        entry.thread.entries.append(entry)
        return entry

    def insert(self, entry: Entry) -> None:
        """Add a reasoning step to the history, keeping steps sorted by offset in the reply."""
        self.add(entry)
        self.entries.sort(key=lambda each: each.claim.start)

    def enact(self, fit: Fit, entry: Entry) -> bool:
        """Record the subexpression values and rewrites (`fit`) that the step `entry` implies.

        Conflicts with earlier values are noted. Return whether any of the values skips too many
        reasoning steps.
        """
        for effect in fit:
            if isinstance(effect, Given):
                self.note_value(effect.part, effect.value, entry)
        return enact(self.state, fit)

    def shows_working(self) -> bool:
        """Return whether the reply has a correct intermediate step, beyond question and answer."""
        state, whole = self.state, self.state.whole
        if not self.algebra.is_bounded or self.algebra.borrowed:
            return has_worked_within(state)
        # In a task with few values, one operand often decides the whole, and any fact matches
        # somewhere.
        counts_parts = bool(whole.forms) or rests_on_work(state, whole)
        for entry in self.entries:
            tree, thread = entry.claim.tree, entry.thread
            if entry.verdict != "valid" or tree is None or thread.is_aside:
                continue
            if counts_parts if thread.part is not whole else tree.args and tree != self.question:
                return True
        return False

    def release(self) -> None:
        """Break the reference cycles, once the history is no longer needed.

        Leaving them to the garbage collector took a fifth of the time.
        """
        for entry in self.entries:
            entry.thread.entries.clear()
        self.state.release()

    def note_error(self, entry: Entry) -> None:
        """Remember a wrong step among the most recent ones, in case the reply later corrects it."""
        self._errors = [*self._errors[1 - _MOST_REVISABLE :], entry]

    def note_revision_cue(self, claim: Claim) -> None:
        """Remember the formula's offset if a cue such as "wait" or "actually" comes before it."""
        if claim.signals_revision:
            self._last_revision_cue = claim.start

    def withdraw(self, entry: Entry) -> None:
        """Mark a step as retracted by the reply, so that it earns neither credit nor blame."""
        entry.verdict = "retracted"
        self.contested.add(_start(entry))

    def note_value(self, part: Part, value: Value | None, entry: Entry) -> None:
        """Record the value given to a subexpression, and retract earlier steps that this corrects.

        A `value` of None stands for a wrong copy of the subexpression.
        """
        if self._errors and self._errors[0].claim.start < self._last_revision_cue:
            self._retract_errors_under(part, value)
        if part.args:
            self._note(part, value, entry)

    def note_sum(self, written: Expr, value: Value, entry: Entry) -> None:
        """Record the value given to a written expression, to detect a conflict with an earlier one.

        Two equal expressions may stand for different subexpressions, but cannot have different
        values.
        """
        self._note(written, value, entry)

    def _note(self, subject: Part | Expr, value: Value | None, entry: Entry) -> None:
        """Record a value for `subject`, and note a conflict if it had a different one.

        The earlier step is retracted only if a cue such as "wait" came after it.
        """
        earlier = self._said.get(subject)
        if earlier is not None and earlier.value == value:
            return
        self._said[subject] = _Said(value, entry, earlier is None)
        if earlier is None or earlier.entry is entry:
            return
        if earlier.is_first:
            self.contested.add(_start(earlier.entry))
        parts = (earlier.entry.thread.part, earlier.entry.slipped)
        if earlier.entry.claim.start < self._last_revision_cue and subject in parts:
            self.withdraw(earlier.entry)

    def _retract_errors_under(self, part: Part, value: Value | None) -> None:
        """Mark earlier wrong values for `part`'s operands as retracted, if the reply dropped them.

        This applies when, after a cue such as "wait", `value` does not follow from the wrong
        operand. It is skipped in tasks with few values, where it would be a second chance to guess.
        """
        if self.algebra.is_bounded or value == part.value:
            return
        for entry in self._errors:
            slipped = entry.slipped
            if (
                slipped
                and entry.claim.start < self._last_revision_cue
                and part in slipped.users[-20:]
            ):
                self.withdraw(entry)
        self._errors = [entry for entry in self._errors if entry.verdict != "retracted"]
