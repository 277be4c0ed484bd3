"""The problems of a run: generated, or the user's own."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from factor.errors import FactorError
from factor.records import Notice
from factor.runner.options import DEFAULT_DEPTH, DEFAULT_N, RunOptions, read_numbers
from factor.runner.planning import RunSettings
from factor.runner.problems import ProblemSet, draw_items
from factor.tasks.task import Item, Task


def problems_of_run(settings: RunSettings, options: RunOptions) -> ProblemSet:
    task, given, depth, n = (
        settings.task,
        options.get("input"),
        options.get("depth"),
        options.get("n"),
    )
    depths = None if depth is None else read_numbers(depth, "--depth")
    if given is None:
        problems = ProblemSet(task)
        depths, n = depths or [DEFAULT_DEPTH], DEFAULT_N if n is None else n
        problems.add(draw_items(task, depths, n, settings.seed, problems.notices.append))
        return problems
    if isinstance(given, str | os.PathLike):
        from factor.api.files import read_input

        problems = ProblemSet(task, Path(given).name)
        items, problems.notices = read_input(task, Path(given), options)
    else:
        problems = ProblemSet(task, "the given expressions")
        items = [task.read_problem(text) for text in given]
    chosen = _chosen(task, items, depths, n, options)
    if not chosen:
        raise FactorError(f"No problem is left of the {len(items):,} in {problems.source}.")
    if len(chosen) < len(items):
        text = (
            f"The options choose {len(chosen):,} of {len(items):,} problems in {problems.source}."
        )
        problems.notices.append(Notice(text))
    problems.add(chosen)
    return problems


def _chosen(
    task: Task, items: Sequence[Item], depths: list[int] | None, n: int | None, options: RunOptions
) -> list[Item]:
    """Of the user's problems: those of the given depths and lengths, and the first n of each."""
    seen: Counter[int] = Counter()
    least, most = options.get("min_length") or 0, options.get("max_length") or float("inf")
    chosen = []
    for item in items:
        scope = task.scoped(item.definitions)
        depth = scope.depth(item.expr)
        if (depths is None or depth in depths) and least <= len(scope.show(item.expr)) <= most:
            seen[depth] += 1
            if n is None or seen[depth] <= n:
                chosen.append(item)
    return chosen
