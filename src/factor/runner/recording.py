"""Runs a session with live models, and stores it as a run."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from factor.records import Attempt, Notice, Plan, Problem, Run, Score, Traffic, add_costs, digest
from factor.results.scores import score
from factor.results.summary import Summary, summarise
from factor.runner.blocking import frozen_gc
from factor.runner.callers.live import LiveCaller, live_callers
from factor.runner.executor import Executor
from factor.runner.jobs import Jobs, planned_jobs
from factor.runner.session import Session
from factor.store import calls, runs
from factor.store.codec import encode_plan
from factor.store.database import Store
from factor.store.liveness import held_live
from factor.text import counted

_FLUSH_SECONDS = 1.0
_FLUSH_NODES = 2_000

# A function that yields each round's jobs, given the list of scores, which grows as the run goes
# on. It may add problems to the plan.
Rounds = Callable[[Sequence[Score]], Iterable[Jobs]]


async def record_run(session: Session, kind: str, rounds: Rounds | None = None) -> Summary:
    """Run an evaluation with real model calls, save it in the database, and return its summary.

    `session` holds the run's plan, problems and models. `kind` names the command, such as
    "frontier". `rounds` supplies the jobs in successive groups; without it, all the plan's jobs run
    as one group.
    """
    session.run, session.is_recorded = runs.new_id(), True
    with held_live(session.store) as lock:
        return await _record(session, kind, rounds, lock)


async def _record(session: Session, kind: str, rounds: Rounds | None, lock: str) -> Summary:
    """Execute the jobs, store the attempts and the run's final status, and return its summary.

    `lock` names the lock that marks the run as live. A run that fails before any reply is deleted.
    """
    store, began = session.store, time.monotonic()
    recorder = _Recorder(session, kind, lock)
    callers = live_callers(session)
    executor = Executor(session, callers)

    def close(status: str) -> Run:
        """Store the remaining attempts, finish the run with this status, and return the run."""
        recorder.flush()
        ended = replace(
            recorder.run,
            status=status,
            seconds=time.monotonic() - began,
            served={label: _details(store, label, each) for label, each in callers.items()},
            traffic=executor.traffic(),
            notices=tuple(session.notices.kept),
        )
        runs.finish_run(store, ended)
        return ended

    jobs = rounds(recorder.scores) if rounds else [planned_jobs(session.plan, session.problems)]
    try:
        with frozen_gc():
            await executor.run(recorder.storing_the_plan(jobs), recorder.add)
    except BaseException as error:
        with suppress(sqlite3.DatabaseError):  # the store may be what failed
            if any(each.distinct for each in executor.traffic()):
                close("stopped" if isinstance(error, Exception) else "interrupted")
            else:  # with no reply, it must not become `latest`
                runs.delete_run(store, session.run)
        raise
    for caller in callers.values():
        if caller.reused:
            session.notices.add(_reuse_notice(caller))
    if lost := [each for each in executor.traffic() if each.depth is None and each.lost]:
        session.notices.add(_lost_notice(lost))
    if session.budget.is_reached:
        session.notices.add(session.budget.why_stopped())
    is_whole = all(each.outcome != "error" for each in recorder.scores)
    run = close("done" if is_whole else "incomplete")
    return summarise(run, session.task, session.problems, recorder.scores)


class _Recorder:
    """Creates a run in the store, and writes its attempts in batches.

    Replies are committed one by one elsewhere, so a lost attempt can be rebuilt from them.
    """

    def __init__(self, session: Session, kind: str, lock: str) -> None:
        store, plan, problems = session.store, session.plan, session.problems
        fingerprint = _fingerprint(plan, problems)
        if session.fresh_since is not None and session.may_resume:
            session.fresh_since = _resumed_since(store, fingerprint, session.fresh_since)
        self.run = runs.add_run(
            store, session.run, kind, plan, problems, fingerprint, session.fresh_since, lock
        )
        self.scores: list[Score] = []
        self._session = session
        self._waiting: list[tuple[Attempt, Score]] = []
        self._nodes = 0
        self._templates = len(plan.templates)
        self._due = time.monotonic() + _FLUSH_SECONDS

    def storing_the_plan(self, rounds: Iterable[Jobs]) -> Iterator[Jobs]:
        """Yield each group of jobs, after saving any change to the run's plan and problems.

        They change in a run that chooses its next problems from the results so far.
        """
        session = self._session
        for jobs in rounds:
            if session.plan is not self.run.plan:
                self.run = runs.extend_run(session.store, self.run, session.plan, session.problems)
            yield jobs

    def add(self, attempt: Attempt) -> None:
        """Score and buffer an attempt, and flush if the buffer is large or a second old."""
        self.scores.append(score(attempt))
        self._waiting.append((attempt, self.scores[-1]))
        self._nodes += len(attempt.nodes)
        if self._nodes >= _FLUSH_NODES or time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        """Write the buffered attempts to the database, and empty the buffer.

        The run's settings are saved again too, if a new prompt template has been used.
        """
        session = self._session
        if len(session.plan.templates) > self._templates:  # a strategy has named another
            self._templates = len(session.plan.templates)
            self.run = runs.extend_run(session.store, self.run, session.plan, session.problems)
        runs.add_attempts(session.store, session.run, self._waiting)
        self._waiting, self._nodes = [], 0
        self._due = time.monotonic() + _FLUSH_SECONDS


def _fingerprint(plan: Plan, problems: Sequence[Problem]) -> str:
    """Return a hash that is equal for two runs that send the same requests.

    It ignores concurrency, prices, the run's name and descriptions.
    """
    agents = tuple(replace(each, description="") for each in plan.agents)
    task = {key: each for key, each in plan.task_settings.items() if each is not None}
    task["description"] = ""
    plan_alone = replace(plan, models=(), notices=(), name=None)
    asked = encode_plan(replace(plan_alone, task_settings=task, agents=agents))
    return digest([each.identity for each in plan.models], asked, [each.id for each in problems])


def _resumed_since(store: Store, fingerprint: str, last_call: int) -> int:
    """Return the id of the newest cached call that a `--fresh` (cache-bypassing) run must ignore.

    This is normally `last_call`, the newest of all. If the last run with the same settings
    (`fingerprint`) was an unfinished `--fresh` run, its cut-off is returned instead, so that the
    replies it already got are reused.
    """
    for run, stored, since in runs.latest_of_each_plan(store, fingerprint):
        if stored != fingerprint:  # another release may have worked it out in another way
            stored = _fingerprint(run.plan, runs.load_problems(store, run.id))
        if stored == fingerprint:
            return last_call if run.status == "done" or since is None else since
    return last_call


def _details(store: Store, label: str, caller: LiveCaller) -> dict[str, str]:
    """Return the details of a model's server, such as its version, and remember them.

    If the back end was never opened, since every call was cached, return those last seen.
    """
    memory = calls.StoredMemory(store, caller.text_key(label), keep=True)
    if caller.info is not None:
        memory.set("details", caller.info.details)
    return memory.get("details") or {}


def _lost_notice(traffic: Sequence[Traffic]) -> Notice:
    """Return a notice of how many failed requests may have been billed, and for how much."""
    requests = counted(sum(each.lost for each in traffic), "request")
    worst = add_costs(each.lost_cost for each in traffic)
    price = f", for up to ${worst:,.4f}" if worst else ""
    return Notice(f"{requests} failed after being sent, and may have been billed{price}.")


def _reuse_notice(caller: LiveCaller) -> Notice:
    """Return a notice of how many cached replies a model reused, and the age of the oldest."""
    seconds = time.time() - caller.oldest
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))
    unit, size = next((each for each in units if seconds >= each[1]), units[-1])
    age = counted(max(1, round(seconds / size)), unit)
    replies = counted(caller.reused, "stored reply", "stored replies")
    return Notice(f"Reused {replies} of {caller.label}, up to {age} old. --fresh asks again.")
