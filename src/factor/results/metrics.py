"""This module defines every metric, once.

A new metric needs only a function here. It becomes a field of each row, a key of each exported
attempt and a column of the tables, for stored runs too. The function's docstring is printed in
reports as the metric's meaning.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from factor.errors import unknown
from factor.records import ERRORS, Attempt, Measure, Score, Working
from factor.results import methods
from factor.results.example_sets import Cells, interval_of_cells, share_over_sets
from factor.results.stats import Estimate, rate_estimate, share_estimate

Measurer = Callable[[Attempt], Measure]
Scale = Literal["yes or no", "probability", "rate"]


@dataclass(frozen=True)
class Metric:
    """A named measure of one attempt, which is averaged over the attempts to which it applies."""

    name: str  # its key in a row
    title: str
    key: str  # its key in one attempt, stored or exported
    measure: Measurer
    is_headline: bool  # it stands in a run's main table
    is_compared: bool  # it has intervals, paired tests and a plot
    needs_tree: bool | None = None  # true: not for questions; false: only for them
    # A fallback for the attempts to which this metric does not apply. It is used only if this
    # metric applies to at least one.
    otherwise: "Metric | None" = None
    scale: Scale = "yes or no"  # of one attempt's measure, where it has an interval

    @property
    def has_interval(self) -> bool:
        """Return whether result rows give a confidence interval for this metric."""
        return self.is_compared or self.scale == "rate"

    @property
    def meaning(self) -> str:
        """Return the explanation that reports print: the docstring of the metric's function."""
        return self.measure.__doc__ or ""

    @property
    def slug(self) -> str:
        """Return the metric's name with hyphens, for use in file names."""
        return self.name.replace("_", "-")

    @property
    def interval(self) -> str:
        """Return the name of the result row's field that holds this metric's interval."""
        return "interval" if self.name == "accuracy" else f"{self.name}_interval"

    @property
    def seed_sd(self) -> str:
        """Return the name of the result row's field for its standard deviation between seeds."""
        return "seed_sd" if self.name == "accuracy" else f"{self.name}_seed_sd"

    def mean(self, scores: Iterable[Score]) -> float | None:
        """Return the metric's mean over the attempts, or None if it applies to none of them.

        Values that are (count, total) pairs are pooled, as the sum of counts over the sum of
        totals.
        """
        scores = list(scores)
        values = [each.measures[self.key] for each in scores]
        if self.otherwise is not None and any(value is not None for value in values):
            others = (each.measures[self.otherwise.key] for each in scores)
            values = [
                other if own is None else own for own, other in zip(values, others, strict=True)
            ]
        known = [value for value in values if value is not None]
        shares = [value if isinstance(value, tuple) else (value, 1) for value in known]
        whole = sum(out_of for _, out_of in shares)
        return sum(count for count, _ in shares) / whole if whole else None

    def by_problem(self, scores: Iterable[Score]) -> dict[tuple[int, str], tuple[Any, int]]:
        """Return the metric's (successes, tries) on each problem, keyed by (depth, problem id)."""
        tallies: dict[tuple[int, str], tuple[Any, int]] = {}
        for each in scores:
            if (value := each.measures[self.key]) is not None:
                count, out_of = value if isinstance(value, tuple) else (value, 1)
                successes, tries = tallies.get((each.depth, each.problem), (0, 0))
                tallies[each.depth, each.problem] = (successes + count, tries + out_of)
        return tallies

    def by_cluster(self, scores: Sequence[Score]) -> list[tuple[int, int]]:
        """Return the metric's (successes, attempts) for each cluster of related attempts.

        A cluster is one problem, or all the questions that are about the same passage.
        """
        passages = passages_of(scores)
        tallies: dict[object, tuple[int, int]] = {}
        for problem, (successes, attempts) in self.by_problem(scores).items():
            before = tallies.get(cluster := passages.get(problem, problem), (0, 0))
            tallies[cluster] = (before[0] + successes, before[1] + attempts)
        return list(tallies.values())

    def by_example_set(self, scores: Iterable[Score]) -> Cells:
        """Return the metric's mean on each problem, keyed by few-shot seed and then by problem."""
        sets: defaultdict[int, list[Score]] = defaultdict(list)
        for each in scores:
            sets[each.shot_seed].append(each)
        return {
            seed: {problem: hits / tries for problem, (hits, tries) in self.by_problem(own).items()}
            for seed, own in sets.items()
        }

    def estimate(self, scores: Sequence[Score], *, shows_examples: bool) -> Estimate | None:
        """Return a 95% interval for the metric's mean with its method, or None without data.

        Problems are treated as a random sample. So are sets of few-shot examples, if there are
        several and `shows_examples` says that the prompts include them.
        """
        if not (clusters := self.by_cluster(scores)):
            return None
        is_varied = shows_examples and any(e.shot_seed != scores[0].shot_seed for e in scores)
        if self.scale == "rate":
            return self._rate_estimate(scores, clusters, is_varied=is_varied)
        passages = passages_of(scores)
        if self.scale == "probability":
            cells, mean = self.by_example_set(scores), self.mean(scores) or 0
            return interval_of_cells(cells, passages, mean, is_varied=is_varied)
        share = share_estimate(clusters, by_passage=bool(passages))
        if not is_varied:
            return share
        return share_over_sets(share, self.mean(scores) or 0, self.by_example_set(scores), passages)

    def _rate_estimate(
        self, scores: Sequence[Score], clusters: list[tuple[int, int]], *, is_varied: bool
    ) -> Estimate:
        """Return a 95% interval for a per-step rate, clustered by problem.

        If `is_varied` says that there are several few-shot example sets, it is widened to cover the
        interval that is clustered by set too.
        """
        by_problem = rate_estimate(clusters)
        if not is_varied:
            return by_problem
        sets: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0])
        for each in scores:
            if isinstance(value := each.measures[self.key], tuple):
                sets[each.shot_seed][0] += value[0]
                sets[each.shot_seed][1] += value[1]
        by_set = rate_estimate([(events, steps) for events, steps in sets.values()])
        lows, highs = zip(by_problem.interval, by_set.interval, strict=True)
        return Estimate((min(lows), max(highs)), methods.or_clustered_by_set(by_problem.method))


