"""Drives a stored run's agents again from its stored replies, and notes what came out otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from factor.checking.attempts import judge, score, with_answer_read
from factor.records import CHECKER_VERSION, ERRORS, Attempt, Problem, Run, Score, Step
from factor.runner.budget import Budget
from factor.runner.executor import Executor, planned_jobs
from factor.runner.recorded import RecordedChannel
from factor.store import runs
from factor.store.database import Store
from factor.tasks.task import Task

BY_THE_CHECKER = "the checker has changed"
_GOES_ON = "a reply now reads otherwise, and leads to a call that was never made"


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
        before = runs.attempt_if_changed(store, run.id, attempt)
        is_older = before is not None and before.checker < CHECKER_VERSION
        if before is not None and is_older and attempt.outcome == "error" != before.outcome:
            # Read anew, a reply leads on to a call that was never made. So judge what was made.
            replayed.changed.append(f"{_name(attempt)}: {_GOES_ON} ({BY_THE_CHECKER})")
            attempt = judge(task, before)
        replayed.scores.append(score(attempt))
        if attempt.outcome == "error":
            replayed.missing.append(f"{_name(attempt)}: {attempt.reason}")
        elif before is not None:
            cause = f" ({BY_THE_CHECKER})" if is_older else ""
            changes = _changes(before, attempt)
            replayed.changed += [f"{_name(attempt)}: {each}{cause}" for each in changes]

    if run.kind == "score":  # its replies were made elsewhere, and stand in its attempts
        for attempt in runs.load_attempts(store, run):
            check(judge(task, with_answer_read(task, attempt)))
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
    if len(_steps(before)) == len(_steps(after)):  # otherwise they are not the same steps
        was |= {f"step {at}": step.verdict for at, step in enumerate(_steps(before), 1)}
        now |= {f"step {at}": step.verdict for at, step in enumerate(_steps(after), 1)}
    return [
        f"{name} was {was.get(name)}, and is now {now.get(name)}"
        for name in was | now
        if was.get(name) != now.get(name)
    ][:3]


def _steps(attempt: Attempt) -> tuple[Step, ...]:
    return attempt.working.steps if attempt.working else ()


def _verdicts(attempt: Attempt) -> dict[str, object]:
    verdicts: dict[str, object] = {
        "the outcome": attempt.outcome,
        "the answer read": attempt.predicted,
        "the blame": attempt.blame,
    }
    if (working := attempt.working) is not None:
        first = working.first_error
        verdicts |= {
            "valid proof": working.valid_proof,
            "exact match": bool(working.exact_match),
            "the first error": "none" if first is None else working.steps[first].verdict,
            "the number of errors": sum(step.verdict in ERRORS for step in working.steps),
        }
    return verdicts | {f"call {node.id}": node.verdict for node in attempt.nodes}
