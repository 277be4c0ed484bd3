"""Runs that are in a store."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from factor.api.blocking import block_on
from factor.api.bundle import opened
from factor.api.options import PathLike
from factor.api.result import Result
from factor.catalog.tasks import make_task
from factor.errors import FactorError
from factor.records import CHECKER_VERSION, Run, Score
from factor.results.summary import summarise
from factor.runner.replaying import replay_run
from factor.store import runs
from factor.store.database import Store, store_path
from factor.tasks.task import Task


def list_runs(*, db: PathLike | None = None) -> list[Run]:
    """Newest first."""
    if not store_path(db).exists():
        return []
    with Store(db) as store:
        return runs.list_runs(store)


def load(run: PathLike = "latest", *, db: PathLike | None = None) -> Result:
    """A run as it was stored.

    `run` is an id, a unique prefix of one, "latest", a bundle's path, or a recorded run's name.
    """
    with opened(run, db) as (store, record):
        problems, scores = runs.load_problems(store, record.id), runs.load_scores(store, record.id)
        record = replace(record, notices=(*record.notices, *older_checker(record, scores)))
        return Result.of(summarise(record, task_if_known(record), problems, scores), store)


def replay(run: PathLike = "latest", *, db: PathLike | None = None) -> Result:
    """Drive a run's agents again from its stored replies, with no model and no network.

    The result's `missing` names the calls that are not stored, and its `changed` the verdicts
    that differ from the stored ones. Nothing is written.
    """
    return block_on(_replay(run, db))


def older_checker(run: Run, scores: Iterable[Score]) -> list[str]:
    """A notice, if the stored verdicts are not those that the replies would get today."""
    if all(each.checker >= CHECKER_VERSION for each in scores):
        return []
    return [
        f"Run {run.id} was judged by an earlier checker, so its verdicts may differ from today's. "
        "`factor replay` shows which."
    ]


def task_if_known(run: Run) -> Task | None:
    """None if the task is a plugin's, and that is not installed here."""
    with suppress(FactorError):
        return make_task(run.plan.task, run.plan.task_settings)
    return None


async def _replay(run: PathLike, db: PathLike | None) -> Result:
    with opened(run, db) as (store, record):
        task = make_task(record.plan.task, record.plan.task_settings)
        problems = runs.load_problems(store, record.id)
        replayed = await replay_run(store, record, task, problems)
        result = Result.of(summarise(replayed.run, task, problems, replayed.scores), store)
    return replace(result, missing=replayed.missing, changed=replayed.changed)