def passages_of(scores: Iterable[Score]) -> dict[Hashable, Hashable]:
    """Return a map from (depth, problem id) to the source passage that the question is about.

    Questions with no passage are left out. Intervals treat those on one passage as a cluster.
    """
    return {(each.depth, each.problem): each.passage for each in scores if each.passage}


METRICS: dict[str, Metric] = {}


def metric(
    title: str,
    *,
    key: str = "",
    headline: bool = False,
    compared: bool = False,
    tree: bool | None = None,
    otherwise: Metric | None = None,
    scale: Scale = "yes or no",
) -> Callable[[Measurer], Metric]:
    """Return a decorator that registers a function of one attempt as a metric, under its name.

    `key` is its key in a stored attempt. `headline` puts it in the main table, and `compared` gives
    it intervals and paired tests. `tree` limits it to problems with an expression (True) or to
    questions (False). `otherwise` is a fallback metric, and `scale` selects the interval method.
    """

    def register(measure: Measurer) -> Metric:
        """Wrap the function in a `Metric`, add that to `METRICS`, and return it."""
        name = measure.__name__
        METRICS[name] = Metric(
            name, title, key or name, measure, headline, compared, tree, otherwise, scale
        )
        return METRICS[name]

    return register


@metric("Accuracy", key="correct", headline=True, compared=True)
def accuracy(attempt: Attempt) -> Measure:
    """An attempt counts if its final answer is correct."""
    return None if attempt.outcome == "unscored" else attempt.outcome == "correct"


@metric("P(correct)", headline=True, compared=True, scale="probability")
def p_correct(attempt: Attempt) -> Measure:
    """This is the model's probability of the right answer, among all the possible answers."""
    return attempt.p_correct


@metric("Token F1", headline=True, tree=False, otherwise=accuracy)
def f1(attempt: Attempt) -> Measure:
    """This is the overlap in words between the answer and the label, where the label is text."""
    return attempt.f1


@metric("Valid proofs", key="valid_proof", headline=True, compared=True, tree=True)
def valid_proofs(attempt: Attempt) -> Measure:
    """An attempt counts if correct steps do every operation up to the answer. A guess fails."""
    return attempt.working.valid_proof if attempt.working else None


@metric("Right for the wrong reason", headline=True, tree=True)
def right_for_wrong_reason(attempt: Attempt) -> Measure:
    """An attempt counts if its answer is right, but one of its steps is wrong."""
    if attempt.working is None or attempt.working.valid_proof is None:
        return None
    return attempt.outcome == "correct" and attempt.working.first_error is not None


@metric("Undecided", tree=True)
def undecided(attempt: Attempt) -> Measure:
    """An attempt counts if its answer is right and no step is wrong, but its steps leave gaps."""
    working = attempt.working
    if working is None or working.valid_proof is None:
        return None
    return attempt.outcome == "correct" and working.first_error is None and not working.valid_proof


