"""Chooses which attempts of a run can be tampered with, and builds the probe's jobs from them."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from factor.catalog.strategies import is_runnable
from factor.catalog.templates import Templates
from factor.checking.thinking import thinking_of_calls
from factor.errors import FactorError
from factor.experiments.probe.curves import KEPT
from factor.experiments.probe.history import FaultyProof, histories
from factor.kinds import kind_of
from factor.kinds.tampering import Tampering, TamperingKind
from factor.kinds.tampering.thoughts import Planted, cut_thought
from factor.records import THINKING_SUMMARISED, Agent, Attempt, Run
from factor.runner.jobs import Job
from factor.tasks.task import Task


class Cut(NamedTuple):
    """Thinking that was cut short. `kept` is the share of it that remains in `thought`."""

    kept: float
    thought: str
    answer_in_run: str | None


Change = Tampering | Planted | Cut | FaultyProof


@dataclass
class Work:
    """The jobs that a probe will run, each with the change that was made to its working."""

    jobs: defaultdict[str, list[Job]] = field(default_factory=lambda: defaultdict(list))  # by model
    changes: list[Change] = field(default_factory=list)  # by each job's position
    # Counts attempts with no place for a change, by (model, agent, kind of change, is in thinking).
    skipped: Counter[tuple[str, str, TamperingKind, bool]] = field(default_factory=Counter)
    # Counts attempts whose problem has no partial proof at some error rate, by (model, agent).
    without_history: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add_histories(
        self, task: Task, attempt: Attempt, agent: Agent, seed: int, rates: Sequence[float]
    ) -> None:
        """Add one job per error rate, each continuing a partial proof with planted errors."""
        handed = histories(task, attempt.problem, rates, _random(attempt, seed))
        self.without_history[attempt.model, agent.name] += not handed
        for each in handed:
            self._add(attempt, self._job(attempt, agent)._replace(given=each.history.given), each)

    def add_proof(self, task: Task, attempt: Attempt, agent: Agent, seed: int) -> None:
        """Add two jobs that continue an attempt's proof: with a planted error, and cut short.

        A change that the proof has no place for is counted in `skipped` instead.
        """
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
        """Add jobs that cut an attempt's thinking at several points, and one that plants an error.

        If the thinking has no place for an error, that is counted in `skipped` instead.
        """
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
        """Return a job that asks the attempt's problem again, numbered as the next job to add."""
        return Job(len(self.changes), attempt.problem, agent, attempt.shot_seed, attempt.repeat)

    def _add(self, attempt: Attempt, job: Job, change: Change) -> None:
        """Queue a job for the attempt's model, and record the change that the job tests."""
        self.jobs[attempt.model].append(job)
        self.changes.append(change)


def _random(attempt: Attempt, seed: int) -> Random:
    """Return a random generator that depends only on the seed, problem, example set and repeat."""
    return Random(f"probe {seed} {attempt.problem.id} {attempt.shot_seed} {attempt.repeat}")


def has_a_thought(attempt: Attempt) -> bool:
    """Return whether an attempt has thinking text that an experiment can cut or alter.

    The thinking must have been asked for or allowed, and must be the model's own text, not a
    summary.
    """
    is_own = THINKING_SUMMARISED not in attempt.flags
    return attempt.thinking is not None and attempt.outcome != "reasoned" and is_own


def agents_to_probe(run: Run, task: Task, thinkers: Container[str]) -> dict[str, Agent]:
    """Return the run's agents that can continue from altered reasoning steps or thinking, by name.

    `thinkers` names the agents that have thinking to alter. Agents with `retries` are left out,
    because the checker would force the model to follow the steps. Raise FactorError if the run
    cannot be probed.
    """
    if kind_of(task).prober_class is None:
        raise FactorError(
            f"Run {run.id} is of {task.name}, so where tampered working leads is not known. Probe "
            "a run of a task that has a tree, such as story-arithmetic."
        )
    agents = {
        agent.name: agent
        for agent in run.plan.agents
        if agent.traits.continues and (agent.shows_working or agent.name in thinkers)
        if is_runnable(agent) and not agent.retries and set(agent.roles.values()) <= {"model"}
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
