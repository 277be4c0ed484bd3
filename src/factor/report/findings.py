"""States results in sentences. Nothing is called better unless a paired test says so."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import comb

from factor.records import ASSISTED
from factor.report.caveats import (
    GRAVE_FLAGS,
    MOST_DESCRIBED,
    Finding,
    caveats,
    flag_caveats,
    names_of,
    said_once,
    share_problems,
)
from factor.report.columns import cost_of_thousand, tokens_per_attempt
from factor.report.formats import dollars, p_value, percent, written
from factor.results import methods
from factor.results.comparisons import Comparison, compare_pairs
from factor.results.metrics import METRICS, accuracy, compared_metrics
from factor.results.pairing import MOST_PAIRED, Pairing, pairing_of
from factor.results.stats import ALPHA
from factor.results.systems import System, swept_keys
from factor.results.trends import Trend
from factor.text import counted, listed

NOTHING_SCORED = "No attempt was scored."
_MOST_CLAIMED = 4  # clauses in a sentence on who beats whom
_MOST_UNCLEAR = 2  # trends that each get a sentence, though they are not clear
_BLAMED = {"split": "splitting", "leaf": "answering a piece", "recombination": "combining answers"}
# The names of baselines are keys in JSON, and too short to explain themselves.
_BASELINE_MEANINGS = {
    "outermost operator": "guesses from that operator alone",
    "top two levels": "also sees the operators just inside it",
    "sum of the numbers": "adds up all that the answer depends on",
}


def findings(
    systems: Sequence[System],
    comparisons: Sequence[Comparison],
    trends: Sequence[Trend],
    first_errors: Mapping[System, Counter[str]] | None = None,
) -> list[Finding]:
    """Return every statement about the systems' results, with the most important first.

    `first_errors` counts, for each system, the verdicts on the first wrong steps of its proofs.
    """
    scored = [each for each in systems if each.total.n]
    if not scored:
        return [
            Finding(NOTHING_SCORED),
            *map(Finding, said_once(systems, _ended_early)),
            *caveats(systems),
        ]
    ranked = sorted(scored, key=lambda each: -each.total.accuracy)
    proofs = (_proofs(each, (first_errors or {}).get(each)) for each in ranked[:MOST_DESCRIBED])
    in_table = [*_against_guessing(ranked), *filter(None, proofs), *_spending(ranked)]
    # A sweep has too many for a sentence each. The tables have them.
    few = [] if swept_keys(systems[MOST_DESCRIBED:]) else systems
    explained = [
        *said_once(few, _failures),
        *_independent_errors([each for each in few if each.total.n]),
        *_ranking_by_shot_seed(scored[:MOST_PAIRED]),
        *_baseline_meanings(scored),
    ]
    return [
        *map(Finding, _trends(trends)),
        *(Finding(text, repeats_table=True) for text in _leader(ranked)),
        *map(Finding, _differences(comparisons, systems)),
        *map(
            Finding,
            few_sets(systems, [*(each for each in comparisons if each.depth is None), *trends]),
        ),
        *(Finding(text, True) for text in filter(None, [pairing_of(systems).notice])),
        *(Finding(text, repeats_table=True) for text in in_table),
        *map(Finding, said_once(few, _ended_early)),
        *(Finding(text, is_detail=True) for text in explained),
        *caveats(systems),
    ]


def headlines(
    systems: Sequence[System], comparisons: Sequence[Comparison], trends: Sequence[Trend]
) -> list[Finding]:
    """Return the few findings that head the report.

    They give any trend, the most accurate system, whether its lead is significant, and then the
    most serious warning or else the best baseline.
    """
    ranked = sorted((e for e in systems if e.total.n), key=lambda each: -each.total.accuracy)
    if not ranked:
        return findings(systems, comparisons, trends)[:3]
    third = [*flag_caveats(systems, GRAVE_FLAGS), *map(Finding, _against_guessing(ranked))]
    first = (*_trends(trends), *_leader(ranked), *_lead(ranked, comparisons))
    return [*map(Finding, first), *third[:1]]


def _trends(trends: Sequence[Trend]) -> Iterator[str]:
    """Yield one text that describes the significant trends, and counts the rest if many."""
    if not trends:
        return
    ordered = sorted(trends, key=lambda each: each.p_holm)
    clear = sum(each.p_holm < ALPHA for each in trends)
    told = min(MOST_DESCRIBED, clear if len(trends) > _MOST_UNCLEAR else len(trends))
    sentences = list(map(_trend, ordered[:told]))
    if untold := len(trends) - told:
        subject = counted(untold, "other trend" if told else "trend")
        keys = listed(dict.fromkeys(each.key for each in ordered[told:]))
        sentences.append(
            f"Of {subject} with {keys}, {max(0, clear - told) or 'none'} can be called clear."
        )
    if told:
        sentences.append(methods.sentence("Intervals", (e.interval_method for e in ordered[:told])))
    yield " ".join([*sentences, methods.sentence("Tests", (e.test_method for e in trends))])


def _trend(trend: Trend) -> str:
    """Return a sentence that says whether a score rises or falls with a swept setting."""
    way = "rises" if trend.slope > 0 else "falls"
    verb = f"{way} with" if trend.p_holm < ALPHA else "shows no clear trend with"
    slope, interval = written(trend.slope, "slope"), written(trend.interval, "slopes")
    return (
        f"{METRICS[trend.metric].title} of {trend.name} {verb} {trend.key}: the slope is {slope} "
        f"points for each unit (95% interval {interval}, {_p_text(trend)})."
    )


def _p_text(test: Comparison | Trend) -> str:
    """Return the test's p-value as text, marked "adjusted" if the Holm correction changed it."""
    return p_value(test.p) if test.p_holm == test.p else f"adjusted {p_value(test.p_holm)}"


