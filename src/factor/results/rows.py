"""This module builds a row of results: one model and agent, at one depth or over all depths."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, make_dataclass
from statistics import stdev
from typing import TYPE_CHECKING, Any, get_args

from factor.records import (
    FILLER_PLACES,
    INCOMPLETE,
    OUTCOMES,
    Agent,
    Blame,
    Plan,
    Problem,
    Score,
    Traffic,
    Usage,
)
from factor.results.baselines import CHANCE, COMMONEST
from factor.results.metrics import METRICS, Metric, accuracy, p_correct, valid_proofs
from factor.results.prediction import accuracy_at_rates, accuracy_of_guessing
from factor.results.repeats import repeat_fields
from factor.results.stats import Interval
from factor.tasks.task import Task


@dataclass(frozen=True)
class _Counts:
    """The first fields of a result row: what was run, and the scored and correct attempts."""

    task: str
    depth: int | None
    model: str
    agent: str
    n: int
    correct: int


if TYPE_CHECKING:

    class _WithMetrics(_Counts):
        def __getattr__(self, name: str) -> Any: ...

else:
    # Real fields, so that `asdict` and `pandas.DataFrame(rows)` find them.
    _WithMetrics = make_dataclass(
        "_WithMetrics",
        [(name, float | None) for name in METRICS]
        + [(each.interval, Interval | None) for each in METRICS.values() if each.has_interval],
        bases=(_Counts,),
        frozen=True,
    )


@dataclass(frozen=True)
class ResultRow(_WithMetrics):
    """One row of results, with a field for each metric in docs/reference/results.md."""

    outcomes: dict[str, int]
    truncated_astray: int
    calls: int
    tokens_in: int
    tokens_out: int
    tokens_thinking: int
    cost: float | None
    calls_sent: int
    spent: float | None
    flags: list[str]
    planned: int
    worst_case: float
    best_case: float
    baselines: dict[str, float]
    structure: str | None
    distinct_replies: int | None
    reasons: dict[str, int]
    blame: dict[str, int] | None
    call_errors: dict[str, dict[str, int]] | None
    predicted_accuracy: float | None
    coin_accuracy: float | None
    by_shot_seed: dict[str, float] | None
    group: str | None = None
    requests_lost: int = 0
    maybe_spent: float | None = 0.0
    k: int | None = None
    n_with_working: int = 0
    by_seed: dict[str, float] | None = None
    seed_sd: float | None = None
    valid_proofs_seed_sd: float | None = None
    accuracy_without_reasoning: float | None = None
    sweep: dict[str, Any] = field(default_factory=dict)
    filler_in: str | None = None
    n_with_p_correct: int = 0
    p_correct_seed_sd: float | None = None
    pass_at: dict[int, float] | None = None
    pass_at_interval: dict[int, Interval] | None = None
    majority_at: dict[int, float] | None = None
    majority_at_interval: dict[int, Interval] | None = None
    horizon: float | None = None
    horizon_interval: tuple[float | None, float | None] | None = None
    horizon_level: float | None = None
    horizon_80: float | None = None
    horizon_80_interval: tuple[float | None, float | None] | None = None
    methods: dict[str, str] = field(default_factory=dict)  # by the key of each interval

    @property
    def made(self) -> int:
        """Return the number of attempts, scored or not, that did not end in a service error."""
        return sum(self.outcomes.values()) - self.outcomes["error"]


def make_row(
    plan: Plan,
    task: Task | None,
    problems: Sequence[Problem],
    agent: Agent,
    scores: Sequence[Score],
    traffic: Traffic,
) -> ResultRow:
    """Aggregate the scores of one model and agent into a row of results.

    `traffic` names the model and the depth (None for all), and gives the requests sent. `task` may
    be None, as when its plugin is missing; the row then lacks only its predicted accuracies.
    """
    by_depth = plan.attempts_by_depth(traffic.model, agent.name)
    counts = {depth: n for depth, n in by_depth.items() if traffic.depth in (None, depth)}
    planned = sum(counts.values())
    made = [each for each in scores if each.outcome != "error"]
    scored = [each for each in made if each.outcome != "unscored"]
    outcomes = Counter(each.outcome for each in scores)
    # If every attempt reasoned when it was told not to, the no-reasoning baseline has measured
    # nothing.
    has_no_score = 0 < outcomes["reasoned"] == len(scored)
    scored = [] if has_no_score else scored
    unreasoned = len(scored) - outcomes["reasoned"]
    n, correct = len(scored), outcomes["correct"]
    labelled = max(1, planned - outcomes["unscored"])
    usage = Usage()
    for each in scores:
        usage.add(each.usage)
    flags = {flag for each in scores for flag in each.flags}
    call_errors = _call_errors(scored)
    asked = [problems[each.position] for each in scored]
    blame = Counter(str(each.blame) for each in scored if each.blame)
    truncated = [each for each in scored if each.outcome == "truncated"]
    predicted = None  # a total takes its prediction from the rows of its depths
    if task and traffic.depth is not None:
        predicted = accuracy_at_rates(task, asked, agent, call_errors)
    metrics, methods = _metrics(made, agent, has_no_score=has_no_score)
    repeats, methods_of_repeats = repeat_fields(scored, problems, shows_examples=agent.k > 0)
    return ResultRow(
        task=plan.task,
        depth=traffic.depth,
        model=traffic.model,
        agent=agent.plain_name,
        k=agent.known_k,
        n=n,
        correct=correct,
        **metrics,
        **repeats,
        methods=methods | methods_of_repeats,
        sweep=agent.swept,
        filler_in=" and ".join(at for at, flag in FILLER_PLACES.items() if flag in flags) or None,
        n_with_p_correct=sum(each.measures[p_correct.key] is not None for each in made),
        p_correct_seed_sd=_spread(plan, p_correct, made),
        outcomes={outcome: outcomes[outcome] for outcome in OUTCOMES},
        truncated_astray=sum(each.wrong_steps > 0 or each.is_looping for each in truncated),
        calls=usage.calls,
        tokens_in=usage.tokens_in,
        tokens_out=usage.tokens_out,
        tokens_thinking=usage.tokens_thinking,
        cost=usage.cost,
        calls_sent=traffic.sent,
        spent=traffic.spent,
        requests_lost=traffic.lost,
        maybe_spent=traffic.lost_cost,
        flags=sorted(flags | {INCOMPLETE} if len(made) < planned else flags),
        planned=planned,
        worst_case=correct / labelled,
        best_case=(correct + planned - len(made)) / labelled,
        baselines=_baselines(plan, counts),
        structure=agent.roles.get("split", "model") if agent.traits.builds_tree else None,
        distinct_replies=traffic.distinct,
        reasons=dict(Counter(r for each in scores for r in _reasons(each, agent)).most_common(10)),
        blame=None if call_errors is None else {kind: blame[kind] for kind in get_args(Blame)},
        call_errors=call_errors,
        predicted_accuracy=predicted,
        coin_accuracy=accuracy_of_guessing(task, asked, agent) if task else None,
        by_shot_seed=_by_shot_seed(scored) if len(plan.shot_seeds) > 1 else None,
        group=plan.groups.get(traffic.depth or 0),
        n_with_working=sum(each.measures[valid_proofs.key] is not None for each in made),
        accuracy_without_reasoning=correct / unreasoned if 0 < unreasoned < n else None,
        by_seed=_by_seed(plan, accuracy, scored) or None,
        seed_sd=_spread(plan, accuracy, scored),
        valid_proofs_seed_sd=_spread(plan, valid_proofs, made),
    )


def _reasons(score: Score, agent: Agent) -> list[str]:
    """Return the reasons for failure that an attempt recorded, as a list.

    A strategy that sends its own prompts may continue after a setback, and so record several.
    """
    if score.reason is None:
        return []
    return (
        score.reason.split("; ")
        if agent.traits.own_prompts and score.outcome != "error"
        else [score.reason]
    )


def _metrics(
    scores: Sequence[Score], agent: Agent, *, has_no_score: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the row fields for every metric and its interval, and the method of each interval.

    With `has_no_score`, every metric except P(correct) is None.
    """
    values: dict[str, Any] = {}
    methods: dict[str, str] = {}
    for name, metric in METRICS.items():
        own = [] if has_no_score and metric is not p_correct else scores  # it needs no reply
        values[name] = metric.mean(own)
        if metric.has_interval:
            values[metric.interval] = None
            if estimate := metric.estimate(own, shows_examples=agent.k > 0):
                values[metric.interval], methods[metric.interval] = estimate
    return values, methods


