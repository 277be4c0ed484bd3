"""This module generates the reproducible stream of problems for a task, a depth and a seed."""

from collections.abc import Iterator
from itertools import count
from random import Random

from factor.errors import FactorError
from factor.tasks.limits import require_size
from factor.tasks.task import Item, Task
from factor.tasks.tree import Value

_TRIES_BEFORE_LISTING = 40
_MOST_TRIES = 20_000
_MOST_OPERATIONS_TRIED = 5_000_000


def require_depth(task: Task, depth: int) -> None:
    """Raise if the depth is below 1, or would give problems that exceed the size limits."""
    if depth < 1:
        raise FactorError(f"A depth must be 1 or more, not {depth}.")
    subject = f"A {task.name} problem of depth {depth:,}"
    require_size(depth, 0, "This problem")
    require_size(depth, task.expected_operations(depth), subject)


def problem_stream(task: Task, depth: int, seed: int, purpose: str = "problems") -> Iterator[Item]:
    """Yield distinct random problems of this depth, until there are no more.

    Each problem has its own random generator, seeded by its position, so a longer sample extends a
    shorter one and neighbouring seeds share nothing. `purpose` is part of the seed too. Where a
    task has two possible answers, each pair of problems holds one of each.
    """
    require_depth(task, depth)
    source = _Source(task, depth, f"{purpose} {seed} {depth}")
    turns: list[Value] = []
    for index in count():
        rng = Random(f"{source.seed} {index}")
        if not turns and task.values is not None and len(task.values) == 2:
            turns = rng.sample(task.values, 2)
        item = source.take(rng, turns.pop() if turns else None)
        if item is None:
            if index == 0:
                raise _none_found(task, depth)
            return
        yield item


class _Source:
    """A sampler of distinct problems, which enumerates the rest once samples mostly repeat."""

    def __init__(self, task: Task, depth: int, seed: str) -> None:
        self.seed = seed
        self._task = task
        self._depth = depth
        self._seen: set[tuple[str, tuple[str, ...]]] = set()
        self._tried_listing = False
        self._left: dict[Value | None, list[Item]] | None = None

    def take(self, rng: Random, wanted: Value | None) -> Item | None:
        """Return a problem that was not returned before, or None if no more can be found.

        If `wanted` is not None, prefer a problem that has that answer.
        """
        item = None
        if self._left is None:
            item = self._draw(rng, wanted, _TRIES_BEFORE_LISTING)
        if item is None and not self._tried_listing:
            self._list_the_rest(by_value=wanted is not None)
        if item is None and self._left is not None:
            pool = self._left.get(wanted) or next(filter(None, self._left.values()), None)
            return pool.pop() if pool else None
        if item is None:
            size = self._task.expected_operations(self._depth)
            tries = min(_MOST_TRIES, int(_MOST_OPERATIONS_TRIED / (size + 1)))
            item = self._draw(rng, wanted, tries)
            # With some operator tables, one answer is very rare.
            if item is None and wanted is not None:
                item = self._draw(rng, None, tries)
        return item

    def _draw(self, rng: Random, wanted: Value | None, tries: int) -> Item | None:
        """Sample up to `tries` problems, and return the first new one whose answer is `wanted`.

        A `wanted` of None accepts any answer. Return None if every try fails.
        """
        for _ in range(tries):
            item = self._task.draw(rng, self._depth)
            task = self._task.scoped(item.definitions)
            require_size(item.expr.depth, task.operations(item.expr))
            value = task.evaluate(item.expr)
            if wanted in (None, value) and self._claim(item):
                return item
        return None

    def _claim(self, item: Item) -> bool:
        """Return whether a problem is new and within the length bounds; if so, mark it seen."""
        task, settings = self._task.scoped(item.definitions), self._task.settings
        if settings.min_length or settings.max_length:
            length = len(task.show(item.expr))
            if not (settings.min_length or 0) <= length <= (settings.max_length or length):
                return False
        before = len(self._seen)
        self._seen.add((task.identity(item.expr), item.definitions))
        return len(self._seen) > before

    def _list_the_rest(self, *, by_value: bool) -> None:
        """Enumerate and shuffle all unseen problems for later use, if there are few enough.

        With `by_value`, they are grouped by their answer.
        """
        self._tried_listing = True
        population = self._task.population(self._depth)
        if population is None:
            return
        Random(f"{self.seed} rest").shuffle(population)
        self._left = {}
        for item in filter(self._claim, population):
            value = self._task.scoped(item.definitions).evaluate(item.expr) if by_value else None
            self._left.setdefault(value, []).append(item)


def _none_found(task: Task, depth: int) -> FactorError:
    """Build the error for when no generated problem fits the requested limits on length.

    Its message gives the range of lengths in a sample of problems of this depth.
    """
    items = [task.draw(Random(index), depth) for index in range(20)]
    lengths = [len(task.scoped(item.definitions).show(item.expr)) for item in items]
    return FactorError(
        f"Found no {task.name} problem of depth {depth} within the bounds on length. Most have "
        f"{min(lengths):,} to {max(lengths):,} characters: widen the bounds, or change the depth."
    )
