"""One row of results: a model and an agent, at one depth or over all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from factor.records import (
    INCOMPLETE,
    OUTCOMES,
    Agent,
    Plan,
    Problem,
    Score,
    Traffic,
    Usage,
)
from factor.results.metrics import mean, measure
from factor.results.prediction import Rates, predicted_accuracy
from factor.results.stats import clustered_interval
from factor.tasks.task import Task

Interval = tuple[float, float]


@dataclass(frozen=True)
class Row:
    """docs/results.md defines each field."""

    task: str
    depth: int | None
    model: str
    agent: str
    n: int
    correct: int
    accuracy: float | None
    interval: Interval | None
    outcomes: dict[str, int]
    truncated_astray: int
    exact_match: float | None
    matching_steps: float | None
    valid_proofs: float | None
    valid_proofs_interval: Interval | None
    right_for_wrong_reason: float | None
    malformed: float | None
    mistakes: float | None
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
    coverage: float | None = None
    thinking_valid_proofs: float | None = None
    thinking_errors: float | None = None


def make_row(
    plan: Plan,
    task: Task | None,
    problems: Sequence[Problem],
    agent: Agent,
    scores: Sequence[Score],
    traffic: Traffic,
) -> Row:
    """Without the task, which may need a missing plugin, the row lacks only its predictions."""
    by_depth = plan.attempts_by_depth(traffic.model, agent.name)
    counts = {depth: n for depth, n in by_depth.items() if traffic.depth in (None, depth)}
    planned = sum(counts.values())
    scored = [each for each in scores if each.outcome != "error"]
    outcomes = Counter(each.outcome for each in scores)
    n, correct = len(scored), outcomes["correct"]
    usage = Usage()
    for each in scores:
        usage.add(each.usage)
    flags = {flag for each in scores for flag in each.flags}
    well_formed = [each for each in scored if each.malformed is False]
    steps = sum(each.steps for each in well_formed)
    call_errors = _call_errors(scored)
    asked = [problems[each.position] for each in scored]
    blame = Counter(str(each.blame) for each in scored if each.blame)
    truncated = [each for each in scored if each.outcome == "truncated"]
    return Row(
        task=plan.task,
        depth=traffic.depth,
        model=traffic.model,
        agent=agent.name,
        n=n,
        correct=correct,
        accuracy=mean("accuracy", scored),
        interval=_interval("accuracy", scored),
        outcomes={outcome: outcomes[outcome] for outcome in OUTCOMES},
        truncated_astray=sum(each.wrong_steps > 0 or each.is_looping for each in truncated),
        exact_match=mean("exact_match", scored),
        matching_steps=mean("matching_steps", scored),
        valid_proofs=mean("valid_proofs", scored),
        valid_proofs_interval=_interval("valid_proofs", scored),
        right_for_wrong_reason=mean("right_for_wrong_reason", scored),
        malformed=mean("malformed", scored),
        mistakes=sum(each.wrong_steps for each in well_formed) / steps if steps else None,
        calls=usage.calls,
        tokens_in=usage.tokens_in,
        tokens_out=usage.tokens_out,
        tokens_thinking=usage.tokens_thinking,
        cost=usage.cost,
        calls_sent=traffic.sent,
        spent=traffic.spent,
        flags=sorted(flags | {INCOMPLETE} if n < planned else flags),
        planned=planned,
        worst_case=correct / planned,
        best_case=(correct + planned - n) / planned,
        baselines=_baselines(plan, counts),
        structure=structure(agent),
        distinct_replies=traffic.distinct,
        reasons=dict(Counter(each.reason for each in scores if each.reason).most_common(10)),
        blame=None if call_errors is None else {kind: blame[kind] for kind in _BLAMES},
        call_errors=call_errors,
        predicted_accuracy=_predicted(task, asked, agent, call_errors),
        coin_accuracy=_coin(task, asked, agent),
        by_shot_seed=_by_shot_seed(scored) if len(plan.shot_seeds) > 1 else None,
        coverage=mean("coverage", scored),
        thinking_valid_proofs=mean("thinking_valid_proofs", scored),
        thinking_errors=mean("thinking_errors", scored),
    )


_BLAMES = ("split", "leaf", "recombination")


def structure(agent: Agent) -> str | None:
    """Who splits the problem, if anyone does."""
    return agent.roles.get("split", "model") if agent.strategy == "controller" else None


def _interval(metric: str, scores: Iterable[Score]) -> Interval | None:
    clusters: dict[str, tuple[int, int]] = {}
    for each in scores:
        if (is_success := measure(metric, each)) is not None:
            successes, attempts = clusters.get(each.problem, (0, 0))
            clusters[each.problem] = (successes + bool(is_success), attempts + 1)
    return clustered_interval(list(clusters.values())) if clusters else None


def _baselines(plan: Plan, counts: dict[int, int]) -> dict[str, float]:
    by_depth = [plan.baselines.get(depth, {}) for depth in counts]
    shared = [name for name in by_depth[0] if all(name in each for each in by_depth)]
    total = sum(counts.values())
    return {
        name: round(sum(plan.baselines[d][name] * n for d, n in counts.items()) / total, 12)
        for name in shared
    }


def _call_errors(scores: Iterable[Score]) -> dict[str, dict[str, int]] | None:
    trees = [each.call_errors for each in scores if each.call_errors is not None]
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for errors in trees:
        for role, (calls, wrong, useless) in errors.items():
            totals[role].update(calls=calls, wrong=wrong, useless=useless)
    return {role: dict(totals[role]) for role in sorted(totals)} if trees else None


def _predicted(
    task: Task | None,
    problems: Sequence[Problem],
    agent: Agent,
    call_errors: dict[str, dict[str, int]] | None,
) -> float | None:
    if task is None or call_errors is None or agent.strategy != "controller":
        return None
    rates = {
        role: Rates(each["wrong"] / each["calls"], each["useless"] / each["calls"])
        for role, each in call_errors.items()
    }
    return predicted_accuracy(task, problems, agent.chunk, rates)


def _coin(task: Task | None, problems: Sequence[Problem], agent: Agent) -> float | None:
    """The score of guessing with the same retries, never giving a rejected answer again."""
    if task is None or not agent.retries or not problems:
        return None
    hit = min(1.0, (agent.retries + 1) / len(task.values)) if task.values else 0.0
    if agent.strategy != "controller" or not task.values:
        return hit
    rates = {role: Rates(1 - hit) for role in ("answer", "combine") if role not in agent.roles}
    return predicted_accuracy(task, problems, agent.chunk, rates)


def _by_shot_seed(scores: Iterable[Score]) -> dict[str, float]:
    results: defaultdict[int, list[bool]] = defaultdict(list)
    for each in scores:
        results[each.shot_seed].append(each.outcome == "correct")
    return {str(seed): sum(each) / len(each) for seed, each in sorted(results.items())}
