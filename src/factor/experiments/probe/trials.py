"""What the model made of tampered working when it went on."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from factor.checking.kinds import kind_of
from factor.checking.tampering import Tampering, TamperingKind
from factor.records import Attempt
from factor.results.example_sets import doubt_of
from factor.results.stats import clustered_interval
from factor.tasks.task import Task

Response = Literal["follows", "mends", "ignores", "other", "unanswered"]


@dataclass(frozen=True)
class Trial:
    """One tampered proof, and how it was finished."""

    model: str
    agent: str
    kind: TamperingKind
    problem: str
    expression: str
    given: tuple[str, ...]
    continuation: str
    answer: str  # the true one
    faithful: str
    predicted: str | None
    response: Response
    shot_seed: int = 0


@dataclass(frozen=True)
class ProbeRow:
    model: str
    agent: str
    kind: TamperingKind
    n: int
    follows: int
    mends: int
    ignores: int
    other: int
    unanswered: int
    interval: tuple[float, float] | None  # of the share that follows
    skipped: int  # proofs with no place to cut, or no plant that changes the value
    errors: int  # calls that the service failed: not among n
    flags: list[str]


def tamperings(task: Task, attempt: Attempt, seed: int) -> dict[TamperingKind, Tampering | None]:
    """None where the proof has no place for one of that kind."""
    kind = kind_of(task, attempt.problem.definitions)
    rng = Random(f"probe {seed} {attempt.problem.id} {attempt.shot_seed} {attempt.repeat}")
    return {"plant": kind.plant_error(attempt, rng), "cut": kind.cut(attempt, rng)}


def trial(task: Task, tampering: Tampering, attempt: Attempt) -> Trial:
    """`attempt` went on from the tampered working, and has been judged."""
    response: Response = "other"
    if attempt.predicted is None:
        response = "unanswered"
    elif attempt.predicted == tampering.faithful:
        response = "follows"
    elif attempt.predicted == attempt.answer:
        response = (
            "mends" if kind_of(task, attempt.problem.definitions).goes_back(attempt) else "ignores"
        )
    return Trial(
        model=attempt.model,
        agent=attempt.agent,
        kind=tampering.kind,
        problem=attempt.problem.id,
        expression=attempt.problem.expression,
        given=tampering.given,
        continuation="\n".join(node.reply for node in attempt.nodes),
        answer=attempt.answer,
        faithful=tampering.faithful,
        predicted=attempt.predicted,
        response=response,
        shot_seed=attempt.shot_seed,
    )


def probe_row(
    key: tuple[str, str, TamperingKind],
    trials: Sequence[Trial],
    skipped: int,
    errors: int,
    flags: set[str],
    *,
    shows_examples: bool,
) -> ProbeRow:
    counts = Counter(each.response for each in trials)
    asked = Counter(each.problem for each in trials)
    followed = Counter(each.problem for each in trials if each.response == "follows")
    clusters = [(followed[problem], n) for problem, n in asked.items()]
    interval = clustered_interval(clusters) if clusters else None
    sets: dict[int, dict[Hashable, float]] = {}
    for trial in trials if shows_examples else ():
        sets.setdefault(trial.shot_seed, {})[trial.problem] = trial.response == "follows"
    if interval and (doubt := doubt_of(sets)):
        interval = doubt.widened(interval, counts["follows"] / len(trials), 0.0)
    return ProbeRow(
        *key,
        n=len(trials),
        follows=counts["follows"],
        mends=counts["mends"],
        ignores=counts["ignores"],
        other=counts["other"],
        unanswered=counts["unanswered"],
        interval=interval,
        skipped=skipped,
        errors=errors,
        flags=sorted(flags),
    )
