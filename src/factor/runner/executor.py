"""Runs a session's jobs concurrently."""

import asyncio
from collections.abc import Callable, Iterable, Mapping

from factor.records import Attempt, Traffic
from factor.runner.attempt_maker import AttemptMaker
from factor.runner.backends import close_backends
from factor.runner.callers.base import Caller
from factor.runner.jobs import Job, Jobs
from factor.runner.session import Session
from factor.runner.tallies import traffic_of

_MOST_OPERATIONS = 40_000  # in the call trees under way: each takes a few kilobytes
_GRACE_SECONDS = 3.0  # for calls in flight to be stored, once a fault has stopped the run

Done = Callable[[Attempt], None]


class Executor:
    """Runs jobs through the given callers. Live runs, dry runs and replays differ only in those."""

    def __init__(self, session: Session, callers: Mapping[str, Caller]) -> None:
        self._session = session
        self._budget = session.budget
        self._callers = callers
        self._maker = AttemptMaker(
            session.plan, session.task, callers, session.files, session.templates
        )

    async def run(self, rounds: Iterable[Jobs], done: Done) -> None:
        """Run the rounds of jobs one after another, and pass every judged attempt to `done`."""
        watcher = self._session.watcher
        watcher.begin(self._session.plan)
        try:
            for jobs in rounds:
                await self._run_round(jobs, done)
        finally:  # whatever happens, a server that was started is stopped
            watcher.end()
            if not self._session.shares_backends:
                await close_backends(self._session.backends.values())

    def traffic(self) -> tuple[Traffic, ...]:
        """Return the call counts and costs so far, for each model, agent and depth."""
        return traffic_of(self._session.plan, self._maker.tallies.values())

    async def _run_round(self, jobs: Jobs, done: Done) -> None:
        """Run all models' jobs concurrently, and raise any fatal error after a grace period."""
        work = asyncio.gather(*(self._drive(model, each, done) for model, each in jobs.items()))
        faulted = asyncio.ensure_future(self._budget.faulted.wait())
        try:
            await asyncio.wait((work, faulted), return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait((work,), timeout=_GRACE_SECONDS)
        finally:
            work.cancel()
            faulted.cancel()
            ended, _ = await asyncio.gather(work, faulted, return_exceptions=True)
        if fault := self._budget.fault or (ended if isinstance(ended, Exception) else None):
            raise fault

    async def _drive(self, model: str, jobs: Iterable[Job], done: Done) -> None:
        """Run one model's jobs, limiting the concurrent attempts and the memory that they hold."""
        window = self._callers[model].window if model in self._callers else Caller.window
        most_weight = max(_MOST_OPERATIONS, 16 * window)
        running = weight = 0
        one_ended = asyncio.Event()

        async def do(job: Job, size: int) -> None:
            """Make and report one attempt, then free its share `size` of the memory limit."""
            nonlocal running, weight
            try:
                attempt = await self._maker.attempt(model, job)
                await asyncio.sleep(0)  # attempts that end together are handed on together: quicker
                done(attempt)
                self._session.watcher.advance(attempt)
            except Exception as error:
                self._budget.fail(error)
            finally:
                running, weight = running - 1, weight - size
                one_ended.set()

        async with asyncio.TaskGroup() as group:
            for job in jobs:
                size = _operations_held(job)
                while running >= window or (running and weight + size > most_weight):
                    one_ended.clear()
                    await one_ended.wait()
                if self._budget.fault is not None:
                    break
                running, weight = running + 1, weight + size
                group.create_task(do(job, size))


def _operations_held(job: Job) -> int:
    """Estimate a job's memory use, as the number of operations in its problem's expression.

    Only an agent that splits a problem, or solves it one step per call, keeps a record for each
    operation. For other agents the result is 0.
    """
    roles = job.agent.traits.roles
    return len(job.problem.expression) // 3 if "split" in roles or "step" in roles else 0
