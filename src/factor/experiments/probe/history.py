"""Tests whether earlier errors cause later ones, by having the model continue faulty proofs.

Each problem is asked at every error rate, and always at the same step. So neither a hard problem
nor a late step can be mistaken for an effect of the errors.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import floor
from random import Random
from typing import Any, NamedTuple

from factor.errors import FactorError, excerpt
from factor.experiments.probe.trials import mean_cells
from factor.kinds import kind_of
from factor.kinds.tampering import ProofSoFar
from factor.options.values import as_list
from factor.records import Attempt, Problem
from factor.report.plots import Panel, Plot, Series
from factor.results import methods
from factor.results.example_sets import share_over_sets
from factor.results.stats import Interval, share_estimate
from factor.results.trends import Slope, slope_of
from factor.tasks.task import Task

_MOST_RATES = 100


class FaultyProof(NamedTuple):
    """A partial proof with planted errors, as it was given to a model to continue."""

    error_rate: float
    history: ProofSoFar
    wrong_share: float  # the actual share of wrong steps, after rounding to a whole number of them


@dataclass(frozen=True)
class NextStep:
    """The step that a model wrote after one partial proof, and whether it was correct."""

    model: str
    agent: str
    error_rate: float
    problem: str
    given: tuple[str, ...]
    wrong_share: float
    continuation: str
    faithful: str  # the value that follows from the given steps
    step: str | None  # the model's first step that could be read
    is_correct: bool
    shot_seed: int


@dataclass(frozen=True)
class HistoryRow:
    """The next-step accuracy of one model and agent at one error rate.

    docs/reference/probing.md defines each field.
    """

    model: str
    agent: str
    error_rate: float
    wrong_share: float
    n: int
    correct: int
    unanswered: int
    next_step_accuracy: float
    interval: Interval
    method: str
    trend: Slope | None  # over all of this model's and agent's rates
    skipped: int
    flags: list[str]


def read_rates(given: Any) -> list[float]:
    """Parse error rates from numbers or from text such as "0,0.25,0.5", and return them sorted."""
    pieces = [p for each in as_list(given) for p in str(each).split(",")]
    rates = set()
    for piece in pieces:
        try:
            rate = float(piece)
        except ValueError:
            rate = -1
        if not 0 <= rate <= 1:
            raise FactorError(
                f"--error-rate takes shares from 0 to 1, as in 0,0.25,0.5, not {excerpt(piece)!r}."
            )
        rates.add(rate)
    if not 0 < len(rates) <= _MOST_RATES:
        raise FactorError(f"--error-rate takes from 1 to {_MOST_RATES} rates.")
    return sorted(rates)


def histories(
    task: Task, problem: Problem, rates: Sequence[float], rng: Random
) -> list[FaultyProof]:
    """Return one partial proof of the problem per error rate, with that share of its steps wrong.

    Return an empty list unless a proof can be written for every rate. The steps that are wrong at
    one rate are also wrong at every higher rate.
    """
    kind = kind_of(task, problem.definitions)
    count = kind.prober.calculations(problem) - 1
    if count < 1:
        return []
    order, rounding, seed = rng.sample(range(count), count), rng.random(), rng.random()
    handed = []
    for rate in rates:
        wrong = set(order[: floor(rate * count + rounding)])  # so that the mean share is the rate
        if (history := kind.prober.history(problem, wrong, Random(seed))) is None:
            return []
        handed.append(FaultyProof(rate, history, len(wrong) / count))
    return handed


def next_step(task: Task, handed: FaultyProof, attempt: Attempt) -> NextStep:
    """Judge the first new step that the model wrote after the partial proof in `handed`.

    The step is correct if it follows from the values that the model was shown, even wrong ones.
    """
    kind, asked = kind_of(task, attempt.problem.definitions), attempt.problem.asked
    nodes = attempt.nodes[:1]
    steps = (
        step
        for n in nodes
        for step in kind.checker.check_node(asked, n, attempt.given).working.steps
    )
    first = next((s for s in steps if s.span and s.verdict not in ("repeat", "unread")), None)
    is_sound = first is not None and first.verdict == "valid"
    text = None if first is None else first.text
    return NextStep(
        model=attempt.model,
        agent=attempt.agent,
        error_rate=handed.error_rate,
        problem=attempt.problem.id,
        given=handed.history.given,
        wrong_share=handed.wrong_share,
        continuation="".join(node.reply for node in nodes),
        faithful=handed.history.faithful,
        step=text,
        is_correct=is_sound and kind.reader.answer_in(asked, text or "") == handed.history.faithful,
        shot_seed=attempt.shot_seed,
    )


def history_rows(
    steps: Iterable[NextStep], skipped: int, flags: Iterable[str], *, shows_examples: bool
) -> list[HistoryRow]:
    """Return the next-step accuracy at each error rate, from the steps of one model and agent.

    `skipped` counts the proofs that could not be used. With `shows_examples`, the intervals also
    allow for variance between sets of few-shot examples.
    """
    by_rate: defaultdict[float, list[NextStep]] = defaultdict(list)
    for each in steps:
        by_rate[each.error_rate].append(each)
    cells = {
        rate: mean_cells((each.shot_seed, each.problem, each.is_correct) for each in own)
        for rate, own in by_rate.items()
    }
    trend = slope_of([cells], {}, has_sets=shows_examples) if len(cells) > 1 else None
    rows = []
    for rate, own in sorted(by_rate.items()):
        asked = Counter(each.problem for each in own)
        right = Counter(each.problem for each in own if each.is_correct)
        accuracy = right.total() / len(own)
        estimate = share_estimate([(right[problem], n) for problem, n in asked.items()])
        if shows_examples:
            estimate = share_over_sets(estimate, accuracy, cells[rate], {})
        rows.append(
            HistoryRow(
                model=own[0].model,
                agent=own[0].agent,
                error_rate=rate,
                wrong_share=sum(each.wrong_share for each in own) / len(own),
                n=len(own),
                correct=right.total(),
                unanswered=sum(each.step is None for each in own),
                next_step_accuracy=accuracy,
                interval=estimate.interval,
                method=estimate.method,
                trend=trend,
                skipped=skipped,
                flags=sorted(flags),
            )
        )
    return rows


def history_plot(rows: Sequence[HistoryRow]) -> Plot:
    """Return a plot of next-step accuracy against error rate, with a line per model and agent."""
    series = []
    for model, agent in dict.fromkeys((row.model, row.agent) for row in rows):
        own = [row for row in rows if (row.model, row.agent) == (model, agent)]
        points = [(100 * row.error_rate, row.next_step_accuracy) for row in own]
        label = f"{model.rpartition('/')[2]}, {agent}"
        series.append(Series(label, points, intervals=[row.interval for row in own]))
    panel = Panel(
        "Wrong steps in the proof so far (%)", "Next step right", series, x_is_amount=True
    )
    caption = methods.sentence("Bars are 95% intervals", (row.method for row in rows))
    return Plot("history", "The next step, after earlier errors", [panel], caption)
