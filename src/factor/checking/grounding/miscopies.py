"""Traces a wrong answer back to the true sum that was not the problem's: `10 + 6` for `10 - 6`.

Only a sum that leads to the answer is blamed: any other may have been an aside.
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
_TRUTH_TABLE = 4  # so many asides are a recital, and no miscopies


def trace_answer(history: History, answer: Value) -> bool:
    """Blame the step that an answer came from. True if some step above it accounts for it."""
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
    """A wrong restatement may only have used the result of a miscopy above it."""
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
    """Where each value came from. A thread is known by its place in the reply."""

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
        """The last thread that came to this value, if the problem did not lead it there.

        A value that `is_whole` is astray even if it is that of a piece of a run.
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
        """The threads astray that this one builds on, or says again."""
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
        """Where a thread's going astray began."""
        while not _has_error(self._threads[at]) and (earlier := self.sources(at)):
            at = min(earlier, key=lambda each: (not _has_error(self._threads[each]), each))
        return at

    def _value(self, tree: Expr | None) -> Value | None:
        return None if tree is None else self._algebra.evaluate(tree)


def _threads(history: History, until: Entry | None = None) -> list[Thread]:
    entries = history.entries[: history.entries.index(until) + 1] if until else history.entries
    return list(dict.fromkeys(each.thread for each in entries))[-_MOST_THREADS:]


def _leaves(thread: Thread) -> list[Value]:
    tree = thread.entries[0].claim.tree
    nodes = islice(postorder(tree), _MOST_NODES) if tree else ()
    return [each.head for each in nodes if not each.args]


def _has_error(thread: Thread) -> bool:
    return any(each.verdict in ERRORS for each in thread.entries)


def _is_astray(thread: Thread) -> bool:
    if thread.is_aside or _has_error(thread) or thread.part is None:
        return True
    # In `2 - 5 * -5`, it is fair to take the minus along and work out `-5 * -5`.
    users = thread.part.users
    is_subtracted = any(each.head == "-" and each.args[1] is thread.part for each in users)
    return thread.sign < 0 and not is_subtracted


def _is_false_start(thread: Thread) -> bool:
    return thread.is_aside and thread.is_sure and len(thread.entries) > 1 and thread.parent is None


def _blame(thread: Thread) -> bool:
    entry = thread.entries[0]
    entry.verdict = "miscopied"
    entry.note = "the problem holds no such part, yet its result is used"
    return True


def _blame_lookalike(history: History) -> bool:
    """Among few values nothing can be traced by its value. A part never worked can be, though."""
    suspects = [
        thread
        for part, thread in history.lookalikes.items()
        if part.basis is None and thread.value not in (None, part.value) and thread.is_sure
    ]
    # A sum that merely repeats an earlier one is suspect only if the reply then leaves the problem.
    has_left = any(_is_false_start(each.thread) for each in history.entries)
    return has_left and bool(suspects) and _blame(suspects[0])


def _blame_stray(
    history: History, value: Value, held: set[Value | None], before: Thread | None = None
) -> bool:
    """A value that the words gave as a result, with no sum: "which leaves 17".

    Where several such follow each other, the later ones may well follow from the first.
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
