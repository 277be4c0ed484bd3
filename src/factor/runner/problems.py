"""The problems of a run, and its examples."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from factor.errors import FactorError
from factor.records import Agent, Problem, digest
from factor.tasks.generate import problem_stream, require_depth
from factor.tasks.task import MOST_TO_ENUMERATE, Item, Task
from factor.tasks.tree import serialise

MOST_PROBLEMS = 2_000_000
MOST_OPERATIONS = 50_000_000  # in all the problems of a run


def make_problem(task: Task, item: Item) -> Problem:
    scope = task.scoped(item.definitions)
    problem_id = digest(task.meaning, serialise(item.expr), item.definitions)[:16]
    return Problem(problem_id, scope.show(item.expr), scope.depth(item.expr), item.definitions)


def require_amount(task: Task, depths: Sequence[int], n: int) -> None:
    """Refuse at once what would take hours to draw."""
    if n < 1:
        raise FactorError(f"--n must be 1 or more, not {n}.")
    problems = operations = 0.0
    for depth in sorted(depths, reverse=True):
        require_depth(task, depth)
        population = task.population(depth) if n > MOST_TO_ENUMERATE else None
        count = n if population is None else len(population)
        problems += count
        operations += count * task.expected_operations(depth)
        if problems > MOST_PROBLEMS or operations > MOST_OPERATIONS:
            raise FactorError(
                f"That would pass the limit of {MOST_PROBLEMS:,} problems or {MOST_OPERATIONS:,} "
                "operations in all. Use a smaller --n or --depth."
            )


def draw_items(
    task: Task, depths: Sequence[int], n: int, seed: int, notices: list[str]
) -> Iterator[Item]:
    require_amount(task, depths, n)
    for depth in depths:
        count = 0
        for item in islice(problem_stream(task, depth, seed), min(n, MOST_PROBLEMS)):
            count += 1
            yield item
        if count < n:
            is_bounded = task.settings.min_length or task.settings.max_length
            verb = "were found within the bounds on length" if is_bounded else "exist"
            notices.append(f"Only {count:,} problems of depth {depth} {verb}, so all are used.")


def draw_examples(
    task: Task, agents: Iterable[Agent], depths: Iterable[int], shot_seeds: Iterable[int]
) -> dict[str, list[list[str]]]:
    """For each shot seed and depth of example: as many as any agent shows, and a spare."""
    wanted: dict[int, int] = {}
    for agent, depth in product(agents, depths):
        for form in agent.templates if agent.k else ():
            level = agent.example_depth(form, depth)
            wanted[level] = max(wanted.get(level, 0), agent.k)
    examples = {}
    for shot_seed, (depth, k) in product(shot_seeds, wanted.items()):
        require_amount(task, [depth], k + 1)
        items = list(islice(problem_stream(task, depth, shot_seed, "examples"), k + 1))
        if len(items) < k:
            raise FactorError(
                f"--k {k} asks for more examples than the {len(items)} problems of depth {depth}. "
                "Use a smaller --k, or a greater --shot-depth."
            )
        examples[f"{shot_seed} {depth}"] = [
            [*item.definitions, task.scoped(item.definitions).show(item.expr)] for item in items
        ]
    return examples
