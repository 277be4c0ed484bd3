"""Traces a wrong answer back to a miscopied calculation, such as `10 + 6` for `10 - 6`.

Only a calculation that leads to the answer is blamed: any other may have been a side remark.
"""

from itertools import islice

from factor.checking.algebra import negative
from factor.checking.grounding.history import Entry, History, Thread
from factor.checking.grounding.links import CARRIED_ON
from factor.checking.grounding.parts import below
from factor.checking.grounding.steps import shown
from factor.records import ERRORS
from factor.tasks.tree import Expr, Value, postorder

_MOST_THREADS = 200  # looked back through
_MOST_NODES = 40  # looked at in each
_TRUTH_TABLE = 4  # this many side calculations are a list of facts, and not miscopies


def trace_answer(history: History, answer: Value) -> bool:
    """Blame the step that a wrong answer came from, and return whether such a step was found."""
    threads = _threads(history)
    if history.algebra.is_bounded:
        if history.whole.value is not None:
            return False  # the working did reach a value, and the answer is another
        if any(map(_has_error, threads)) or _blame_lookalike(history):
            return True
        if not history.algebra.borrowed:
            asides = [each for each in threads if _is_false_start(each)]
            return 0 < len(asides) < _TRUTH_TABLE and _blame(asides[0])
    sources = _Sources(history, threads)
    last = sources.source(len(threads), answer, is_whole=True)
    if last is None:
        return _blame_stray(history, answer, sources.held)
    culprit = threads[sources.origin(last)]
    if _has_error(culprit):
        return True
    unexplained_values = [each for each in _leaves(culprit) if each not in sources.held]
    return any(
        _blame_stray(history, each, sources.held, culprit) for each in unexplained_values
    ) or _blame(culprit)


def trace_restatement(history: History) -> None:
    """Move the blame for a reply's first error to an earlier miscopied calculation that caused it.

    This applies when the first error is a wrong restatement of the problem, or of a subexpression.
    """
    first = next((each for each in history.entries if each.verdict in ERRORS), None)
    if first is None or first.is_link or first.slipped is None:
        return
    if history.algebra.is_bounded:
        culprit = history.lookalikes.get(first.slipped)
        if culprit is None or culprit.value != first.slipped.value:
            return
    else:
        threads = _threads(history, until=first)
        found = _Sources(history, threads).sources(len(threads) - 1)
        if not found:
            return
        culprit = threads[_Sources(history, threads).origin(min(found))]
    first.take(CARRIED_ON)
    _blame(culprit)


class _Sources:
    """Finds which earlier calculation each value in a reply came from.

    A calculation is a thread (a chain of equal formulas), identified by its index.
    """

    def __init__(self, history: History, threads: list[Thread]) -> None:
        self._algebra = history.algebra
        self._threads = threads
        self._leaves = [_leaves(each) for each in threads]
        self._reached = [self._value(each.entries[-1].claim.tree) for each in threads]
        self._own = set(below(history.state.whole, lambda part: part.args))
        held: set[Value | None] = set()
        for part in self._own:
            held |= {part.value, part.true, *(each.value for each in part.args)}
        self.held = held | set(map(negative, held))

    def source(self, before: int, value: Value | None, *, is_whole: bool = False) -> int | None:
        """Return the index of the last calculation before `before` that produced `value`.

        Return None if there is none, or if it is correct work on the problem. With `is_whole`, the
        value is used for a whole expression, so a correct piece of a chain such as `a + b + c`
        counts too.
        """
        for at in reversed(range(before)):
            thread, reached = self._threads[at], self._reached[at]
            is_plan = thread.entries[0].claim.form == "phrase" and len(thread.entries) == 1
            if is_plan or len(self._leaves[at]) < 2:
                continue
            if reached == value or (reached == negative(value) and thread.is_aside):
                is_piece = is_whole and thread.part not in self._own
                return at if is_piece or _is_astray(thread) else None
        return None

    def sources(self, at: int) -> list[int]:
        """Return the indices of the wrong or unrelated calculations that calculation `at` uses."""
        thread, leaves = self._threads[at], self._leaves[at]
        found = [self._threads.index(thread.parent)] if thread.parent in self._threads[:at] else []
        said = self.source(at, self._value(thread.entries[0].claim.tree), is_whole=True)
        found += [] if said is None else [said]
        for place, leaf in enumerate(leaves):
            if (source := self.source(at, leaf)) is None:
                continue
            # `312800 + 19550` is no miscopy of `391 * 800`: long multiplication lies between.
            is_anchored = not self.held.isdisjoint(leaves[:place] + leaves[place + 1 :])
            is_of_problem = self.held.issuperset(self._leaves[source])
            if is_anchored or is_of_problem or _has_error(self._threads[source]):
                found.append(source)
        return found

    def origin(self, at: int) -> int:
        """Trace calculation `at` back, and return the index of the one where the mistake began."""
        while not _has_error(self._threads[at]) and (earlier := self.sources(at)):
            at = min(earlier, key=lambda each: (not _has_error(self._threads[each]), each))
        return at

    def _value(self, tree: Expr | None) -> Value | None:
        """Return the expression's value, or None if it is missing or undefined."""
        return None if tree is None else self._algebra.evaluate(tree)