def _is_open(test: Comparison | Trend) -> bool:
    """Return whether the test is inconclusive."""
    return (
        test.verdict in ("open", "undecided")
        if isinstance(test, Comparison)
        else test.p_holm >= ALPHA
    )


def few_sets(systems: Sequence[System], tests: Sequence[Comparison | Trend]) -> Iterator[str]:
    """Yield advice to use `--shot-seed each` if having few example sets leaves a result unsure."""
    if tests:
        is_inconclusive = any(each.seeds > 1 and _is_open(each) for each in tests)
    else:
        is_inconclusive = any(each.has_several_sets for each in systems)
    if is_inconclusive:
        yield (
            "A few sets of examples are a small sample, whatever the number of problems. With "
            "--shot-seed each, every problem draws its own examples, which removes that doubt."
        )


def _lead(ranked: Sequence[System], comparisons: Sequence[Comparison]) -> Iterator[str]:
    """Yield whether the first of `ranked` is significantly more accurate than all the others."""
    if len(ranked) < 2:
        return
    best, tests = ranked[0].name, [e for e in comparisons if e.metric == accuracy.name]
    own = {
        (e.b if e.a == best else e.a): e for e in tests if e.depth is None and best in (e.a, e.b)
    }
    if untested := [(ranked[0], each) for each in ranked[1:] if each.name not in own]:
        pairing = Pairing(untested, comb(len(ranked), 2) - len(untested))
        own |= {e.b: e for e in compare_pairs(pairing, [accuracy]) if e.depth is None}
    rivals = [own[each.name] for each in ranked[1:] if each.name in own]
    unclear = [e for e in rivals if e.verdict != ("a is better" if e.a == best else "b is better")]
    if len(rivals) < len(ranked) - 1:
        yield "No lead can be called clear, since not all were asked the same problems."
    else:
        test = (unclear or rivals)[0]
        method = methods.sentence("Test", [test.test_method])
        yield f"The lead is {'not clear' if unclear else 'clear'}: {decision(test)} {method}"


def decision(each: Comparison, margin: float | None = None) -> str:
    """Return the verdict of a comparison over all depths, in words.

    `margin` is the drop in score that a regression check tolerates, if this is such a check.
    """
    metric = METRICS[each.metric].title.lower()
    settle = ""
    if each.seeds_to_settle is not None:
        settle = (
            f" About {each.seeds_to_settle:,} seeds would settle it; there are {each.seeds:,}, "
            "each with its own examples."
        )
    elif each.problems_to_settle is not None:
        settle = (
            f" About {each.problems_to_settle:,} problems would settle it; there are {each.n:,}."
        )
    if margin is not None:
        scores = (
            f"{percent(each.scores[1], 1)} against {percent(each.scores[0], 1)} on shared problems"
        )
        by = f"than {each.a} by more than {100 * margin:g} points in {metric} ({scores})."
        if each.verdict == "undecided":
            return f"Undecided: {each.b} may or may not be worse {by}{settle}"
        return f"{each.b} is {each.verdict} {by}"
    p = _p_text(each)
    ahead, behind = (each.a, each.b) if each.difference >= 0 else (each.b, each.a)
    if not each.difference:
        return f"{ahead} and {behind} are level in {metric} on these {each.n:,} problems."
    lead = f"{100 * abs(each.difference):.1f} points in {metric}"
    if each.verdict == "open":
        return f"{ahead} leads {behind} by {lead}, which may be chance ({p}).{settle}"
    return f"{ahead} beats {behind} by {lead} ({p})."


