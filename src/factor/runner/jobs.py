"""Lists the jobs of a run. A job is one attempt that is still to be made."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from factor.records import Agent, Attempt, Plan, Problem


class Job(NamedTuple):
    """One attempt to make: a problem, an agent, a few-shot seed and a repeat number."""

    position: int
    problem: Problem
    agent: Agent
    shot_seed: int
    repeat: int = 0
    duplicate: int = 0  # how often the same problem came earlier in the user's file
    given: tuple[str, ...] = ()  # steps of working that the model is to continue
    thought: str | None = None  # thinking that the model is to continue
    is_thought_over: bool = False  # the model must answer straight after `thought`
    imported: Attempt | None = None  # it was made elsewhere, and needs only to be judged


Jobs = Mapping[str, Iterable[Job]]  # by model


def planned_jobs(plan: Plan, problems: Sequence[Problem]) -> Jobs:
    """Return the plan's jobs for each model under test, by label. They are generated lazily."""
    return {model: _jobs_of(model, plan, problems) for model in plan.tested}


def imported_jobs(plan: Plan, attempts: Iterable[Attempt]) -> Jobs:
    """Return jobs that grade these existing attempts without calling a model, by model label."""
    agents = {each.name: each for each in plan.agents}
    jobs: dict[str, list[Job]] = {model: [] for model in plan.tested}
    for each in attempts:
        job = Job(each.position, each.problem, agents[each.agent], each.shot_seed, imported=each)
        jobs[each.model].append(job)
    return jobs


def _jobs_of(model: str, plan: Plan, problems: Sequence[Problem]) -> Iterator[Job]:
    """Yield a job for each attempt that this model is to make at one of the problems.

    Jobs are grouped by agent, so that consecutive calls share a prompt prefix. If the plan gives an
    agent only some of the problems of a depth, it gets the first ones.
    """
    for agent in plan.agents:
        left = plan.attempts_by_depth(model, agent.name)
        for shot_seed in plan.shot_seeds:
            seen: Counter[tuple[int, str]] = Counter()
            for position in plan.positions_of(agent):
                problem, seed = problems[position], plan.seed_at(position)
                shots = seed if plan.shots_follow_seed else shot_seed
                for repeat in range(plan.repeats):
                    if left.get(problem.level):
                        left[problem.level] -= 1
                        yield Job(position, problem, agent, shots, repeat, seen[seed, problem.id])
                if plan.source is not None:
                    seen[seed, problem.id] += 1
