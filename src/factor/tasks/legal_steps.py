"""This module checks a proof in a task's own format, comparing each line with the legal ones.

At each point of a proof some operations are ready, and each of them gives one legal line. Nothing
here parses a line: it only prints the legal ones. Lines are compared without their spaces.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from factor.tasks.proof import reduce_once
from factor.tasks.stories.story import Story
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr

# In a tree of this many operations or fewer, it is quickest to try every one that is ready.
_SMALL_TREE = 16


class LegalSteps(Protocol):
    """A matcher that accepts the lines of any correct proof of one problem, in any legal order."""

    statement: tuple[str, ...]  # the problem's own lines
    length: int  # the steps in a proof, in whatever order it is written
    answer: str

    def count(self, lines: Iterable[str]) -> int:
        """Return how many lines at the start of a solution are correct single steps.

        Counting stops at the first line that is not. The lines must have no whitespace.
        """


def without_spaces(text: str) -> str:
    """Return the text with all whitespace removed."""
    return "".join(text.split())


class _Subtree(NamedTuple):
    """A subexpression with a link to its parent, so that the whole can be rebuilt around it."""

    expr: Expr
    parent: "_Subtree | None" = None
    place: int = 0  # its index among its parent's arguments


class FormulaSteps:
    """The legal steps for a formula: each repeats the expression with one more operation done."""

    def __init__(self, task: Task, item: Item) -> None:
        self._task = task = task.scoped(item.definitions)
        self._problem = item.expr
        self.statement = (*item.definitions, task.show(item.expr))
        self.length = task.operations(item.expr)
        self.answer = task.show_value(task.evaluate(item.expr))
        # A cache, keyed by the previous line and the line itself. Replies to one problem share most
        # of their steps.
        self._steps_seen: dict[tuple[str, str], Expr | None] = {}

    def count(self, lines: Iterable[str]) -> int:
        """Return how many lines at the start of a solution each do one operation correctly.

        Each line must be the previous expression with exactly one operation done, written without
        whitespace. Counting stops at the first line that is not.
        """
        expr, previous, done = self._problem, "", 0
        for line in lines:
            if (previous, line) not in self._steps_seen:
                self._steps_seen[previous, line] = _step_printed_as(self._task, expr, line)
            following = self._steps_seen[previous, line]
            if following is None:
                break
            expr, previous, done = following, line, done + 1
        return done


def _step_printed_as(task: Task, expr: Expr, line: str) -> Expr | None:
    """Return the expression that `line` shows, if it is `expr` with one operation done.

    Otherwise return None. `line` must have no whitespace. For example, doing one operation in `(1 +
    2) * 4` gives the line "3*4".
    """
    pending = _subtrees_changed(task, expr, line)
    while pending:
        subtree = pending.pop()
        args = subtree.expr.args
        if subtree.expr.size > 1:
            places = reversed(range(len(args)))
            pending += [_Subtree(args[at], subtree, at) for at in places if args[at].args]
        elif args:
            following = _with_replaced(subtree, reduce_once(task, subtree.expr))
            if without_spaces(task.show(following)) == line:
                return following
    return None


def _subtrees_changed(task: Task, expr: Expr, line: str) -> list[_Subtree]:
    """Return the small subtrees of `expr` at the place where its text differs from `line`.

    Only these need to be tried to find which operation `line` did. Printing the whole expression
    for every possible operation would take quadratic time.
    """
    if expr.size <= _SMALL_TREE:
        return [_Subtree(expr)]
    # A subtree's span includes the symbols on both sides of it, since a step may remove its
    # brackets.
    texts: list[str] = []
    subtrees: list[_Subtree] = []
    starts, ends, length = [0], [], 0
    for text, subtree in _pieces(task, expr):
        texts.append(text)
        if subtree is not None:
            subtrees.append(subtree)
            ends.append(length)
            starts.append(length + len(text))
        length += len(text)
    printed = "".join(texts)
    first_change = _common_length(printed, line)
    last_change = length - _common_length(printed[::-1], line[::-1])
    spans = zip(subtrees, starts, [*ends[1:], length], strict=False)
    return [each for each, start, end in spans if start <= first_change and last_change <= end]


def _common_length(one: str, other: str) -> int:
    """Return the length of the longest common prefix of two strings."""
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _pieces(task: Task, expr: Expr) -> Iterator[tuple[str, _Subtree | None]]:
    """Yield the printed expression from left to right, as (text without spaces, subtree) pairs.

    Each small subtree is one piece. For the symbols between those, the subtree is None.
    """
    pending: list[str | _Subtree] = [_Subtree(expr)]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield without_spaces(item), None
        elif item.expr.size <= _SMALL_TREE:
            yield without_spaces(task.show(item.expr)), item
        else:
            places = reversed(range(len(item.expr.args)))
            for piece in reversed(task.notation.layout(item.expr)):
                if isinstance(piece, str):
                    pending.append(piece)
                else:
                    pending.append(_Subtree(piece, item, next(places)))


def _with_replaced(subtree: _Subtree, new: Expr) -> Expr:
    """Return the whole expression, with `new` in the place of `subtree`."""
    while subtree.parent is not None:
        new, subtree = subtree.parent.expr.with_arg(subtree.place, new), subtree.parent
    return new


class StorySteps:
    """The legal steps for a story: each computes one needed quantity from ones already known."""

    def __init__(self, task: Task, story: Story) -> None:
        values = story.fold(lambda value: value, task.apply, [story.goal])
        self.statement: tuple[str, ...] = (story.text,)
        self.length = len(story.order)
        self.answer = task.show_value(values[story.goal])
        self._names = {without_spaces(story.worked(name, values)): name for name in story.order}
        self._parts = {name: story.parts(name) for name in story.order}

    def count(self, lines: Iterable[str]) -> int:
        """Return how many lines at the start of a word problem's solution are correct steps.

        Each line, written without whitespace, must compute a new quantity whose operands are given
        or already computed. Counting stops at the first line that does not.
        """
        done: set[str] = set()
        for line in lines:
            name = self._names.get(line)
            if name is None or name in done or not done.issuperset(self._parts[name]):
                break
            done.add(name)
        return len(done)