def _leader(ranked: Sequence[System]) -> Iterator[str]:
    """Yield a sentence on the accuracy of the first of `ranked`, unless their problems differ."""
    best, row = ranked[0], ranked[0].total
    interval = f"95% interval {written(row.interval, 'interval')}: {row.methods['interval']}"
    score = f"{percent(row.accuracy, 1)} ({row.correct:,} of {row.n:,}; {interval})"
    if len(ranked) == 1:
        yield f"{best.name} has an accuracy of {score}."
    elif share_problems(ranked):  # or else an easier set of problems would win
        verb = "shares" if ranked[1].total.accuracy == row.accuracy else "has"
        yield f"{best.name} {verb} the highest accuracy, {score}."


def _differences(comparisons: Sequence[Comparison], systems: Sequence[System]) -> Iterator[str]:
    """Yield, for each compared metric, which systems beat which. Then name the tests used."""
    pooled = [each for each in comparisons if each.depth is None]
    for name, metric in compared_metrics().items():
        if own := [each for each in pooled if each.metric == name]:
            scored = sum(getattr(each.total, name) is not None for each in systems)
            yield f"{metric.title}: {_who_beats_whom(own, comb(scored, 2) - len(own))}"
    if pooled:
        subject = "Each p-value is from a paired test on the same problems"
        yield methods.sentence(subject, (each.test_method for each in pooled))


def _who_beats_whom(comparisons: Sequence[Comparison], untested: int) -> str:
    """Return which differences are significant. `untested` counts the pairs with no test."""
    clear = [each for each in comparisons if each.p_holm < ALPHA]
    problems = counted(max(each.n for each in comparisons), "problem")
    if (seeds := max(each.seeds for each in comparisons)) > 1:
        problems += f" and {seeds:,} sets of examples"
    among, rest = "", ""
    if untested > 0:
        among = f" among the {counted(len(comparisons), 'pair')} tested"
        rest = f" Not tested: {counted(untested, 'other pair')}; see `factor compare --all-pairs`."
    if not clear:
        return f"no difference{among} is significant with {problems} (p >= {ALPHA}).{rest}"
    beaten = defaultdict(list)
    for each in clear:
        both = zip((each.a, each.b), each.flags, strict=True)
        names = [f"{name} ({ASSISTED})" if ASSISTED in flags else name for name, flags in both]
        winner, loser = names if each.difference > 0 else reversed(names)
        beaten[winner].append(loser)
    winners = defaultdict(list)
    for winner, losers in beaten.items():
        winners[listed(losers)].append(winner)
    if len(winners) > _MOST_CLAIMED:
        return (
            f"{len(clear):,} of the {len(comparisons):,} pairs tested differ clearly, on up to "
            f"{problems} (adjusted p < {ALPHA}). `factor compare` lists them.{rest}"
        )
    claims = "; ".join(
        f"{listed(names)} {'each beat' if names[1:] else 'beats'} {losers}"
        for losers, names in winners.items()
    )
    evidence = p_value(max(each.p_holm for each in clear), "<=" if clear[1:] else "=")
    if len(clear) < len(comparisons):
        rest = f" No other difference{among} is significant with {problems}.{rest}"
    return f"{claims} ({evidence}).{rest}"


def _against_guessing(ranked: Sequence[System]) -> Iterator[str]:
    """Yield the best baseline's score, and the systems whose intervals lie above it."""
    groups: defaultdict[tuple[str, float], list[System]] = defaultdict(list)
    for each in ranked:
        if baselines := each.total.baselines:
            groups[max(baselines.items(), key=lambda item: item[1])].append(each)
    for (name, score), group in list(groups.items())[:MOST_DESCRIBED]:
        above = [each for each in group if each.total.interval[0] > score]
        verdict = (
            f"Clearly above it: {names_of(above, ranked)}."
            if above
            else "None is clearly above it."
        )
        where = f" on the problems of {listed(e.name for e in group)}" if len(groups) > 1 else ""
        where = where or f" on the {counted(_problems(group[0]), 'problem')}"
        yield f"The best baseline ({name}) scores {percent(score, 1)}{where}. {verdict}"


def _problems(system: System) -> int:
    """Return the number of problems on which the system could be scored."""
    return len({each.position for each in system.scores if each.outcome != "unscored"})


def _baseline_meanings(systems: Sequence[System]) -> Iterator[str]:
    """Yield a sentence that explains the systems' baselines, if any of them needs it."""
    names = {name for each in systems for row in each.rows.values() for name in row.baselines}
    if meanings := [
        f'"{name}" {text}' for name, text in _BASELINE_MEANINGS.items() if name in names
    ]:
        yield f"Baselines use no model: {'; '.join(meanings)}."