def _baselines(plan: Plan, counts: dict[int, int]) -> dict[str, float]:
    """Return each baseline's accuracy, averaged over depths with the attempt `counts` as weights.

    Only baselines that exist at every one of these depths are included.
    """
    by_depth = [plan.baselines.get(depth, {}) for depth in counts]
    if any(COMMONEST in each for each in by_depth):  # where it was left out, it is at chance
        by_depth = [
            each | {COMMONEST: each.get(COMMONEST, each.get(CHANCE, 0))} for each in by_depth
        ]
    shared = [name for name in by_depth[0] if all(name in each for each in by_depth)]
    shares = list(zip(by_depth, counts.values(), strict=True))
    total = sum(counts.values())
    return {name: round(sum(each[name] * n for each, n in shares) / total, 12) for name in shared}


def _call_errors(scores: Iterable[Score]) -> dict[str, dict[str, int]] | None:
    """Total the calls, wrong calls and unusable calls of these attempts, by kind of call.

    The kinds are roles such as "split" or "answer". Only attempts that were split into a tree of
    calls have these counts; return None if there is no such attempt.
    """
    trees = [each.call_errors for each in scores if each.call_errors is not None]
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for errors in trees:
        for role, (calls, wrong, useless) in errors.items():
            totals[role].update(calls=calls, wrong=wrong, useless=useless)
    return {role: dict(totals[role]) for role in sorted(totals)} if trees else None


def _by_shot_seed(scores: Iterable[Score]) -> dict[str, float]:
    """Return the accuracy under each set of few-shot examples, keyed by its seed."""
    results: defaultdict[int, list[bool]] = defaultdict(list)
    for each in scores:
        results[each.shot_seed].append(each.outcome == "correct")
    return {str(seed): sum(each) / len(each) for seed, each in sorted(results.items())}


def _by_seed(plan: Plan, metric: Metric, scores: Iterable[Score]) -> dict[str, float]:
    """Return the metric's mean on each seed's problems, or {} unless the run sweeps seeds."""
    by_seed: dict[int, list[Score]] = {seed: [] for seed in plan.problems_by_seed}
    if by_seed:
        for each in scores:
            by_seed[plan.seed_at(each.position)].append(each)
    means = {str(seed): metric.mean(own) for seed, own in by_seed.items()}
    return {seed: mean for seed, mean in means.items() if mean is not None}


def _spread(plan: Plan, metric: Metric, scores: Iterable[Score]) -> float | None:
    """Return the metric's standard deviation between seeds, or None with fewer than two seeds."""
    means = list(_by_seed(plan, metric, scores).values())
    return stdev(means) if means[1:] else None
