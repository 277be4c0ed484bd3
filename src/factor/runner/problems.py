"""Draws and holds the problems of a run, and its few-shot examples."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import islice, product
from random import Random
from typing import Any, TypeVar

from factor.catalog.tasks import with_settings
from factor.errors import FactorError
from factor.kinds import kind_of
from factor.records import Agent, Notice, Problem, make_problem, problem_id, split_of
from factor.results.baselines import Baselines
from factor.tasks.generate import problem_stream, require_depth
from factor.tasks.task import MOST_TO_ENUMERATE, Item, Task

T = TypeVar("T")

MOST_PROBLEMS = 2_000_000
MOST_OPERATIONS = 50_000_000  # in all the problems of a run
_MOST_WAITING = 500


class ProblemSet:
    """The problems of a run, with all that its plan says about them."""

    def __init__(self, task: Task, source: str | None = None) -> None:
        self.source = source  # where they came from, if they were not generated
        self.problems: list[Problem] = []
        self.baselines = Baselines(task)
        self.notices: list[Notice] = []
        # As in `Plan.planned`, where not every model and agent has every problem.
        self.planned: dict[str, dict[int, int]] | None = None
        self.by: str | None = None  # these two are as in `Plan`
        self.groups: dict[int, str] = {}
        self.by_seed: dict[int, int] = {}  # how many problems each seed drew
        self.ignores_seed = False  # every seed has the same problems
        # Of questions: the user's own worked examples, each a question, its working and its answer.
        self.examples: list[list[str]] | None = None
        self._task = task
        self._tellings = 1

    def add(self, items: Iterable[Item]) -> None:
        """Build a problem from each generated item, and add it to the set."""
        for item in items:
            self.add_problem(make_problem(self._task, item), item)

    def add_problem(self, problem: Problem, item: Item | None) -> None:
        """Add a problem to the set, and update the statistics for guessing baselines.

        `item` is the problem's expression tree and definitions, or None for a free-text question.
        """
        self.problems.append(problem)
        if item is not None:
            self.baselines.add(item, problem.level)
        elif problem.label is not None:
            self.baselines.add_label(problem.label, problem.level)

    def end_seed(self, seed: int) -> None:
        """Record that the problems added since the last call were drawn with this seed."""
        self.by_seed[seed] = len(self.problems) - sum(self.by_seed.values())

    def retell(self, tasks: Sequence[Task]) -> None:
        """Replace each problem by several differently worded versions, one for each task given.

        The tasks differ only in wording, such as the number of irrelevant sentences. All the first
        task's versions come first, then the second's, and so on.
        """
        items = [Item(self._task.parse(problem.expression)) for problem in self.problems]
        self.problems = [make_problem(task, item) for task in tasks for item in items]
        self._tellings = len(tasks)

    def plan_attempts(self, model: str, agent: str, depth: int, count: int = 1) -> None:
        """Add `count` to the attempts planned for this model and agent at this depth."""
        self.planned = self.planned or {}
        by_depth = self.planned.setdefault(f"{model} {agent}", {})
        by_depth[depth] = by_depth.get(depth, 0) + count

    def attempts_planned(self, model: str, agent: str, depth: int) -> int:
        """Return how many attempts `plan_attempts` has recorded for this model, agent and depth."""
        return (self.planned or {}).get(f"{model} {agent}", {}).get(depth, 0)

    @property
    def counts(self) -> dict[int, int]:
        """Return the number of problems at each depth or group, counting reworded copies once."""
        counts = Counter(problem.level for problem in self.problems)
        return {level: counts[level] // self._tellings for level in sorted(counts)}

    def plan_fields(self) -> dict[str, Any]:
        """Return the keyword arguments of `Plan` that describe these problems."""
        return {
            "counts": self.counts,
            "source": self.source,
            "baselines": self.baselines.accuracies(),
            "notices": tuple(dict.fromkeys(self.notices)),
            "planned": deepcopy(self.planned),
            "has_depths": kind_of(self._task).has_known_parts,
            "by": self.by,
            "groups": self.groups,
            "problems_by_seed": self.by_seed if len(self.by_seed) > 1 else {},
        }


def require_amount(task: Task, depths: Sequence[int], n: int, seeds: int = 1) -> int:
    """Check the number of problems to generate, and return an upper bound on their total.

    `n` problems are wanted for each depth and each of the `seeds` seeds. Raises FactorError if `n`
    is below 1, a depth is one that the task does not allow, or generating them would take hours.
    """
    if n < 1:
        raise FactorError(f"--n must be 1 or more, not {n}.")
    problems = operations = 0.0
    fewer_seeds = ", or fewer seeds" if seeds > 1 else ""
    for depth in sorted(depths, reverse=True):
        require_depth(task, depth)
        population = task.population(depth) if n > MOST_TO_ENUMERATE else None
        count = seeds * (n if population is None else len(population))
        problems += count
        operations += count * (task.expected_operations(depth) + task.distractors)
        if problems > MOST_PROBLEMS or operations > MOST_OPERATIONS:
            raise FactorError(
                f"That would pass the limit of {MOST_PROBLEMS:,} problems or {MOST_OPERATIONS:,} "
                f"operations in all. Use a smaller --n or --depth{fewer_seeds}."
            )
    return int(problems)


def draw_items(
    task: Task,
    depths: Sequence[int],
    n: int,
    seed: int,
    notify: Callable[[Notice], None],
    split: str | None = None,
) -> Iterator[Item]:
    """Yield `n` generated problems at each depth, and notify the user if there are fewer."""
    require_amount(task, depths, n)
    for depth in depths:
        count = 0
        for item in islice(
            of_split(task, problem_stream(task, depth, seed), split), min(n, MOST_PROBLEMS)
        ):
            count += 1
            yield item
        if count < n:
            is_bounded = task.settings.min_length or task.settings.max_length
            verb = "were found within the bounds on length" if is_bounded else "exist"
            verb += f" in the {split} split" if split else ""
            notify(Notice(f"Only {count:,} problems of depth {depth} {verb}, so all are used."))


def of_split(task: Task, items: Iterator[Item], split: str | None) -> Iterator[Item]:
    """Yield the problems in this data split (such as "train"), or all of them if `split` is None.

    For a task with only two possible answers, they are yielded in pairs, one with each answer, as
    far as possible.
    """
    if split is None:
        yield from items
        return
    kept = (each for each in items if split_of(problem_id(task, each)) == split)
    if len(task.values or ()) != 2:
        yield from kept
        return
    waiting: deque[Item] = deque()  # items with one answer, each waiting for one with the other
    for item in kept:
        if waiting and task.evaluate(item.expr) != task.evaluate(waiting[0].expr):
            yield from (waiting.popleft(), item)
        else:
            waiting.append(item)
            if len(waiting) > _MOST_WAITING:
                yield waiting.popleft()
    yield from waiting


def draw_examples(
    task: Task,
    agents: Iterable[Agent],
    depths: Iterable[int],
    shot_seeds: Iterable[int],
    split: str | None = None,
) -> dict[str, list[list[str]]]:
    """Generate a set of few-shot examples for each random seed and each nesting depth needed.

    A key is the seed and the examples' depth, as in "0 3". A set has as many examples as any agent
    shows, and a spare one to replace an example that equals the question.
    """
    task = task_of_examples(task)
    wanted: dict[int, int] = {}
    for agent, depth in product(agents, depths):
        if agent.k:
            for form in agent.templates or ["work"]:
                level = agent.example_depth(form, depth)
                wanted[level] = max(wanted.get(level, 0), agent.k)
    return {
        f"{shot_seed} {depth}": draw_set(task, depth, k, shot_seed, split)
        for shot_seed, (depth, k) in product(shot_seeds, wanted.items())
    }


def task_of_examples(task: Task) -> Task:
    """Return the task without its limits on problem length, for generating few-shot examples.

    The examples may have another nesting depth than the problems, and so could not meet the limits.
    """
    is_bounded = task.settings.min_length or task.settings.max_length
    return with_settings(task, {"min_length": None, "max_length": None} if is_bounded else {})


def draw_set(
    task: Task, depth: int, k: int, seed: int, split: str | None, purpose: str = "examples"
) -> list[list[str]]:
    """Generate `k` problems of this depth to use as few-shot examples, and one spare.

    Each is a list of strings: any definitions, and then the expression. If the run uses a `split`,
    the examples come from "train". `purpose` is mixed into the random seed.
    """
    require_amount(task, [depth], k + 1)
    # An example shows its answer, so none may be a test problem.
    stream = of_split(task, problem_stream(task, depth, seed, purpose), split and "train")
    items = list(islice(stream, k + 1))
    if len(items) < k:
        raise FactorError(
            f"--k {k} asks for more examples than the {len(items)} problems of depth {depth}. "
            "Use a smaller --k, or a greater --shot-depth."
        )
    return [[*item.definitions, task.scoped(item.definitions).show(item.expr)] for item in items]


def sample_examples(
    pool: Sequence[list[str]], k: int, shot_seeds: Iterable[int], *, is_per_problem: bool = False
) -> dict[str, list[list[str]]]:
    """Randomly choose `k` few-shot examples and one spare from `pool`, once for each seed.

    A key is the seed followed by the depth 0, as in "7 0". A greater `k` extends the choice of a
    smaller one. With `is_per_problem`, the whole pool is kept, for each problem to draw from.
    """
    count = len(pool) if is_per_problem else k + 1
    return {f"{seed} 0": shuffled(pool, f"examples {seed}")[:count] for seed in shot_seeds if k}


def shuffled(items: Sequence[T], seed: str) -> list[T]:
    """Return the items as a new list, in a random order that `seed` determines."""
    order = list(items)
    Random(seed).shuffle(order)
    return order
