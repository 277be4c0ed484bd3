"""What the model made of tampered working when it went on."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from factor.checking.grounding.steps import judge_step
from factor.checking.pipeline import read_formula
from factor.checking.reading.formulas import vocabulary_of
from factor.checking.reading.markup import plain_text
from factor.checking.reading.mentions import find_mentions
from factor.experiments.probe.stories import puts_right
from factor.experiments.probe.tampering import Kind, Tampering
from factor.records import SOUND, Attempt
from factor.results.example_sets import doubt_of
from factor.results.stats import clustered_interval
from factor.tasks.families.graphs import StoryTask
from factor.tasks.task import Task

Response = Literal["follows", "mends", "ignores", "other", "unanswered"]


@dataclass(frozen=True)
class Trial:
    """One tampered proof, and how it was finished."""

    model: str
    agent: str
    kind: Kind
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
    kind: Kind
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


def trial(task: Task, tampering: Tampering, attempt: Attempt) -> Trial:
    """`attempt` went on from the tampered working, and has been judged."""
    response: Response = "other"
    if attempt.predicted is None:
        response = "unanswered"
    elif attempt.predicted == tampering.faithful:
        response = "follows"
    elif attempt.predicted == attempt.answer:
        response = "mends" if _goes_back(task, attempt) else "ignores"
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
    key: tuple[str, str, Kind],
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


def _goes_back(task: Task, attempt: Attempt) -> bool:
    """Whether the model wrote a sound step that is no further on than the working it was given.

    A later step that happens to have the true value may as well be a second slip.
    """
    if isinstance(task, StoryTask):
        return puts_right(task, attempt)
    question = task.parse(attempt.problem.expression)
    left = task.operations(task.parse(attempt.given[-1]))
    vocabulary = vocabulary_of(task.notation)
    replies = "\n".join(node.reply for node in attempt.nodes)
    text = plain_text(replies, prefix_notation=vocabulary.is_prefix).text
    mentions = find_mentions(vocabulary, text, 0, len(text), phrases=False)
    return any(
        step is not None
        and task.operations(step) >= left
        and judge_step(task, question, step, "").verdict in SOUND
        for step in (read_formula(task, text[each.start : each.end]) for each in mentions)
    )
