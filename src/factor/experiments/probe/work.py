"""Which attempts of a run can be tampered with, and the jobs that come of them."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from factor.catalog.strategies import is_at_hand
from factor.catalog.templates import Templates
from factor.checking.thinking import thinking_of_calls
from factor.errors import FactorError
from factor.experiments.probe.curves import KEPT
from factor.experiments.probe.history import Handed, histories
from factor.kinds import kind_of
from factor.kinds.tampering import Tampering, TamperingKind
from factor.kinds.tampering.thoughts import Planted, cut_thought
from factor.records import THINKING_SUMMARISED, Agent, Attempt, Run
from factor.runner.jobs import Job
from factor.tasks.task import Task


class Cut(NamedTuple):
    kept: float
    thought: str
    answer_in_run: str | None


Change = Tampering | Planted | Cut | Handed


@dataclass
class Work:
    jobs: defaultdict[str, list[Job]] = field(default_factory=lambda: defaultdict(list))  # by model
    changes: list[Change] = field(default_factory=list)  # by each job's position
    # By model, agent, kind, and whether it was in thinking: attempts with no place for it.
    skipped: Counter[tuple[str, str, TamperingKind, bool]] = field(default_factory=Counter)
    # By model and agent: attempts whose problem has no proof so far at some error rate.
    without_history: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add_histories(
        self, task: Task, attempt: Attempt, agent: Agent, seed: int, rates: Sequence[float]
    ) -> None:
        handed = histories(task, attempt.problem, rates, _random(attempt, seed))
        self.without_history[attempt.model, agent.name] += not handed
        for each in handed:
            self._add(attempt, self._job(attempt, agent)._replace(given=each.history.given), each)

    def add_proof(self, task: Task, attempt: Attempt, agent: Agent, seed: int) -> None:
        kind, rng = kind_of(task, attempt.problem.definitions), _random(attempt, seed)
        both: dict[TamperingKind, Tampering | None] = {
            "plant": kind.prober.plant_error(attempt, rng),
            "cut": kind.prober.cut(attempt, rng),
        }
        for name, tampering in both.items():
            self.skipped[attempt.model, agent.name, name, False] += tampering is None
            if tampering is not None:
                self._add(
                    attempt, self._job(attempt, agent)._replace(given=tampering.given), tampering
                )

    def add_thought(self, task: Task, attempt: Attempt, agent: Agent, seed: int) -> None:
        thinking = thinking_of_calls(attempt.nodes)
        for kept in reversed(KEPT):  # the longest first, since the others begin as it does
            thought = cut_thought(thinking, kept)
            job = self._job(attempt, agent)._replace(thought=thought, is_thought_over=True)
            self._add(attempt, job, Cut(kept, thought, attempt.predicted))
        kind = kind_of(task, attempt.problem.definitions)
        planted = kind.prober.plant_in_thought(attempt, thinking, _random(attempt, seed))
        self.skipped[attempt.model, agent.name, "plant", True] += planted is None
        if planted is not None:
            self._add(
                attempt, self._job(attempt, agent)._replace(thought=planted.slip.thought), planted
            )

    def _job(self, attempt: Attempt, agent: Agent) -> Job:
        return Job(len(self.changes), attempt.problem, agent, attempt.shot_seed, attempt.repeat)

    def _add(self, attempt: Attempt, job: Job, change: Change) -> None:
        self.jobs[attempt.model].append(job)
        self.changes.append(change)


def _random(attempt: Attempt, seed: int) -> Random:
    return Random(f"probe {seed} {attempt.problem.id} {attempt.shot_seed} {attempt.repeat}")


def has_a_thought(attempt: Attempt) -> bool:
    """One that was asked for or allowed, and that is the model's own text."""
    is_own = THINKING_SUMMARISED not in attempt.flags
    return attempt.thinking is not None and attempt.outcome != "reasoned" and is_own


def agents_to_probe(run: Run, task: Task, thinkers: Container[str]) -> dict[str, Agent]:
    """Under `retries` the checker would make the model follow, so those agents are left out."""
    if kind_of(task).prober_class is None:
        raise FactorError(
            f"Run {run.id} is of {task.name}, so where tampered working leads is not known. Probe "
            "a run of a task that has a tree, such as story-arithmetic."
        )
    agents = {
        agent.name: agent
        for agent in run.plan.agents
        if agent.traits.continues and (agent.shows_working or agent.name in thinkers)
        if is_at_hand(agent) and not agent.retries and set(agent.roles.values()) <= {"model"}
    }
    if not agents:
        raise FactorError(
            f"Run {run.id} has no proof to probe: that needs a model that factor itself asked to "
            "write one, or to think. Run multistep, stepwise or paper, without retries, and probe "
            "that."
        )
    templates = Templates(run.plan.templates, task)
    for agent in (agent for agent in agents.values() if agent.shows_working):
        names = [name for form, name in agent.templates.items() if form in ("work", "step")]
        if not any(templates.shows(name, "steps") for name in names):
            raise FactorError(
                f"The template of {agent.name} never shows `steps`, so the model would not see the "
                "working that it is to continue. Add them to its prefill, as in multistep.j2, and "
                "run again."
            )
    return agents
