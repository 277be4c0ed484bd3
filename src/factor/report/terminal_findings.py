"""What a run's figures mean, in plain words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from factor.records import ASSISTED, LABELS_DISAGREE, PARSER, WORKING_HIDDEN
from factor.report.terminal_text import counted, listed, percent
from factor.results.comparisons import Comparison
from factor.results.rows import Row
from factor.results.summary import Summary, side_name

_LEVEL = 0.05
_CAVEATS = {
    WORKING_HIDDEN: "the model thought in tokens that its provider keeps back. That working was "
    "hidden, so it could not be checked.",
    LABELS_DISAGREE: "most of the file's labels do not fit this task, so the file may ask "
    "something else, and then these scores mean nothing.",
}
_BLAMED = {"split": "a split", "leaf": "a leaf", "recombination": "a recombination"}


def findings(summary: Summary) -> Iterator[str]:
    plan = summary.record.plan
    pooled = [each for each in summary.comparisons if each.depth is None]
    yield from _differences([each for each in pooled if each.metric == "accuracy"], "Accuracy")
    yield from _differences([each for each in pooled if each.metric != "accuracy"], "Valid proofs")
    named = {side_name(plan, row.model, row.agent): row for row in summary.totals}
    for name, row in named.items():
        if words := " ".join(_about_calls(row)):
            yield f"{name}: {words}"
    for flag, meaning in _CAVEATS.items():
        if names := [name for name, row in named.items() if flag in row.flags]:
            yield f"{listed(names)}: {meaning}"
    yield from _ranking_by_shot_seed(named)
    for agent in plan.agents:
        if agent.departures:
            yield f"{agent.name} departs from its protocol: {'; '.join(agent.departures)}."
    if plan.task_settings.get("strict"):
        yield (
            "On a strict task the top levels give nothing away, but counting the negations above "
            "the deepest leaf does."
        )


def _differences(comparisons: Sequence[Comparison], subject: str) -> Iterator[str]:
    if not comparisons:
        return
    real = [each for each in comparisons if each.p_holm < _LEVEL]
    problems = counted(max(each.n for each in comparisons), "problem")
    if not real:
        yield f"{subject}: no difference is clear from {problems} (paired tests, p >= {_LEVEL})."
        return
    beaten = defaultdict(list)
    for each in real:
        sides = zip((each.a, each.b), each.flags, strict=True)
        names = [name + f" ({ASSISTED})" * (ASSISTED in flags) for name, flags in sides]
        winner, loser = names if each.difference > 0 else reversed(names)
        beaten[winner].append(loser)
    claims = "; ".join(f"{winner} beats {listed(losers)}" for winner, losers in beaten.items())
    worst = max(each.p_holm for each in real)
    evidence = "p < 0.001" if worst < 0.001 else f"p {'<=' if len(real) > 1 else '='} {worst:.3f}"
    rest = f" No other difference is clear from {problems}." * (len(real) < len(comparisons))
    yield f"{subject}: {claims} (paired, {evidence}).{rest}"


def _about_calls(row: Row) -> Iterator[str]:
    if row.structure is not None:
        splitter = {PARSER: "the parser", "oracle": "the oracle", "model": "the model"}
        yield f"{splitter.get(row.structure, row.structure)} supplied the structure."
    if row.distinct_replies is not None and 0 < row.distinct_replies * 2 <= row.calls:
        replies = counted(row.distinct_replies, "distinct reply", "distinct replies")
        yield f"Its {row.calls:,} calls rest on {replies},"
        yield "so its interval holds for this prompt only."
    if row.blame and (failures := sum(row.blame.values())):
        shares = [
            f"{percent(n / failures)} in {_BLAMED[kind]}" for kind, n in row.blame.items() if n
        ]
        yield f"Of {counted(failures, 'failure')},"
        yield listed(shares).replace("% in", "% began in", 1) + "."
        if row.predicted_accuracy is not None:
            yield (
                f"Independent errors at its rates per call would give "
                f"{percent(row.predicted_accuracy)}; it scored {percent(row.accuracy)}."
            )
    if row.structure is not None or row.outcomes["overflow"]:
        for reason, count in Counter(row.reasons).most_common(2):
            yield f"{count:,} ended early: {reason.rstrip('.')}."


def _ranking_by_shot_seed(named: dict[str, Row]) -> Iterator[str]:
    by_seed = {name: row.by_shot_seed for name, row in named.items() if row.by_shot_seed}
    if not by_seed:
        return
    ranges = [
        f"{name} {percent(min(each.values()))} to {percent(max(each.values()))}"
        for name, each in by_seed.items()
    ]
    swaps = []
    for (a, of_a), (b, of_b) in combinations(by_seed.items(), 2):
        gaps = [of_a[seed] - of_b[seed] for seed in of_a.keys() & of_b.keys()]
        if gaps and min(gaps) < 0 < max(gaps):
            swaps.append(f"{a} and {b}")
    verdict = f" The order changes between {'; '.join(swaps)}." if swaps else " The ranking holds."
    yield f"Over the sets of examples: {', '.join(ranges)}.{verdict * (len(by_seed) > 1)}"