def _threads(history: History, until: Entry | None = None) -> list[Thread]:
    """Return the most recent threads (chains of equal formulas) in order, up to entry `until`."""
    entries = history.entries[: history.entries.index(until) + 1] if until else history.entries
    return list(dict.fromkeys(each.thread for each in entries))[-_MOST_THREADS:]


def _leaves(thread: Thread) -> list[Value]:
    """Return the literal values in the first formula of a chain such as `2 + 3 = 5`.

    Only a limited number of the formula's nodes are read.
    """
    tree = thread.entries[0].claim.tree
    nodes = islice(postorder(tree), _MOST_NODES) if tree else ()
    return [each.head for each in nodes if not each.args]


def _has_error(thread: Thread) -> bool:
    """Return whether any formula in this chain of equal formulas was judged an error."""
    return any(each.verdict in ERRORS for each in thread.entries)


def _is_astray(thread: Thread) -> bool:
    """Return whether a calculation has an error, is not in the problem, or has the wrong sign."""
    if thread.is_aside or _has_error(thread) or thread.part is None:
        return True
    # In `2 - 5 * -5`, it is fair to take the minus along and work out `-5 * -5`.
    users = thread.part.users
    is_subtracted = any(each.head == "-" and each.args[1] is thread.part for each in users)
    return thread.sign < 0 and not is_subtracted


def _is_false_start(thread: Thread) -> bool:
    """Return whether the reply asserts this equation, though it matches nothing in the problem.

    An equation that only works out a piece of another side calculation does not count.
    """
    return (
        thread.is_aside
        and thread.is_checkable
        and len(thread.entries) > 1
        and thread.parent is None
    )


def _blame(thread: Thread) -> bool:
    """Mark the first formula of a chain of equal formulas as "miscopied", and return True."""
    entry = thread.entries[0]
    entry.verdict = "miscopied"
    entry.note = "the problem holds no such part, yet its result is used"
    return True


def _blame_lookalike(history: History) -> bool:
    """Blame a calculation that looks like a miscopy of a subexpression that was never worked out.

    Return whether one was blamed. This serves tasks with few values, where a result cannot be
    traced by its value.
    """
    suspects = [
        thread
        for part, thread in history.lookalikes.items()
        if part.basis is None and thread.value not in (None, part.value) and thread.is_checkable
    ]
    # A sum that merely repeats an earlier one is suspect only if the reply then leaves the problem.
    has_left = any(_is_false_start(each.thread) for each in history.entries)
    return has_left and bool(suspects) and _blame(suspects[0])


def _blame_stray(
    history: History, value: Value, held: set[Value | None], before: Thread | None = None
) -> bool:
    """Blame a result stated with no calculation ("which leaves 17"), and return whether one was.

    The result must equal `value`, not be among the problem's values (`held`), and come before the
    thread `before`. If several such results follow each other, the first is blamed, since the later
    ones may well follow from it.
    """
    end = before.entries[0].claim.start if before else float("inf")
    strays = [
        (each, each.tree.head)
        for each in history.strays
        if each.end <= end and each.tree is not None and each.tree.head not in held
    ]
    last = next((claim for claim, given in strays if given == value), None)
    if last is None:
        return False
    sums = (each.claim.end for each in history.entries if each.claim.end <= last.start)
    since = max(sums, default=0) if last.link == "result" else last.start
    claim, given = next(
        each for each in strays if each[0].start >= since and each[0].link == last.link
    )
    note = f"nothing in the problem comes to {shown(history.algebra, given)}"
    history.insert(Entry(claim, Thread(None, claim.tree), "miscalculated", note=note))
    return True
