"""Finds and loads a run by name: from the store, from a bundle file, or from those built in."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unicodedata import normalize

from factor.catalog.agents import require_in_range
from factor.catalog.files import BUNDLED
from factor.catalog.tasks import make_task
from factor.errors import FactorError, unknown
from factor.options.declared import MOST_ATTEMPTS, RUN_NAME, PathLike
from factor.records import CHECKER_VERSION, Notice, Run, Score
from factor.results.scores import has_every_metric, score
from factor.store import runs
from factor.store.bundle import SUFFIX, is_bundle, open_bundle, open_store, run_id
from factor.store.database import Store, store_path
from factor.tasks.task import Task


def recorded_runs() -> dict[str, Path]:
    """Return the paths of the recorded runs that ship with factor, by name."""
    in_wheel, in_clone = BUNDLED / "recorded", BUNDLED.parents[2] / "runs" / "recorded"
    folder = in_wheel if in_wheel.is_dir() else in_clone
    return {path.stem: path for path in sorted(folder.glob(f"*{SUFFIX}"))}


@contextmanager
def opened(name: PathLike, db: PathLike | None) -> Iterator[tuple[Store, Run]]:
    """Open the saved run that `name` refers to, and yield (its database, the run).

    `name` is a run's id or name, a word such as "latest", the path of an exported run file, or the
    name of a run that ships with factor.
    """
    name = os.fspath(name)
    if not is_bundle(Path(name)):
        name = _id_if_named(normalize("NFC", name), db) or name
    bundle = _bundle_named(name)
    with ExitStack() as stack:
        try:
            store = stack.enter_context(
                open_bundle(bundle) if bundle else open_store(store_path(db))
            )
            run = runs.find_run(store, "latest" if bundle else name)
        except FactorError:
            # What is printed about a recorded run names it by its id.
            bundle = next((p for p in recorded_runs().values() if run_id(p) == name), None)
            if bundle is None:
                raise
            store = stack.enter_context(open_bundle(bundle))
            run = runs.find_run(store, name)
        _require_possible(store, run)
        yield store, run


def _id_if_named(name: str, db: PathLike | None) -> str | None:
    """Return the id of the run to which the user gave this name, or None if there is none.

    The user's name takes priority over that of a built-in recorded run.
    """
    if name in runs.RELATIVE_NAMES or not RUN_NAME.fullmatch(name):
        return None
    with suppress(FactorError), open_store(store_path(db)) as store:
        return runs.id_of_name(store, name)
    return None


def _require_possible(store: Store, run: Run) -> None:
    """Raise FactorError if a saved run's settings contradict its data, or exceed the usual limits.

    For example, the number of problems must match. A saved run may come from anyone, so it is held
    to the same limits as a new one.
    """
    plan = run.plan
    for agent in plan.agents:
        require_in_range(agent)
    problems, told = runs.count_problems(store, run.id), sum(plan.counts.values())
    is_possible = (
        told * len(plan.tellings) == problems
        and sum(plan.problems_by_seed.values() or [told]) == told
        and all(agent.telling in plan.tellings for agent in plan.agents)
        and 0 < plan.tries * max(1, problems) <= MOST_ATTEMPTS
        and all(each for examples in plan.examples.values() for each in examples)
    )
    if not is_possible:
        raise FactorError(f"Cannot read {store.path}: the settings of run {run.id} are damaged.")


def load_scores(store: Store, run: Run) -> list[Score]:
    """Return a run's scores, recomputing them from its attempts if any metric is missing."""
    scores = runs.load_scores(store, run.id)
    if all(map(has_every_metric, scores)):
        return scores
    return [score(each) for each in runs.load_attempts(store, run)]


def older_checker(run: Run, scores: Iterable[Score]) -> list[Notice]:
    """Return a list of one warning if older grading code produced any score, or else []."""
    if all(each.checker >= CHECKER_VERSION for each in scores):
        return []
    text = (
        f"Run {run.id} was judged by an earlier checker, so its verdicts may differ from today's. "
        "`factor replay` shows which."
    )
    return [Notice(text, "checker changed")]


def task_if_known(run: Run) -> Task | None:
    """Return the run's task, or None if it cannot be built, as when its plugin is missing."""
    with suppress(FactorError):
        return make_task(run.plan.task, run.plan.task_settings)
    return None


def _bundle_named(name: str) -> Path | None:
    """Return the path of the exported run file that `name` refers to, or None for a database run.

    `name` may be a path, or the name of a run that ships with factor. Run ids are hexadecimal, so
    other names are not mistaken for them. An unknown name that is not a path raises FactorError.
    """
    path, recorded = Path(name), recorded_runs()
    if name in runs.RELATIVE_NAMES:
        return None
    if not name.lower().strip("0123456789abcdef"):
        return path if is_bundle(path) else None
    if os.path.isfile(path):  # noqa: PTH113 (a name that is too long is no error here)
        return path
    if path.parent.as_posix() in (".", "runs/recorded") and path.suffix in ("", SUFFIX):
        if path.stem in recorded:
            return recorded[path.stem]
        if recorded and not path.suffix:
            error = unknown("run", name, [*runs.RELATIVE_NAMES, *recorded])
            raise FactorError(
                f"{error} Or give an id or a name from `factor list`, or a bundle's path."
            )
    return path if path.suffix or len(path.parts) > 1 else None
