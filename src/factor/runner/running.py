"""Carries a plan out against live models, and stores what comes of it."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol

from factor.checking.attempts import score
from factor.models.base import Backend
from factor.records import Attempt, Plan, Problem, Run, Score, digest
from factor.runner.budget import Budget
from factor.runner.executor import Executor, Job, all_jobs
from factor.runner.live import LiveChannel, Session
from factor.store import calls, runs
from factor.store.codec import encode
from factor.store.database import Store
from factor.tasks.task import Task

_FLUSH_SECONDS = 1.0
_FLUSH_NODES = 2_000


class Watcher(Protocol):
    """Shows a run to a person."""

    def begin(self, plan: Plan) -> None: ...

    def advance(self, attempt: Attempt) -> None: ...

    def notify(self, notice: str) -> None: ...

    def end(self) -> None: ...


@dataclass
class Setup:
    """A plan that is ready to run."""

    plan: Plan
    task: Task
    problems: Sequence[Problem]
    store: Store
    backends: dict[str, Backend]
    watcher: Watcher
    notices: list[str] = field(default_factory=list)

    def notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)
            self.watcher.notify(notice)

    @asynccontextmanager
    async def closing(self) -> AsyncIterator[None]:
        """Whatever happens, a server that was started is stopped."""
        self.watcher.begin(self.plan)
        try:
            yield
        finally:
            self.watcher.end()
            closing = (each.close() for each in self.backends.values())
            await asyncio.shield(asyncio.gather(*closing, return_exceptions=True))


# Given the scores so far, each model's next jobs. It may add to the setup's plan and problems.
Rounds = Callable[[Sequence[Score]], Iterable[Mapping[str, Iterable[Job]]]]


async def execute(
    setup: Setup,
    kind: str,
    version: str,
    *,
    fresh: bool,
    max_cost: float | None,
    rounds: Rounds | None = None,
) -> tuple[Run, list[Score]]:
    plan, store = setup.plan, setup.store
    began, last_call = time.monotonic(), calls.last_call_id(store)
    fingerprint = _fingerprint(plan, setup.problems)
    since = None
    if fresh:
        since = runs.unfinished_fresh_since(store, fingerprint)
        since = last_call if since is None else since
    run = runs.add_run(
        store, kind, plan, setup.problems, version, fingerprint=fingerprint, fresh_since=since
    )
    session = Session(store, run.id, Budget(max_cost), last_call, since or 0)
    channels = {m.label: LiveChannel(m, setup.backends[m.label], session) for m in plan.models}
    executor = Executor(plan, setup.task, channels, session.budget)
    recorder = _Recorder(session, setup.watcher.advance)

    def close(status: str) -> Run:
        recorder.flush()
        served = {label: _details(store, label, each) for label, each in channels.items()}
        ended = replace(run, status=status, seconds=time.monotonic() - began, served=served)
        ended = replace(ended, traffic=executor.traffic(), notices=tuple(setup.notices))
        runs.finish_run(store, ended)
        return ended

    try:
        async with setup.closing():
            if rounds is None:
                everything = {model: all_jobs(plan, setup.problems) for model in plan.tested}
                await executor.run(everything, recorder.add)
            for jobs in rounds(recorder.scores) if rounds else ():
                run = runs.extend_run(store, run, setup.plan, setup.problems)
                await executor.run(jobs, recorder.add)
    except BaseException as error:
        with suppress(sqlite3.DatabaseError):  # the store may be what failed
            if any(cell.replies for cell in executor.cells.values()):
                close("stopped" if isinstance(error, Exception) else "interrupted")
            else:
                runs.forget_run(store, run.id)
        raise
    for channel in channels.values():
        if channel.reused:
            setup.notify(_reuse_notice(channel))
    if session.budget.is_reached:
        setup.notify(session.budget.why_stopped())
    is_whole = all(each.outcome != "error" for each in recorder.scores)
    return close("done" if is_whole else "incomplete"), recorder.scores


class _Recorder:
    """Replies are committed one by one; attempts, which can be made again from them, in batches."""

    def __init__(self, session: Session, advance: Callable[[Attempt], None]) -> None:
        self.scores: list[Score] = []
        self._session = session
        self._advance = advance
        self._waiting: list[tuple[Attempt, Score]] = []
        self._nodes = 0
        self._due = time.monotonic() + _FLUSH_SECONDS

    def add(self, attempt: Attempt) -> None:
        self.scores.append(score(attempt))
        self._waiting.append((attempt, self.scores[-1]))
        self._nodes += len(attempt.nodes)
        self._advance(attempt)
        if self._nodes >= _FLUSH_NODES or time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        session = self._session
        runs.add_attempts(session.store, session.run, self._waiting, session.unlinked)
        self._waiting, session.unlinked, self._nodes = [], [], 0
        self._due = time.monotonic() + _FLUSH_SECONDS


def _fingerprint(plan: Plan, problems: Sequence[Problem]) -> str:
    """Equal for two runs that ask the same, whatever their concurrency or price."""
    models = [each.identity for each in plan.models]
    return digest(models, encode(replace(plan, models=())), [each.id for each in problems])


def _details(store: Store, label: str, channel: LiveChannel) -> dict[str, str]:
    """The server's version and the like; when all was cached, as they were last seen."""
    memory = calls.StoredMemory(store, channel.text_key(label), keep=True)
    if channel.info is not None:
        memory.set("details", channel.info.details)
    return memory.get("details") or {}


def _reuse_notice(channel: LiveChannel) -> str:
    seconds = time.time() - channel.oldest
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))
    unit, size = next((each for each in units if seconds >= each[1]), units[-1])
    age = max(1, round(seconds / size))
    replies = "1 stored reply" if channel.reused == 1 else f"{channel.reused:,} stored replies"
    return (
        f"Reused {replies} of {channel.label}, up to {age} {unit}{'s' * (age > 1)} old. "
        "--fresh asks anew."
    )
