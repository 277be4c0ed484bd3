"""Every metric, defined once.

A function here is all that a new one needs. It becomes a field of each row, a key of each exported
attempt and a column of the tables, for stored runs too.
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
    """The mean of a measure, over the scored attempts to which it applies."""

    name: str  # its key in a row
    title: str
    key: str  # its key in one attempt, stored or exported
    measure: Measurer
    is_headline: bool  # it stands in a run's main table
    is_compared: bool  # it has intervals, paired tests and a plot
    needs_tree: bool | None = None  # true: not for questions; false: only for them
    # Where it applies to some attempts, this stands in for it in the others. Else it is not shown.
    otherwise: "Metric | None" = None
    scale: Scale = "yes or no"  # of one attempt's measure, where it has an interval

    @property
    def has_interval(self) -> bool:
        return self.is_compared or self.scale == "rate"

    @property
    def meaning(self) -> str:
        return self.measure.__doc__ or ""

    @property
    def slug(self) -> str:
        """Its name in those of files."""
        return self.name.replace("_", "-")

    @property
    def interval(self) -> str:
        """The key of its interval in a row."""
        return "interval" if self.name == "accuracy" else f"{self.name}_interval"

    @property
    def seed_sd(self) -> str:
        """The key of its spread between seeds."""
        return "seed_sd" if self.name == "accuracy" else f"{self.name}_seed_sd"

    def mean(self, scores: Iterable[Score]) -> float | None:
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
        """Successes and tries, by depth and problem id."""
        tallies: dict[tuple[int, str], tuple[Any, int]] = {}
        for each in scores:
            if (value := each.measures[self.key]) is not None:
                count, out_of = value if isinstance(value, tuple) else (value, 1)
                successes, tries = tallies.get((each.depth, each.problem), (0, 0))
                tallies[each.depth, each.problem] = (successes + count, tries + out_of)
        return tallies

    def by_cluster(self, scores: Sequence[Score]) -> list[tuple[int, int]]:
        """Successes and attempts, of each problem, or of each passage that questions share."""
        passages = passages_of(scores)
        tallies: dict[object, tuple[int, int]] = {}
        for problem, (successes, attempts) in self.by_problem(scores).items():
            before = tallies.get(cluster := passages.get(problem, problem), (0, 0))
            tallies[cluster] = (before[0] + successes, before[1] + attempts)
        return list(tallies.values())

    def by_example_set(self, scores: Iterable[Score]) -> Cells:
        """The share of successes on each problem, under each set of examples."""
        sets: defaultdict[int, list[Score]] = defaultdict(list)
        for each in scores:
            sets[each.shot_seed].append(each)
        return {
            seed: {problem: hits / tries for problem, (hits, tries) in self.by_problem(own).items()}
            for seed, own in sets.items()
        }

    def estimate(self, scores: Sequence[Score], *, shows_examples: bool) -> Estimate | None:
        """Return the interval of the mean. Problems are a sample, and so are sets of examples."""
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
        """Return the wider of the intervals with problems, and with sets, as the sample."""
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
    """By depth and problem id, for those that have one."""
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
    def register(measure: Measurer) -> Metric:
        name = measure.__name__
        METRICS[name] = Metric(
            name, title, key or name, measure, headline, compared, tree, otherwise, scale
        )
        return METRICS[name]

    return register


@metric("Accuracy", key="correct", headline=True, compared=True)
def accuracy(attempt: Attempt) -> Measure:
    """The final answer is the true value."""
    return None if attempt.outcome == "unscored" else attempt.outcome == "correct"


@metric("P(correct)", headline=True, compared=True, scale="probability")
def p_correct(attempt: Attempt) -> Measure:
    """The probability of the right answer, among all that could be given."""
    return attempt.p_correct


@metric("Token F1", headline=True, tree=False, otherwise=accuracy)
def f1(attempt: Attempt) -> Measure:
    """The overlap in words between the answer and a label that is text."""
    return attempt.f1


@metric("Valid proofs", key="valid_proof", headline=True, compared=True, tree=True)
def valid_proofs(attempt: Attempt) -> Measure:
    """Every operation is done in a sound step, down to the right value. Guessing earns none."""
    return attempt.working.valid_proof if attempt.working else None


@metric("Right for the wrong reason", headline=True, tree=True)
def right_for_wrong_reason(attempt: Attempt) -> Measure:
    """The answer is right, but a step is wrong."""
    if attempt.working is None or attempt.working.valid_proof is None:
        return None
    return attempt.outcome == "correct" and attempt.working.first_error is not None


@metric("Undecided", tree=True)
def undecided(attempt: Attempt) -> Measure:
    """The answer is right and no step is found wrong, but what could be read does not prove it."""
    working = attempt.working
    if working is None or working.valid_proof is None:
        return None
    return attempt.outcome == "correct" and working.first_error is None and not working.valid_proof


@metric("False sums", key="has_false_sum", headline=True, tree=False)
def false_sums(attempt: Attempt) -> Measure:
    """The working on a question holds a false sum. Its reasoning is not checked."""
    working = attempt.working
    return working.first_error is not None if working and working.valid_proof is None else None


@metric("Coverage")
def coverage(attempt: Attempt) -> Measure:
    """The share of the problem's operations that sound steps did, or made needless."""
    return attempt.working.coverage if attempt.working else None


