"""A comparison, in 80 columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from factor.report.evidence import flagged, per_attempt, tokens_per_attempt, total
from factor.report.findings import cautions, decision
from factor.report.result_tables import setting_text
from factor.report.tables import spell
from factor.report.terminal_text import Columns, Line, Style, listed, table, wrapped
from factor.results.comparisons import Comparison
from factor.results.contrasts import Contrast
from factor.results.lineup import Entrant

_HEAD = ("", "n", "only a", "only b", "a − b", "95% interval", "p", "Holm", "verdict")
_STYLES: dict[str, Style] = {"worse": "red", "not worse": "green", "undecided": "yellow"}


def comparison_lines(
    entrants: Sequence[Entrant],
    contrasts: Sequence[Contrast],
    differences: Mapping[str, Mapping[str, Any]],
    margin: float | None,
    notices: Sequence[str],
) -> list[Line]:
    tasks = listed(list(dict.fromkeys(each.run.plan.task for each in entrants)))
    runs = list(dict.fromkeys(each.run.id for each in entrants))
    lines = [*wrapped(f"{tasks}, run{'s' * (len(runs) > 1)} {listed(runs)}", "bold"), Line()]
    lines += _sides(entrants)
    columns = Columns([_HEAD, *map(_cells, contrasts)])
    groups: defaultdict[tuple[str, str, str], list[Contrast]] = defaultdict(list)
    for each in contrasts:
        groups[each.metric, each.a, each.b].append(each)
    for (metric, a, b), (pooled, *by_depth) in groups.items():
        title = f"{metric.replace('_', ' ').capitalize()}: a is {a}, b is {b}"
        lines += [Line(), *wrapped(title, "bold", hang="  "), *columns.lines(_HEAD, "dim")]
        for each in [*by_depth, pooled] if len(by_depth) > 1 else [pooled]:
            lines += columns.lines(_cells(each))
        lines += wrapped(decision(pooled, margin), _STYLES.get(pooled.verdict, ""))
    lines += [Line(), *_differences(differences)]
    for warning in [*cautions(entrants), *notices]:
        lines += wrapped(warning, "yellow")
    return lines


def paired_lines(comparisons: Sequence[Comparison]) -> list[Line]:
    """The counts behind each pooled comparison of accuracy, for files scored together."""
    sentences = [
        f"Paired on {each.n:,} problems: {each.only_a:,} only for {each.a}, {each.only_b:,} only "
        f"for {each.b}; exact McNemar p = {spell(each.p, 'p')}.".replace("= <", "< ")
        for each in comparisons
        if each.depth is None and each.metric == "accuracy"
    ]
    none = ["The files share no problems, so they cannot be paired."]
    return [line for sentence in sentences or none for line in wrapped(sentence)]


def _sides(entrants: Sequence[Entrant]) -> list[Line]:
    head = [
        ("", "", "", "95%", "valid", "tokens", "cost of"),
        ("", "right", "accuracy", "interval", "proofs", "each", "1,000"),
    ]
    body = []
    for entrant in entrants:
        row = total(entrant)
        cost = None if row.cost is None else per_attempt(1000 * row.cost, row)
        scores = (spell(row.accuracy, "share"), spell(row.interval, "interval"))
        usage = (spell(tokens_per_attempt(row), "count"), spell(cost, "money"))
        right, valid = f"{row.correct}/{row.n}", spell(row.valid_proofs, "share")
        body.append((flagged(entrant), right, *scores, valid, *usage))
    return table(head, body)


def _cells(each: Contrast) -> tuple[str, ...]:
    return (
        "pooled" if each.depth is None else f"depth {each.depth}",
        *(spell(count, "count") for count in (each.n, each.only_a, each.only_b)),
        *(spell(each.difference, "points"), spell(each.interval, "gap")),
        *(spell(each.p, "p"), spell(each.p_holm, "p"), each.verdict.replace(" is ", " ")),
    )


def _differences(differences: Mapping[str, Mapping[str, Any]]) -> Iterator[Line]:
    yield Line("Settings that differ" if differences else "No setting differs.", "bold")
    for setting, values in differences.items():
        holders: defaultdict[str, list[str]] = defaultdict(list)
        for side, value in values.items():
            holders[setting_text(value)].append(side)
        if len(values) == 2 or all(
            text in names[0] and not names[1:] for text, names in holders.items()
        ):
            text = " | ".join(holders)
        else:
            text = " | ".join(f"{text} ({', '.join(names)})" for text, names in holders.items())
        yield from wrapped(f"{setting}: {text}", indent="  ", hang="    ")
