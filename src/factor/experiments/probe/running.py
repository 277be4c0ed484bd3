"""`factor.probe`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from factor.catalog.strategies import is_at_hand
from factor.catalog.templates import Templates
from factor.checking.kinds import kind_of
from factor.checking.tampering import Tampering, TamperingKind
from factor.errors import FactorError
from factor.experiments.probe.text import probe_lines
from factor.experiments.probe.trials import ProbeRow, Trial, probe_row, tamperings, trial
from factor.records import Agent, Attempt, Notice, Run
from factor.records.copies import as_json
from factor.report.result import RunName, located
from factor.report.terminal.lines import Line, Printable
from factor.report.terminal.progress import Progress
from factor.runner.blocking import block_on
from factor.runner.callers.live import live_callers
from factor.runner.executor import Executor
from factor.runner.jobs import Job
from factor.runner.options import AgentOptions, PathLike
from factor.runner.session import Session
from factor.runner.setup import continued_session, stored_session
from factor.store.runs import load_attempts
from factor.tasks.task import Task

_Key = tuple[str, str, TamperingKind]  # model, agent, kind


@dataclass(frozen=True, repr=False)
class Probe(Printable):
    """A row for each model, agent and kind of tampering, and every trial behind them."""

    run: str
    rows: list[ProbeRow]
    trials: list[Trial]
    calls_sent: int
    notices: list[Notice]

    @property
    def complete(self) -> bool:
        return not any(row.errors for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return as_json(asdict(self) | {"complete": self.complete})

    def _summary(self) -> str:
        return f"{len(self.trials):,} trials on run {self.run}"

    def _lines(self) -> list[Line]:
        return probe_lines(self.rows)


@dataclass
class _Work:
    jobs: defaultdict[str, list[Job]] = field(default_factory=lambda: defaultdict(list))  # by model
    tamperings: list[Tampering] = field(default_factory=list)  # by the position of each job
    skipped: Counter[_Key] = field(default_factory=Counter)


def probe(
    run: RunName = "latest",
    *,
    seed: int = 0,
    max_cost: float | None = None,
    db: PathLike | None = None,
    progress: bool = False,
) -> Probe:
    """Cut each stored proof short, and plant one wrong step in it; the model goes on from both.

    The run's own models and prompts are used. Replies are cached, so a second probe is free.
    """
    name, db = located(run, db)
    return block_on(_probe(name, seed, {"max_cost": max_cost, "db": db}, Progress(progress)))


async def _probe(name: PathLike, seed: int, options: AgentOptions, progress: Progress) -> Probe:
    with stored_session(name, options["db"], progress) as (run, stored):
        agents = _agents_with_proofs(run, stored.task)
        work = _tampered(stored.task, load_attempts(stored.store, run), agents, seed)
    progress.total = len(work.tamperings)
    attempts: list[Attempt] = []
    with continued_session(stored, list(agents.values()), options) as session:
        executor = Executor(session, live_callers(session))
        await executor.run([work.jobs], attempts.append)
    rows, trials = _results(session, work, attempts)
    sent = sum(each.sent for each in executor.traffic() if each.depth is None)
    return Probe(run.id, rows, trials, sent, session.notices.kept)


def _agents_with_proofs(run: Run, task: Task) -> dict[str, Agent]:
    """Under `retries` the checker would make the model follow, so those agents are left out."""
    kind_of(task).require_solutions(
        f"Run {run.id} is of questions, so where tampered working leads is not known. Probe a "
        "run of a task that has a tree, such as story-arithmetic."
    )
    agents = {
        agent.name: agent
        for agent in run.plan.agents
        if agent.traits.continues and agent.shows_working and is_at_hand(agent)
        if not agent.retries and set(agent.roles.values()) <= {"model"}
    }
    if not agents:
        raise FactorError(
            f"Run {run.id} has no proof to probe: that needs a model that factor itself asked to "
            "write one. Run multistep, stepwise or paper, without retries, and probe that."
        )
    templates = Templates(run.plan.templates, task)
    for agent in agents.values():
        names = [name for form, name in agent.templates.items() if form in ("work", "step")]
        if not any(templates.shows(name, "steps") for name in names):
            raise FactorError(
                f"The template of {agent.name} never shows `steps`, so the model would not see the "
                "working that it is to continue. Add them to its prefill, as in multistep.j2, and "
                "run again."
            )
    return agents


def _tampered(
    task: Task, attempts: Iterable[Attempt], agents: dict[str, Agent], seed: int
) -> _Work:
    work = _Work()
    for each in attempts:
        if each.agent not in agents or each.outcome == "error":
            continue
        for kind, tampering in tamperings(task, each, seed).items():
            work.skipped[each.model, each.agent, kind] += tampering is None
            if tampering is not None:
                asked = (each.problem, agents[each.agent], each.shot_seed, each.repeat)
                job = Job(len(work.tamperings), *asked, given=tampering.given)
                work.jobs[each.model].append(job)
                work.tamperings.append(tampering)
    return work


def _results(
    session: Session, work: _Work, attempts: Sequence[Attempt]
) -> tuple[list[ProbeRow], list[Trial]]:
    trials: defaultdict[_Key, list[Trial]] = defaultdict(list)
    flags: defaultdict[_Key, set[str]] = defaultdict(set)
    errors: Counter[_Key] = Counter()
    for attempt in sorted(attempts, key=lambda each: each.position):
        tampering = work.tamperings[attempt.position]
        key = (attempt.model, attempt.agent, tampering.kind)
        flags[key].update(attempt.flags)
        if attempt.outcome == "error":
            errors[key] += 1
            session.notices.add(f"A trial failed: {attempt.reason}")
        else:
            scope = session.task.scoped(attempt.problem.definitions)
            trials[key].append(trial(scope, tampering, attempt))
    shown = {each.name for each in session.plan.agents if each.k}
    rows = [
        probe_row(key, trials[key], n, errors[key], flags[key], shows_examples=key[1] in shown)
        for key, n in work.skipped.items()
    ]
    return rows, [each for key in work.skipped for each in trials[key]]
