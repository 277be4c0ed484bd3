"""From a run's options to a plan that is ready to run."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from factor.api.options import RunOptions, as_list, read_models, read_numbers, require_max_cost
from factor.catalog.agents import DEFAULT_AGENTS
from factor.catalog.files import Files
from factor.catalog.tasks import load_task
from factor.errors import FactorError, unknown
from factor.records import Plan
from factor.report.terminal_progress import Progress
from factor.runner import casting, planning
from factor.runner.problems import draw_items
from factor.runner.running import Setup
from factor.store.database import Store, store_path
from factor.tasks.task import Item, Task

DEFAULT_DEPTH = 3
DEFAULT_N = 20
_AGENT_FLAGS = ("k", "shot_depth", "temperature", "max_tokens")


@contextmanager
def prepared(task_name: str, options: RunOptions, *, is_dry: bool = False) -> Iterator[Setup]:
    """Cheap checks come first, and the store is opened last."""
    for name in options.keys() - RunOptions.__annotations__:
        raise unknown("option", name, RunOptions.__annotations__)
    require_max_cost(options.get("max_cost"))
    files = Files()
    bounds = {name: options.get(name) for name in ("min_length", "max_length")}
    task = load_task(task_name, files, **bounds)
    flags = {name: options.get(name) for name in _AGENT_FLAGS}
    specs: list[str] = as_list(options.get("agent") or DEFAULT_AGENTS)
    agents, templates = planning.load_agents(task, specs, files, flags)
    tested = read_models(options)
    models, roles = casting.cast(tested, agents)
    notices: list[str] = []
    seed, shot_seeds = options.get("seed", 0), options.get("shot_seed")
    items, source = _items(task, options, notices)
    problems, counts, baselines = planning.list_problems(task, items)
    plan = Plan(
        task=task.name,
        task_settings=task.settings.model_dump(mode="json"),
        models=(),
        agents=agents,
        counts=counts,
        seed=seed,
        shot_seeds=tuple(read_numbers(seed if shot_seeds is None else shot_seeds, "--shot-seed")),
        repeats=options.get("repeats", 1),
        source=source,
        templates=templates,
        casting=roles,
        baselines=baselines,
        own_files=tuple(files.own),
        notices=tuple(notices),
    )
    plan = planning.with_examples(plan, task)
    path = store_path(options.get("db"))
    with Store(":memory:" if is_dry and not path.exists() else path, create=True) as store:
        setup = Setup(plan, task, problems, store, {}, Progress(options.get("progress", False)))
        for index, (label, model) in enumerate(models.items()):
            backend = casting.make_backend(model, task, store, setup.notify, keep=not is_dry)
            setup.backends[label] = backend
            entry = casting.planned(label, model, backend, tested=index < len(tested))
            setup.plan = replace(setup.plan, models=(*setup.plan.models, entry))
        casting.require_sampling_for_votes(setup.plan, setup.backends)
        yield setup


def _items(
    task: Task, options: RunOptions, notices: list[str]
) -> tuple[Iterable[Item], str | None]:
    given, depth, n = options.get("input"), options.get("depth"), options.get("n")
    depths = None if depth is None else read_numbers(depth, "--depth")
    if given is None:
        n = DEFAULT_N if n is None else n
        return draw_items(task, depths or [DEFAULT_DEPTH], n, options.get("seed", 0), notices), None
    if isinstance(given, str | os.PathLike):
        from factor.api.inputs import read_input

        items = read_input(task, Path(given), options, notices)
        source = Path(given).name
    else:
        items, source = [task.read_problem(text) for text in given], "the given expressions"
    chosen = _chosen(task, items, depths, n, options)
    if not chosen:
        raise FactorError(f"No problem is left of the {len(items):,} in {source}.")
    if len(chosen) < len(items):
        notices.append(
            f"The options choose {len(chosen):,} of {len(items):,} problems in {source}."
        )
    return chosen, source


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