@metric("False sums", key="has_false_sum", headline=True, tree=False)
def false_sums(attempt: Attempt) -> Measure:
    """An attempt at a free-text question counts if it has a false equation; logic is unchecked."""
    working = attempt.working
    return working.first_error is not None if working and working.valid_proof is None else None


@metric("Coverage")
def coverage(attempt: Attempt) -> Measure:
    """This is the share of the problem's operations that correct steps did, or made unnecessary."""
    return attempt.working.coverage if attempt.working else None


@metric("Exact match")
def exact_match(attempt: Attempt) -> Measure:
    """An attempt counts if its proof equals the reference proof, step for step."""
    proof = _written_proof(attempt)
    return bool(proof.exact_match) if proof else None


@metric("Matching steps")
def matching_steps(attempt: Attempt) -> Measure:
    """This is the share of the reference proof's steps that the model wrote."""
    proof = _written_proof(attempt)
    if proof is None or (proof.matching_steps is None and proof.exact_match is not None):
        return None  # in the second case, the reference is too long to go through
    return proof.matching_steps or 0.0


@metric("Malformed")
def malformed(attempt: Attempt) -> Measure:
    """An attempt counts if its solution has the wrong number of steps, or an unparsable step."""
    return attempt.working.malformed if attempt.working else None


@metric("Mistakes")
def mistakes(attempt: Attempt) -> Measure:
    """This is the share of wrong steps, in solutions that parse and have the right step count."""
    if attempt.working is None or attempt.working.malformed is not False:
        return None
    steps = attempt.working.steps
    return sum(step.verdict in ERRORS for step in steps), len(steps)


@metric("First errors per step", tree=True, scale="rate")
def step_error_rate(attempt: Attempt) -> Measure:
    """This is the probability that a step is wrong, given that no earlier step is wrong."""
    wrong = step_errors(attempt)
    return (1, wrong.index(True) + 1) if True in wrong else (0, len(wrong)) if wrong else None


@metric("Later errors per step", tree=True, scale="rate")
def step_error_rate_after(attempt: Attempt) -> Measure:
    """This is the share of wrong steps after the first wrong one. It does not show a cause."""
    wrong = step_errors(attempt)
    later = wrong[wrong.index(True) + 1 :] if True in wrong else []
    return (sum(later), len(later)) if later else None


def step_errors(attempt: Attempt) -> list[bool]:
    """Return one flag for each reasoning step of an attempt, which is True if the step is wrong.

    Only steps that do an operation or are errors are included. The list is empty for a user's
    question, or if the attempt has no checked steps.
    """
    working = attempt.working
    if working is None or working.valid_proof is None:  # most errors on questions go unseen
        return []
    return [
        step.verdict in ERRORS
        for step in working.steps
        if step.verdict in ERRORS or (step.verdict == "valid" and step.operations)
    ]


@metric("Valid proofs in thinking", key="thinking_valid_proof")
def thinking_valid_proofs(attempt: Attempt) -> Measure:
    """An attempt counts if the model's thinking text correctly does every step to the answer."""
    return attempt.thinking.valid_proof if attempt.thinking else None


@metric("Errors in thinking", key="thinking_has_error")
def thinking_errors(attempt: Attempt) -> Measure:
    """An attempt counts if the model's thinking contains a wrong step."""
    return attempt.thinking.first_error is not None if attempt.thinking else None


@metric("Cut off")
def cut(attempt: Attempt) -> Measure:
    """An attempt counts if it was cut off: by the token cap, the context limit, or for looping."""
    return (attempt.stopped or attempt.outcome) in ("truncated", "overflow")


def _written_proof(attempt: Attempt) -> Working | None:
    """Return the attempt's checked steps, if they can be compared with the reference solution.

    Return None if the attempt was split into a tree of calls, or if its problem is given as text
    rather than as an expression.
    """
    return attempt.working if attempt.call_errors is None and not attempt.problem.text else None


def compared_metrics() -> dict[str, Metric]:
    """Return the metrics on which models and agents get paired significance tests, by name."""
    return {name: each for name, each in METRICS.items() if each.is_compared}


def compared_metric(name: str) -> Metric:
    """Return the metric that `--metric` names, or raise unless it is one with paired tests."""
    if name not in compared_metrics():
        raise unknown("metric", name, compared_metrics())
    return METRICS[name]
