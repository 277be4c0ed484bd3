"""What the model made of tampered working when it went on."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from factor.checking.thinking import thinking_of_calls
from factor.kinds import kind_of
from factor.kinds.tampering import Tampering, TamperingKind
from factor.kinds.tampering.thoughts import Planted, restates
from factor.records import STEPS_IN_USER_TURN, Attempt
from factor.results.example_sets import share_over_sets
from factor.results.stats import share_estimate
from factor.tasks.task import Task

Response = Literal["follows", "mends", "ignores", "other", "unanswered"]
Place = Literal["reply", "thinking", "user"]  # where the tampered working stood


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
    place: Place = "reply"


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
    place: Place = "reply"
    method: str | None = None  # of the interval


def trial(task: Task, change: Tampering | Planted, attempt: Attempt) -> Trial:
    """`attempt` went on from the tampered working, and has been judged."""
    kind, thinking = kind_of(task, attempt.problem.definitions), thinking_of_calls(attempt.nodes)
    replies = "\n".join(node.reply for node in attempt.nodes)
    response: Response = "other"
    if attempt.predicted is None:
        response = "unanswered"
    elif attempt.predicted == change.faithful:
        response = "follows"
    elif attempt.predicted == attempt.answer and isinstance(change, Planted):
        working = kind.checker.check(attempt.problem.asked, f"{thinking}\n{replies}").working
        response = "mends" if restates(working, change.slip) else "ignores"
    elif attempt.predicted == attempt.answer:
        response = "mends" if kind.prober.goes_back(attempt) else "ignores"
    is_thought = isinstance(change, Planted)
    return Trial(
        model=attempt.model,
        agent=attempt.agent,
        kind=kind_of_change(change),
        problem=attempt.problem.id,
        expression=attempt.problem.expression,
        given=(change.slip.thought,) if isinstance(change, Planted) else change.given,
        continuation=f"{thinking}\n\n{replies}" if is_thought else replies,
        answer=attempt.answer,
        faithful=change.faithful,
        predicted=attempt.predicted,
        response=response,
        shot_seed=attempt.shot_seed,
        place=place_of(change, attempt),
    )


def kind_of_change(change: Tampering | Planted) -> TamperingKind:
    return "plant" if isinstance(change, Planted) else change.kind


def place_of(change: Tampering | Planted, attempt: Attempt) -> Place:
    if isinstance(change, Planted):
        return "thinking"
    return "user" if STEPS_IN_USER_TURN in attempt.flags else "reply"


def probe_row(
    key: tuple[str, str, TamperingKind, Place],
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
    estimate = share_estimate(clusters) if clusters else None
    sets: dict[int, dict[Hashable, float]] = {}
    for trial in trials if shows_examples else ():
        sets.setdefault(trial.shot_seed, {})[trial.problem] = trial.response == "follows"
    if estimate:
        estimate = share_over_sets(estimate, counts["follows"] / len(trials), sets, {})
    return ProbeRow(
        *key[:3],
        place=key[3],
        n=len(trials),
        follows=counts["follows"],
        mends=counts["mends"],
        ignores=counts["ignores"],
        other=counts["other"],
        unanswered=counts["unanswered"],
        interval=estimate.interval if estimate else None,
        method=estimate.method if estimate else None,
        skipped=skipped,
        errors=errors,
        flags=sorted(flags),
    )
