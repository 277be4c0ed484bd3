"""The results in plain words. Nothing is called better unless a paired test says so."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from factor.records import (
    ASSISTED,
    INCOMPLETE,
    LABELS_DISAGREE,
    SIMULATED,
    THINKING_USED,
    WORKING_HIDDEN,
    WORKING_SHOWN,
)
from factor.report.evidence import Evidence, by_depth, tokens_per_attempt, total
from factor.report.tables import percent, spell
from factor.report.terminal_text import listed
from factor.results.contrasts import Contrast
from factor.results.lineup import Entrant

_CAUTIONS = {
    SIMULATED: "Simulated, so no evidence about a real model",
    ASSISTED: "Helped by the checker, so to be set beside a coin with the same help",
    INCOMPLETE: "Incomplete, with attempts missing",
    THINKING_USED: "The model thought before it replied, so this is not a no-reasoning baseline",
    WORKING_HIDDEN: "The provider hid the model's thinking, so that working could not be checked",
    LABELS_DISAGREE: "Most of the file's labels do not fit this task, so it may ask something else",
    WORKING_SHOWN: "No control, since the model wrote out working",
}
_LOST = {
    "unparsed": "gave no answer that could be read",
    "truncated": "hit the token cap",
    "overflow": "did not fit the context",
    "refused": "were refused",
}
_MOST_DESCRIBED = 6  # entrants; the tables have the rest


def findings(evidence: Evidence) -> list[str]:
    scored = [each for each in evidence.entrants if total(each).n]
    if not scored:
        return ["No attempt was scored."]
    ranked = sorted(scored, key=lambda each: -(total(each).accuracy or 0))
    return [
        _leader(ranked, evidence.contrasts),
        *_against_guessing(ranked),
        *(line for each in ranked[:_MOST_DESCRIBED] for line in _proofs(evidence, each)),
        *_spending(ranked),
    ]


def cautions(entrants: Sequence[Entrant]) -> list[str]:
    lines = []
    for flag, meaning in _CAUTIONS.items():
        if names := [each.name for each in entrants if flag in total(each).flags]:
            who = "every side" if len(names) == len(entrants) > 1 else listed(names)
            lines.append(f"{meaning}: {who}.")
    if not _share_problems(entrants):
        lines.append(
            "The sides were not all asked the same problems, so their totals are not like for "
            "like. The paired comparisons are."
        )
    for entrant in entrants:
        row = total(entrant)
        lost = [
            f"{row.outcomes[kind]:,} {what}" for kind, what in _LOST.items() if row.outcomes[kind]
        ]
        if sum(row.outcomes[kind] for kind in _LOST) * 20 >= row.n > 0:
            lines.append(f"Of the {row.n:,} attempts of {entrant.name}, {listed(lost)}.")
        if row.structure and row.distinct_replies and row.distinct_replies < row.n:
            lines.append(
                f"The {row.n:,} attempts of {entrant.name} rest on {row.distinct_replies:,} "
                "distinct replies, so its intervals hold for this prompt only."
            )
    return lines


def decision(each: Contrast, margin: float | None = None) -> str:
    """One pooled comparison, as a sentence."""
    metric = each.metric.replace("_", " ")
    scores = f"{percent(each.scores[1])} against {percent(each.scores[0])}"
    settle = ""
    if each.problems_to_settle is not None:
        settle = (
            f" About {each.problems_to_settle:,} problems would settle it; there are {each.n:,}."
        )
    if margin is not None:
        says = {"worse": "is worse than", "not worse": "is not worse than"}.get(each.verdict)
        points = f"{100 * margin:g} points"
        if says is None:
            return (
                f"Undecided: {each.b} may or may not be more than {points} worse than {each.a} in "
                f"{metric} ({scores}).{settle}"
            )
        return f"{each.b} {says} {each.a} by more than {points} in {metric} ({scores})."
    p = f"{'Holm ' * (each.p_holm != each.p)}p = {spell(each.p_holm, 'p')}".replace("= <", "< ")
    ahead, behind = (each.a, each.b) if each.difference >= 0 else (each.b, each.a)
    if not each.difference:
        return f"{ahead} and {behind} are level in {metric} on these {each.n:,} problems."
    lead = f"{100 * abs(each.difference):.1f} points in {metric}"
    if each.verdict == "open":
        return f"{ahead} leads {behind} by {lead}, which may be chance ({p}).{settle}"
    return f"{ahead} beats {behind} by {lead} ({p})."


def _share_problems(entrants: Sequence[Entrant]) -> bool:
    return len({frozenset(score.problem for score in each.side.scores) for each in entrants}) == 1


def _leader(ranked: Sequence[Entrant], contrasts: Sequence[Contrast]) -> str:
    best, row = ranked[0], total(ranked[0])
    score = f"{spell(row.accuracy, 'share')} (95% interval {spell(row.interval, 'interval')})"
    if len(ranked) == 1:
        return f"{best.name} has an accuracy of {score}."
    pooled = [each for each in contrasts if each.depth is None and each.metric == "accuracy"]
    if not _share_problems(ranked):  # an easier set of problems would win
        clearest = min(pooled, key=lambda each: each.p_holm, default=None)
        return (
            decision(clearest) if clearest else "No two sides could be paired on shared problems."
        )
    nearest = (c for other in ranked[1:] for c in pooled if {c.a, c.b} == {best.name, other.name})
    verb = "shares" if total(ranked[1]).accuracy == row.accuracy else "has"
    then = "".join(f" {decision(each)}" for each in islice(nearest, 1))
    return f"{best.name} {verb} the highest accuracy, {score}.{then}"


def _against_guessing(ranked: Sequence[Entrant]) -> Iterator[str]:
    groups: dict[tuple[str, float], list[Entrant]] = {}
    for entrant in ranked:
        if baselines := total(entrant).baselines:
            groups.setdefault(max(baselines.items(), key=lambda each: each[1]), []).append(entrant)
    for (name, score), group in list(groups.items())[:_MOST_DESCRIBED]:
        above = [each.name for each in group if (total(each).interval or (0, 1))[0] > score]
        verdict = f"Clearly above it: {listed(above)}." if above else "No side is clearly above it."
        where = f" on the problems of {listed([each.name for each in group])}" * (len(groups) > 1)
        yield f"Guessing with no working scores {percent(score)}{where} ({name}). {verdict}"


def _proofs(evidence: Evidence, entrant: Entrant) -> Iterator[str]:
    row, rows = total(entrant), by_depth(entrant)
    if row.valid_proofs is None:
        return
    line = f"{entrant.name} gives a valid proof in {percent(row.valid_proofs)} of attempts"
    weak = [
        d for d, each in rows.items() if each.valid_proofs is not None and each.valid_proofs < 0.5
    ]
    if weak and len(weak) < len(rows):
        is_from = weak == [depth for depth in rows if depth >= weak[0]]
        where = f"from depth {weak[0]} on" if is_from else f"at depth {listed([*map(str, weak)])}"
        line += f", and in fewer than half {where}"
    line += "."
    kinds: Counter[str] = Counter()
    for depth in rows:
        kinds += evidence.anatomy[entrant.name, depth].error_kinds
    if kinds:
        kind, count = kinds.most_common(1)[0]
        line += f" Its first wrong step is most often {kind} ({count:,} of {kinds.total():,})."
    if row.right_for_wrong_reason:
        line += f" In {percent(row.right_for_wrong_reason)} it is right for the wrong reason."
    yield line


def _spending(ranked: Sequence[Entrant]) -> Iterator[str]:
    tokens = {each: x for each in ranked if (x := tokens_per_attempt(total(each)))}
    if ranked[0] not in tokens:
        return
    best, row = ranked[0], total(ranked[0])
    line = f"{best.name} uses {tokens[best]:,.0f} tokens an attempt"
    if row.cost:
        line += f", or {spell(1000 * row.cost / row.n, 'money')} for 1,000 attempts"
    leanest = min(tokens, key=tokens.__getitem__)
    yield line + (
        "." if leanest is best else f"; {leanest.name} uses least, {tokens[leanest]:,.0f}."
    )
