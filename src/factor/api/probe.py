"""Does the answer depend on the working? Tamper with stored proofs, and let the model go on."""

import json
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from random import Random
from typing import Any

from factor.api.blocking import block_on
from factor.api.options import PathLike, require_max_cost
from factor.catalog.tasks import make_task
from factor.catalog.templates import Templates
from factor.errors import FactorError
from factor.records import Agent, Attempt, Run
from factor.report.terminal_probe import probe_lines
from factor.report.terminal_progress import Progress
from factor.report.terminal_text import plain
from factor.results import probing
from factor.results.probing import Kind, ProbeRow, Tampering, Trial
from factor.runner import casting
from factor.runner.budget import Budget
from factor.runner.executor import Executor, Job
from factor.runner.live import LiveChannel, Session
from factor.runner.running import Setup
from factor.store import calls, runs
from factor.store.database import Store
from factor.tasks.task import Task

_Key = tuple[str, str, Kind]  # model, agent, kind
_BLOCKS = ("question", "prefill")


@dataclass(frozen=True, repr=False)
class Probe:
    """A row for each model, agent and kind of tampering, and every trial behind them."""

    run: str
    rows: list[ProbeRow]
    trials: list[Trial]
    calls_sent: int
    notices: list[str]

    @property
    def complete(self) -> bool:
        return not any(row.errors for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(json.loads(json.dumps(asdict(self))), complete=self.complete)

    def __repr__(self) -> str:
        return plain(probe_lines(self.rows))


def probe(
    run: str = "latest",
    *,
    seed: int = 0,
    max_cost: float | None = None,
    db: PathLike | None = None,
    progress: bool = False,
) -> Probe:
    """Cut each stored proof short, and plant one wrong step in it; the model goes on from both.

    The run's own models and prompts are used. Replies are cached, so a second probe is free.
    """
    require_max_cost(max_cost)
    return block_on(_probe(run, seed, Budget(max_cost), db, progress))


async def _probe(run: str, seed: int, budget: Budget, db: PathLike | None, progress: bool) -> Probe:
    with Store(db) as store:
        record = runs.find_run(store, run)
        task = make_task(record.plan.task, record.plan.task_settings)
        agents = _agents_with_proofs(record, task)
        jobs: dict[str, list[Job]] = {model: [] for model in record.plan.tested}
        tamperings: list[Tampering] = []
        skipped: Counter[_Key] = Counter()
        for attempt in runs.load_attempts(store, record):
            if attempt.agent not in agents or attempt.outcome == "error":
                continue
            for kind, tampering in _tamperings(task, attempt, seed).items():
                skipped[attempt.model, attempt.agent, kind] += tampering is None
                if tampering is not None:
                    # A job's position is its place among the tamperings.
                    asked = (attempt.problem, agents[attempt.agent], attempt.shot_seed)
                    job = Job(len(tamperings), *asked, attempt.repeat, given=tampering.given)
                    jobs[attempt.model].append(job)
                    tamperings.append(tampering)
        plan = replace(record.plan, agents=tuple(agents.values()), notices=())
        setup = Setup(plan, task, (), store, {}, Progress(progress, len(tamperings)))
        attempts, sent = await _go_on(setup, record.id, jobs, budget)

    trials: defaultdict[_Key, list[Trial]] = defaultdict(list)
    flags: defaultdict[_Key, set[str]] = defaultdict(set)
    errors: Counter[_Key] = Counter()
    for attempt in sorted(attempts, key=lambda each: each.position):
        tampering = tamperings[attempt.position]
        key = (attempt.model, attempt.agent, tampering.kind)
        flags[key].update(attempt.flags)
        if attempt.outcome == "error":
            errors[key] += 1
            setup.notify(f"A trial failed: {attempt.reason}")
        else:
            scope = task.scoped(attempt.problem.definitions)
            trials[key].append(probing.trial(scope, tampering, attempt))
    rows = [probing.probe_row(k, trials[k], skipped[k], errors[k], flags[k]) for k in skipped]
    everything = [each for key in skipped for each in trials[key]]
    return Probe(record.id, rows, everything, sent, setup.notices)


def _tamperings(task: Task, attempt: Attempt, seed: int) -> dict[Kind, Tampering | None]:
    scope = task.scoped(attempt.problem.definitions)
    rng = Random(f"probe {seed} {attempt.problem.id} {attempt.shot_seed} {attempt.repeat}")
    return {"plant": probing.plant(scope, attempt, rng), "cut": probing.cut(scope, attempt, rng)}


def _agents_with_proofs(run: Run, task: Task) -> dict[str, Agent]:
    """Under `retries` the checker would make the model follow, so those agents are left out."""
    if run.kind == "score":
        raise FactorError(f"Run {run.id} holds replies from a file: there is no model to go on.")
    agents = {
        agent.name: agent
        for agent in run.plan.agents
        if agent.strategy == "stepwise" or (agent.strategy == "single" and agent.working)
        if not agent.retries and set(agent.roles.values()) <= {"model"}
    }
    if not agents:
        raise FactorError(
            f"Run {run.id} has no proof to probe. Run multistep, stepwise or paper, without "
            "retries, and probe that."
        )
    render = Templates(run.plan.templates, task).render
    for agent in agents.values():
        template = agent.templates["step" if agent.strategy == "stepwise" else "work"]
        variables = {"expression": "", "definitions": (), "rejected": (), "filler": ""}
        shown = (render(template, b, variables | {"steps": ("STEP",)}) for b in _BLOCKS)
        if not any("STEP" in (text or "") for text in shown):
            raise FactorError(
                f"{template} never shows `steps`, so the model would not see the working that it "
                "is to go on from. Add them to its prefill, as in multistep.j2, and run again."
            )
    return agents


async def _go_on(
    setup: Setup, run: str, jobs: dict[str, list[Job]], budget: Budget
) -> tuple[list[Attempt], int]:
    store = setup.store
    session = Session(store, run, budget, calls.last_call_id(store))
    channels = {}
    for each in setup.plan.models:
        if each.tested:
            backend = casting.make_backend(each.model, setup.task, store, setup.notify)
            if backend.identity() != each.identity:
                setup.notify(f"{each.label} may not be the model that it was in run {run}.")
            setup.backends[each.label] = backend
            planned = casting.planned(each.label, each.model, backend, tested=True)
            channels[each.label] = LiveChannel(planned, backend, session)
    executor = Executor(setup.plan, setup.task, channels, budget)
    attempts: list[Attempt] = []

    def done(attempt: Attempt) -> None:
        attempts.append(attempt)
        setup.watcher.advance(attempt)

    async with setup.closing():
        await executor.run(jobs, done)
    return attempts, sum(cell.sent for cell in executor.cells.values())
