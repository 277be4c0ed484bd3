"""Drives a stored run's agents again from its stored replies, and notes what came out otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from factor.analysis.judge import judge, score
from factor.records import Attempt, Problem, Run, Score
from factor.runner.budget import Budget
from factor.runner.executor import Executor, planned_jobs
from factor.runner.recorded import RecordedChannel
from factor.store import runs
from factor.store.database import Store
from factor.symbolic.task import Task


@dataclass
class Replayed:
    run: Run
    scores: list[Score] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)


async def replay_run(store: Store, run: Run, task: Task, problems: Sequence[Problem]) -> Replayed:
    plan = run.plan
    replayed = Replayed(run)

    def check(attempt: Attempt) -> None:
        replayed.scores.append(score(attempt))
        if attempt.outcome == "error":
            replayed.missing.append(f"{_name(attempt)}: {attempt.reason}")
        elif (before := runs.attempt_if_changed(store, run.id, attempt)) is not None:
            replayed.changed += [f"{_name(attempt)}: {each}" for each in _changes(before, attempt)]

    if run.kind == "score":  # its replies were made elsewhere, and stand in its attempts
        for attempt in runs.load_attempts(store, run):
            check(judge(task, attempt))
        return replayed
    channels = {each.label: RecordedChannel(each, store, run.id) for each in plan.models}
    executor = Executor(plan, task, channels, Budget())
    with store.snapshot():
        await executor.run({m: planned_jobs(plan, problems, m) for m in plan.tested}, check)
    replayed.run = replace(run, traffic=executor.traffic())
    return replayed


def _name(attempt: Attempt) -> str:
    return f"problem {attempt.position + 1}, {attempt.agent} on {attempt.model}"


def _changes(before: Attempt, after: Attempt) -> list[str]:
    if before.outcome == "error":
        return []
    was, now = _verdicts(before), _verdicts(after)
    return [
        f"{name} was {was.get(name)}, and is now {now.get(name)}"
        for name in was | now
        if was.get(name) != now.get(name)
    ][:3]


def _verdicts(attempt: Attempt) -> dict[str, object]:
    verdicts: dict[str, object] = {
        "the outcome": attempt.outcome,
        "the answer read": attempt.predicted,
        "the blame": attempt.blame,
    }
    if (working := attempt.working) is not None:
        verdicts |= {"valid proof": working.valid_proof, "exact match": working.exact_match}
        verdicts |= {f"step {i}": step.verdict for i, step in enumerate(working.steps, 1)}
    return verdicts | {f"call {node.id}": node.verdict for node in attempt.nodes}
