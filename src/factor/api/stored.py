"""Lists, loads and deletes the runs in a store."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from unicodedata import normalize

from factor.errors import FactorError
from factor.options.declared import PathLike
from factor.records import Run
from factor.report.facts import run_title
from factor.report.result import Result, RunName, located
from factor.results.summary import summarise
from factor.runner.stored import load_scores, older_checker, opened, task_if_known
from factor.store import liveness, runs
from factor.store.bundle import is_bundle
from factor.store.database import Store, store_path


def list_runs(
    *,
    task: str | None = None,
    model: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    db: PathLike | None = None,
) -> list[Run]:
    """Return the stored runs that match the filters, newest first.

    `model` matches any part of a model's name. `since` and `until` are inclusive days, in local
    time.
    """
    is_wanted = run_filter(task, model, since, until)
    if not store_path(db).exists():
        return []
    with Store(db) as store:
        return list(filter(is_wanted, runs.list_runs(store)))


def run_filter(
    task: str | None, model: str | None, since: str | date | None, until: str | date | None
) -> Callable[[Run], bool]:
    """Return a predicate that tells whether a run matches these filters of `list_runs`."""
    first, last = _day(since or date.min, "--since"), _day(until or date.max, "--until")

    def is_wanted(run: Run) -> bool:
        """Return whether a run matches the task, model and date filters."""
        names = (f"{each.label} {each.model.spec}".lower() for each in run.plan.models)
        return (
            task in (None, run.plan.task)
            and (model is None or any(model.lower() in each for each in names))
            and first <= date.fromtimestamp(run.started) <= last
        )

    return is_wanted


def _day(given: str | date, flag: str) -> date:
    """Parse an ISO date or a date object as a day. `flag` names the option in the error message."""
    try:
        return date.fromisoformat(given if isinstance(given, str) else given.isoformat()[:10])
    except (AttributeError, ValueError):
        raise FactorError(f"Cannot read {flag} {given!r}. Write a day as 2026-03-31.") from None


def delete(run: RunName, *, replies: bool = False, db: PathLike | None = None) -> int:
    """Remove a run from the store, and return the number of cached replies deleted with it.

    `run` is a name, a whole id, "latest" or "previous". A run that is still running is refused. By
    default its replies stay in the cache, so repeating it costs nothing. With `replies`, the
    replies that no other run used are deleted too.
    """
    name, db = located(run, db)
    record = deletable(name, db)
    with Store(db, create=True) as store:
        liveness.remove_lock(store, record.id)
        gone = runs.delete_run(store, record.id, replies=replies)
        if not liveness.is_any_live(store):  # a live run would have to wait for the VACUUM
            with suppress(sqlite3.OperationalError):  # busy, or short of space: pages get reused
                store.sql.execute("VACUUM")
        return gone


def deletable(name: PathLike, db: PathLike | None) -> Run:
    """Return the record of the named run, or raise FactorError if it may not be deleted.

    An exported run file (a bundle), a run that is still running, and a shortened id are refused. A
    damaged run, which nothing else can open, is found by its whole id.
    """
    name = normalize("NFC", os.fspath(name))
    damaged = (e for e in list_runs(db=db) if e.status == "damaged" and e.id == name)
    if (record := next(damaged, None)) is None:
        with opened(name, db) as (found, record):
            if is_bundle(found.path):
                raise FactorError(f"{name} is a bundle, and in no store, so it was left as it is.")
    # Prefixes are refused: the name of a deleted run could be a prefix of another run's id.
    if name not in (record.plan.name, *runs.RELATIVE_NAMES) and len(name) < runs.ID_LENGTH:
        raise FactorError(
            f"No run is named {name!r}. `delete` takes a name, or all {runs.ID_LENGTH} characters "
            "of an id. `factor list` shows both."
        )
    with Store(db) as store:
        if liveness.is_live(store, record.id):
            raise FactorError(
                f"Run {run_title(record)} is still running. Stop it or let it end, and then "
                "delete it."
            )
    return record


def load(run: PathLike = "latest", *, db: PathLike | None = None) -> Result:
    """Load a stored run, and return its results with the verdicts that were stored.

    `run` is the run's name, its id or a unique prefix of the id, "latest", "previous", the path of
    an exported run file (a bundle), or a name from `factor list recorded`.
    """
    with opened(run, db) as (store, record):
        problems, scores = runs.load_problems(store, record.id), load_scores(store, record)
        record = replace(record, notices=(*record.notices, *older_checker(record, scores)))
        return Result.of(summarise(record, task_if_known(record), problems, scores), store)
