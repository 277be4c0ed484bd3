"""This module builds the paper's training sets, and validation problems held out from them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, zip_longest
from random import Random

from factor.errors import FactorError
from factor.paper.training.recipe import Recipe
from factor.tasks.generate import problem_stream
from factor.tasks.proof import reference_steps
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr, Value

# Training problems of each depth, by the deepest. All of depth 1 are taken: 64 Boolean ones.
_SIZES = {2: {1: 2_000, 2: 16_420}, 3: {1: 2_000, 2: 10_000, 3: 20_000}}
# The paper trains on this fraction of depth 2. A task with few problems trains on no larger one.
_MOST_TRAINED = (16_420, 18_432)
_PATIENCE = 20_000  # problems in a row that may fail a filter before the search ends


class DataSplit:
    """A task's training problems by depth, and a source of held-out validation problems.

    The split depends on the task's problems and the seed, and not on the notation or the model.
    """

    def __init__(self, task: Task, recipe: Recipe) -> None:
        self.task = task
        self._recipe = recipe
        self._left_over: dict[int, list[Item]] = {}  # where a depth's problems can all be listed
        self.training = {
            depth: self._take(depth, size)[: recipe.problems]
            for depth, size in _SIZES[recipe.depth].items()
        }
        if not any(self.training.values()):
            raise FactorError(f"No {task.name} problem is that short. Raise --max-length.")
        if not recipe.paper_split and (bare := _unary_on_values(task)):
            self.training = {0: bare, **self.training}

    @cached_property
    def seen(self) -> frozenset[Item]:
        """Return the set of all training problems."""
        return frozenset(chain(*self.training.values()))

    def text(self, item: Item) -> str:
        """Return a problem's expression, written in the task's notation."""
        return self.task.scoped(item.definitions).show(item.expr)

    def left_over(self, depth: int) -> int | None:
        """Return how many problems of this depth were left out of the training data.

        Return None if the depth was not trained on, or has too many problems to list.
        """
        return len(self._left_over[depth]) if depth in self._left_over else None

    def proof(self, item: Item) -> tuple[str, ...]:
        """Return the steps of a problem's reference proof, each as text."""
        task = self.task.scoped(item.definitions)
        return tuple(map(task.show, reference_steps(task, item.expr)))

    def validation(
        self, depth: int, n: int, draw: int = 0, keep: Callable[[Item], bool] | None = None
    ) -> list[Item]:
        """Return up to `n` distinct held-out problems of one depth that pass the filter `keep`.

        For a task with two possible answers, both are equally frequent where possible. Each value
        of `draw` gives an independent sample.
        """
        purpose = f"validation {draw}"
        source: Iterable[Item]
        if depth in self._left_over:
            pool = self._left_over[depth]
            source = Random(f"{purpose} {self._recipe.seed} {depth}").sample(pool, len(pool))
        else:
            source = problem_stream(self.task, depth, self._recipe.seed, purpose)
        fresh = _filtered(source, lambda item: item not in self.seen and (not keep or keep(item)))
        return _balanced(self.task, fresh, n)

    def _take(self, depth: int, size: int) -> list[Item]:
        """Choose up to `size` training problems of one depth.

        If all the problems of that depth can be listed, record the rest as held out.
        """
        share, whole = _MOST_TRAINED
        listed = self.task.population(depth)
        if listed is None:
            stream = problem_stream(self.task, depth, self._recipe.seed, "training")
            wanted = min(size, self._recipe.problems or size) * whole // share + 1
            listed = list(islice(_filtered(stream, self._fits), wanted))
            if len(listed) == wanted:
                return listed[:size]
        listed = list(filter(self._fits, listed))
        Random(f"training {self._recipe.seed} {depth}").shuffle(listed)
        size = min(size, len(listed) * share // whole if depth > 1 else len(listed))
        self._left_over[depth] = listed[size:]
        return listed[:size]

    def _fits(self, item: Item) -> bool:
        """Return whether a problem's text is within the recipe's `max_length`."""
        limit = self._recipe.max_length
        return limit is None or len(self.text(item)) <= limit


def split_settings(recipe: Recipe) -> Recipe:
    """Return a recipe with only the settings that affect the data split, as a cache key."""
    names = ("task", "depth", "paper_split", "problems", "max_length", "seed")
    return Recipe(**{name: getattr(recipe, name) for name in names})


def _unary_on_values(task: Task) -> list[Item]:
    """Return each problem that is a unary operator on a bare value, such as `~0` and `~1`.

    An agent that decomposes problems asks these. They have depth 0, so the paper leaves them out.
    """
    unary = [name for name, operator in task.notation.operators.items() if operator.arity == 1]
    return [Item(Expr(name, (Expr(value),))) for name in unary for value in task.values or ()]


def _filtered(items: Iterable[Item], keep: Callable[[Item], bool]) -> Iterator[Item]:
    """Yield the items that pass `keep`, and give up after `_PATIENCE` failures in a row."""
    misses = 0
    for item in items:
        misses = 0 if keep(item) else misses + 1
        if misses == 0:
            yield item
        elif misses == _PATIENCE:
            return


def _balanced(task: Task, items: Iterator[Item], n: int) -> list[Item]:
    """Return up to `n` of the problems, balanced by answer if the task has just two answers.

    The two answers alternate until one runs out. For any other task, the first `n` are returned.
    """
    if task.values is None or len(task.values) != 2:
        return list(islice(items, n))
    by_value: dict[Value, list[Item]] = {value: [] for value in task.values}
    for item in islice(items, 4 * n + 100):
        by_value[task.scoped(item.definitions).evaluate(item.expr)].append(item)
        if 2 * min(map(len, by_value.values())) >= n:
            break
    return [item for pair in zip_longest(*by_value.values()) for item in pair if item][:n]