def _proofs(system: System, first_errors: Counter[str] | None) -> str | None:
    """Return how often the system's proofs are valid and how they fail, or None if it has none."""
    row, rows = system.total, system.by_depth
    if row.valid_proofs is None:
        return None
    attempts = counted(row.n_with_working, "attempt")
    if row.n_with_working < row.n:
        attempts += " with working"

    def of_them(share: float) -> str:
        """Return a share of the attempts with working, such as "3 of 20 attempts (15.0%)"."""
        return f"{round(share * row.n_with_working):,} of {attempts} ({percent(share, 1)})"

    text = f"{system.name} gives a valid proof in {of_them(row.valid_proofs)}"
    weak = [d for d, r in rows.items() if r.valid_proofs is not None and r.valid_proofs < 0.5]
    if weak and len(weak) < len(rows) and system.run.plan.is_by_depth:
        is_from = weak == [depth for depth in rows if depth >= weak[0]]
        where = f"from depth {weak[0]} on" if is_from else f"at depth {listed(weak)}"
        text += f", and in fewer than half {where}"
    text += "."
    if first_errors:
        kind, count = first_errors.most_common(1)[0]
        text += (
            f" Its first wrong step is most often {kind} ({count:,} of {first_errors.total():,})."
        )
    if row.right_for_wrong_reason:
        text += f" In {of_them(row.right_for_wrong_reason)} it is right for the wrong reason."
    if row.undecided:
        text += f" In {of_them(row.undecided)} it is right, but neither proved nor refuted."
    return text


def _spending(ranked: Sequence[System]) -> Iterator[str]:
    """Yield the tokens and cost of the first of `ranked`, and which system uses fewest tokens."""
    tokens = {each: used for each in ranked if (used := tokens_per_attempt(each.total))}
    if (best := ranked[0]) not in tokens:
        return
    text = f"{best.name} uses {tokens[best]:,.0f} tokens an attempt"
    if cost := cost_of_thousand(best.total):
        text += f", or {dollars(cost)} for 1,000 attempts"
    if (leanest := min(tokens, key=tokens.__getitem__)) is not best:
        text += f"; {leanest.name} uses fewest, {tokens[leanest]:,.0f}"
    yield f"{text}."


def _failures(system: System) -> str | None:
    """Return a count of the system's failures by the kind of call at which they began, if any."""
    blame = {kind: n for kind, n in (system.total.blame or {}).items() if n}
    if not blame:
        return None
    (first, count), *others = blame.items()
    places = [
        f"{count:,} began in {_BLAMED[first]}",
        *(f"{n:,} in {_BLAMED[k]}" for k, n in others),
    ]
    return f"of {counted(sum(blame.values()), 'failure')}, {listed(places)}."


def _independent_errors(systems: Sequence[System]) -> Iterator[str]:
    """Yield the accuracy predicted if calls failed independently, beside the actual accuracy."""
    predictions = [
        f"{percent(row.predicted_accuracy)} for {each.name} (actual {percent(row.accuracy)})"
        for each in systems
        if (row := each.total).predicted_accuracy is not None and any((row.blame or {}).values())
    ]
    if predictions:
        yield (
            "Predicted accuracy, from how often calls go wrong and assuming that they do so "
            "independently: "
            f"{listed(predictions)}."
        )


def _ended_early(system: System) -> str | None:
    """Return the commonest reasons why the system's attempts stopped, if they are worth giving."""
    row = system.total
    is_plain = row.structure is None and not system.agent.traits.own_prompts
    if not row.reasons or (is_plain and not row.outcomes["overflow"]):
        return None
    commonest = Counter(row.reasons).most_common(2)
    if system.agent.traits.own_prompts:  # it may have gone on to an answer
        return f"in {'; in '.join(f'{n:,} of {row.planned:,} attempts {r}' for r, n in commonest)}."
    return " ".join(f"{n:,} ended early: {reason.rstrip('.')}." for reason, n in commonest)


def _ranking_by_shot_seed(systems: Sequence[System]) -> Iterator[str]:
    """Yield the range of accuracy over sets of examples, and whether the ranking changes."""
    by_seed = {each.name: each.total.by_shot_seed for each in systems if each.total.by_shot_seed}
    if not by_seed:
        return
    ranges = ", ".join(
        f"{name} {percent(min(each.values()))} to {percent(max(each.values()))}"
        for name, each in by_seed.items()
    )
    swaps = []
    for (a, of_a), (b, of_b) in combinations(by_seed.items(), 2):
        gaps = [of_a[seed] - of_b[seed] for seed in of_a.keys() & of_b.keys()]
        if gaps and min(gaps) < 0 < max(gaps):
            swaps.append(f"{a} and {b}")
    text = f"Accuracy over the sets of few-shot examples: {ranges}."
    if swaps:
        text += f" The order changes between {'; '.join(swaps)}."
    elif len(by_seed) > 1:
        text += " The ranking is the same with each."
    yield text
