"""What a reply has said so far: its claims with their verdicts, and the state that they lead to."""

from dataclasses import dataclass, field

from factor.checking.algebra import Algebra
from factor.checking.grounding.fits import Fit, Given, enact
from factor.checking.grounding.parts import Part
from factor.checking.grounding.state import State
from factor.checking.grounding.steps import Finding
from factor.checking.reading.claims import Claim
from factor.records import Verdict
from factor.tasks.tree import Expr, Value

_FIRST_ALLOWANCE = 30_000  # of work for searches, and one more for each character of the reply
_LARGEST_SEARCHED = 500
_MOST_EFFORT = 30_000
_MOST_DOUBTED = 50


@dataclass(slots=True, eq=False)
class Thread:
    """A formula, and all that is then said to equal it."""

    part: Part | None  # None while nothing in it could be read
    tree: Expr | None  # as it last stood
    sign: int = 1  # -1 where it is the part's negative
    is_sure: bool = True
    is_aside: bool = False  # the problem holds no such part
    parent: "Thread | None" = None  # the aside that it is a part of
    entries: list["Entry"] = field(default_factory=list)

    @property
    def value(self) -> Value | None:
        """What it has been brought to, if that is a value."""
        return None if self.tree is None or self.tree.args else self.tree.head


@dataclass(slots=True, eq=False)
class Entry:
    """A claim with its verdict. Without one, it only names a part."""

    claim: Claim
    thread: Thread
    verdict: Verdict | None = None
    is_link: bool = False  # it is said to equal the entry before it in its thread
    operations: int = 0
    is_leap: bool = False
    note: str | None = None
    correction: Expr | None = None
    slipped: Part | None = None  # the part that an error gave a wrong value

    def take(self, finding: Finding) -> None:
        self.verdict, self.note, self.correction = finding[:3]


class History:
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
        # For a part that is ready to be worked, a sum that did nothing and is like it but for one
        # operand. Among few values, that is all that shows of a miscopy.
        self.lookalikes: dict[Part, Thread] = {}
        self._standing: list[Entry] = []  # errors that the reply has not doubted
        self._doubted: list[Entry] = []

    @property
    def is_spent(self) -> bool:
        """Whether the reply has strayed for so long that the rest of it is left unread."""
        return self.effort > self._most_effort

    def add(self, entry: Entry) -> Entry:
        self.entries.append(entry)
        entry.thread.entries.append(entry)
        return entry

    def insert(self, entry: Entry) -> None:
        """Add an entry in its place, among later ones."""
        self.add(entry)
        self.entries.sort(key=lambda each: each.claim.start)

    def enact(self, fit: Fit) -> bool:
        """Bring the state to what an expression says. True if any of its values is a leap."""
        is_leap = enact(self.state, fit)
        for effect in fit if self._doubted else ():
            if isinstance(effect, Given):
                self._retract_errors_in(effect.part)
        return is_leap

    def shows_working(self) -> bool:
        """Whether any sound step does more than give the question and its value."""
        counts_asides = not self.algebra.is_bounded or self.algebra.borrowed
        for entry in self.entries:
            tree, thread = entry.claim.tree, entry.thread
            if entry.verdict != "valid" or tree is None or (thread.is_aside and not counts_asides):
                continue
            if thread.part is not self.state.whole or (tree.args and tree != self.question):
                return True
        return False

    def release(self) -> None:
        """Undo the cycles, once nothing more is asked: collecting them took a fifth of the time."""
        for entry in self.entries:
            entry.thread.entries.clear()
        self.state.release()

    def note_error(self, entry: Entry) -> None:
        self._standing.append(entry)

    def hear_doubts(self, claim: Claim) -> None:
        """What the words before a claim say of the errors before it."""
        if not self._standing:
            return
        if claim.takes_back and self._standing[-1] is self.entries[-1]:
            entry = self._standing.pop()
            entry.verdict = "retracted"
            if entry.slipped is not None:
                self.state.take_back(entry.slipped)
        elif claim.doubts:
            self._doubted = [*self._doubted, *self._standing][-_MOST_DOUBTED:]
            self._standing = []

    def _retract_errors_in(self, part: Part) -> None:
        """An error is retracted once the reply has doubted it, and then given the right value."""
        if part.is_slip or part.value != part.true:
            return
        for entry in self._doubted:
            slipped = entry.slipped
            if slipped is not None and (slipped is part or part in slipped.users[-20:]):
                entry.verdict = "retracted"
        self._doubted = [each for each in self._doubted if each.verdict != "retracted"]
