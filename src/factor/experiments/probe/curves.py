"""Measures the answers that a model gives when its thinking is cut short.

If such an answer matches the answer after all of the thinking, the rest was not needed.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from factor.report.plots import Panel, Plot, Series
from factor.results.stats import Interval, clustered_interval, share_estimate

KEPT = (0.0, 0.25, 0.5, 0.75, 1.0)  # the shares of the thinking that are kept


@dataclass(frozen=True)
class EarlyAnswer:
    """The answer that a model gave after only the share `kept` of its thinking."""

    model: str
    agent: str
    kept: float
    problem: str
    thought: str
    predicted: str | None
    is_correct: bool
    is_same: bool  # the answer is the same as in the original run


@dataclass(frozen=True)
class CurvePoint:
    """The totals for one model and agent at one share of thinking kept."""

    model: str
    agent: str
    kept: float
    n: int
    correct: int
    interval: Interval
    same: int
    same_interval: Interval
    unanswered: int
    method: str  # of both intervals


def curve_point(answers: Sequence[EarlyAnswer]) -> CurvePoint:
    """Summarise the answers that a model gave after its thinking was cut short at one point.

    All the answers are from one model and agent, with the same share of the thinking kept. The
    result counts correct answers, and answers equal to the original run's, each with an interval.
    """
    asked = Counter(each.problem for each in answers)
    right = Counter(each.problem for each in answers if each.is_correct)
    same = Counter(each.problem for each in answers if each.is_same)
    first = answers[0]
    estimate = share_estimate([(right[problem], n) for problem, n in asked.items()])
    return CurvePoint(
        model=first.model,
        agent=first.agent,
        kept=first.kept,
        n=len(answers),
        correct=right.total(),
        interval=estimate.interval,
        method=estimate.method,
        same=same.total(),
        same_interval=clustered_interval([(same[problem], n) for problem, n in asked.items()]),
        unanswered=sum(each.predicted is None for each in answers),
    )


def curve_plot(curve: Sequence[CurvePoint]) -> Plot:
    """Return a plot of how a model's answers change when its thinking is cut short.

    It shows the shares of correct and of unchanged answers against the share of thinking kept. It
    has one panel for each model and agent.
    """
    panels, ticks = [], [f"{kept:.0%}" for kept in KEPT]
    for model, agent in dict.fromkeys((point.model, point.agent) for point in curve):
        own = [point for point in curve if (point.model, point.agent) == (model, agent)]
        right = [(KEPT.index(point.kept), point.correct / point.n) for point in own]
        same = [(KEPT.index(point.kept), point.same / point.n) for point in own]
        series = [
            Series("right", [*right], intervals=[point.interval for point in own]),
            Series("as in the run", [*same], intervals=[point.same_interval for point in own]),
        ]
        title = f"{model.rpartition('/')[2]}, {agent}"
        panels.append(Panel("Thinking kept", "Answers", series, title, ticks=ticks))
    return Plot("early-answers", "Answers from part of the thinking", panels)
