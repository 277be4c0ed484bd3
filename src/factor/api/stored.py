"""Runs that are in a store."""

from dataclasses import replace

from factor.records import Run
from factor.report.result import Result
from factor.report.terminal.progress import Progress
from factor.results.summary import summarise
from factor.runner.blocking import block_on
from factor.runner.options import PathLike
from factor.runner.replay import replay_run
from factor.runner.setup import stored_session
from factor.runner.stored import load_scores, older_checker, opened, task_if_known
from factor.store import runs
from factor.store.database import Store, store_path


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
        problems, scores = runs.load_problems(store, record.id), load_scores(store, record)
        record = replace(record, notices=(*record.notices, *older_checker(record, scores)))
        return Result.of(summarise(record, task_if_known(record), problems, scores), store)


def replay(run: PathLike = "latest", *, db: PathLike | None = None) -> Result:
    """Drive a run's agents again from its stored replies, with no model and no network.

    The result's `missing` names the calls that are not stored, and its `changed` the verdicts
    that differ from the stored ones. Nothing is written.
    """
    return block_on(_replay(run, db))


async def _replay(run: PathLike, db: PathLike | None) -> Result:
    with stored_session(run, db, Progress(False)) as (record, session):
        replayed = await replay_run(record, session)
    result = Result.of(replayed.summary, session.store)
    return replace(result, missing=replayed.missing, changed=replayed.changed)