@metric("Exact match")
def exact_match(attempt: Attempt) -> Measure:
    """The proof is the reference proof, step for step."""
    proof = _written_proof(attempt)
    return bool(proof.exact_match) if proof else None


@metric("Matching steps")
def matching_steps(attempt: Attempt) -> Measure:
    """The share of the reference proof's steps that were written."""
    proof = _written_proof(attempt)
    if proof is None or (proof.matching_steps is None and proof.exact_match is not None):
        return None  # in the second case, the reference is too long to go through
    return proof.matching_steps or 0.0


@metric("Malformed")
def malformed(attempt: Attempt) -> Measure:
    """The proof has the wrong number of steps, or one that does not parse."""
    return attempt.working.malformed if attempt.working else None


@metric("Mistakes")
def mistakes(attempt: Attempt) -> Measure:
    """The share of steps that are wrong, in the proofs that are not malformed."""
    if attempt.working is None or attempt.working.malformed is not False:
        return None
    steps = attempt.working.steps
    return sum(step.verdict in ERRORS for step in steps), len(steps)


@metric("First errors a step", tree=True, scale="rate")
def step_error_rate(attempt: Attempt) -> Measure:
    """The chance that a step is wrong, where none before it is."""
    wrong = step_errors(attempt)
    return (1, wrong.index(True) + 1) if True in wrong else (0, len(wrong)) if wrong else None


@metric("Further errors a step", tree=True, scale="rate")
def step_error_rate_after(attempt: Attempt) -> Measure:
    """The share of steps that are wrong in themselves, after one that was. It shows no cause."""
    wrong = step_errors(attempt)
    later = wrong[wrong.index(True) + 1 :] if True in wrong else []
    return (sum(later), len(later)) if later else None


def step_errors(attempt: Attempt) -> list[bool]:
    """For each step that does some work, or tries to: whether it is wrong."""
    working = attempt.working
    if working is None or working.valid_proof is None:  # a question's errors are mostly unseen
        return []
    return [
        step.verdict in ERRORS
        for step in working.steps
        if step.verdict in ERRORS or (step.verdict == "valid" and step.operations)
    ]


@metric("Valid proofs in thinking", key="thinking_valid_proof")
def thinking_valid_proofs(attempt: Attempt) -> Measure:
    """The model's thinking is a valid proof."""
    return attempt.thinking.valid_proof if attempt.thinking else None


@metric("Errors in thinking", key="thinking_has_error")
def thinking_errors(attempt: Attempt) -> Measure:
    """The model's thinking holds a wrong step."""
    return attempt.thinking.first_error is not None if attempt.thinking else None


@metric("Cut off")
def cut(attempt: Attempt) -> Measure:
    """The reply hit the token cap, was stopped for looping, or did not fit the context."""
    return (attempt.stopped or attempt.outcome) in ("truncated", "overflow")


def _written_proof(attempt: Attempt) -> Working | None:
    """Neither a call tree nor English can be compared with the reference proof."""
    return attempt.working if attempt.call_errors is None and not attempt.problem.text else None


def compared_metrics() -> dict[str, Metric]:
    return {name: each for name, each in METRICS.items() if each.is_compared}


def compared_metric(name: str) -> Metric:
    """The metric that `--metric` names."""
    if name not in compared_metrics():
        raise unknown("metric", name, compared_metrics())
    return METRICS[name]
