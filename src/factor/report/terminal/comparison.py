"""Formats the scores, paired tests and differing settings that `factor compare` prints."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from factor.records import Notice
from factor.report.caveats import caveats
from factor.report.columns import (
    TEST_COLUMNS,
    SystemRow,
    comparison_note,
    cost_of_thousand,
    interval_note,
    metrics_of,
    score_columns,
    tokens_per_attempt,
    total_rows,
)
from factor.report.curves import horizon_differences, horizons
from factor.report.facts import run_title
from factor.report.findings import decision, few_sets
from factor.report.formats import p_value
from factor.report.tables import Column, make_table
from factor.report.terminal.lines import Line, Style, notice_lines, wrapped
from factor.report.terminal.tables import table_lines
from factor.results.comparisons import Comparison
from factor.results.metrics import METRICS, accuracy, p_correct
from factor.results.settings import setting_text
from factor.results.systems import System, runs_of
from factor.text import listed

_MOST_PAIRS_LISTED = 3
_STYLES: dict[str, Style] = {"worse": "red", "not worse": "green", "undecided": "yellow"}
_DIFF_STYLES: dict[str, Style] = {"-": "red", "+": "green"}
_VERDICTS = {"a is better": "a better", "b is better": "b better", "open": "unclear"}


def comparison_lines(
    systems: Sequence[System],
    comparisons: Sequence[Comparison],
    differences: Mapping[str, Mapping[str, Any]],
    template_diffs: Sequence[str],
    margin: float | None,
    notices: Sequence[Notice],
) -> list[Line]:
    """Return the terminal lines that `factor compare` prints."""
    runs = runs_of(systems)
    tasks = listed(dict.fromkeys(each.plan.task for each in runs))
    title = f"{tasks}, {'runs' if len(runs) > 1 else 'run'} {listed(map(run_title, runs))}"
    lines = [*wrapped(title, "bold"), Line(), *_totals(systems)]
    groups: defaultdict[tuple[str, str, str], list[Comparison]] = defaultdict(list)
    for each in comparisons:
        groups[each.metric, each.a, each.b].append(each)
    for pooled, *by_depth in groups.values():
        lines += [Line(), *_tests([*by_depth, pooled] if len(by_depth) > 1 else [pooled])]
        lines += wrapped(decision(pooled, margin), _STYLES.get(pooled.verdict, ""))
    for text in few_sets(systems, [pooled for pooled, *_ in groups.values()]):
        lines += [Line(), *wrapped(text)]
    if comparisons:
        lines += [Line(), *wrapped(comparison_note(comparisons), "dim")]
    for table in (horizons(systems), horizon_differences(comparisons)):
        if table.rows:
            lines += [Line(), *table_lines(table)]
    lines += [Line(), *_differences(differences)]
    lines += [Line(f"  {each}", _DIFF_STYLES.get(each[:1], "dim")) for each in template_diffs]
    lines += [line for each in caveats(systems) for line in wrapped(each.text, "yellow")]
    return lines + notice_lines(notices)


def paired_lines(run: str, comparisons: Sequence[Comparison]) -> list[Line]:
    """Return a sentence for each pair of reply files that `factor score` compared.

    It gives the number of problems that only one of the two got right, and the test's p-value.
    """
    sentences = [
        f"Paired on {each.n:,} problems: {each.only_a:,} only for {each.a}, {each.only_b:,} only "
        f"for {each.b}; {each.test_method} {p_value(each.p)}."
        for each in comparisons
        if each.depth is None and each.metric == accuracy.name
    ]
    if len(sentences) > _MOST_PAIRS_LISTED:
        return wrapped(f"For the counts behind each pair: factor compare {run}", "dim")
    none = ["The files share no problems, so they cannot be paired."]
    return [line for sentence in sentences or none for line in wrapped(sentence)]


def _totals(systems: Sequence[System]) -> list[Line]:
    """Return a table of each system's scores, tokens and cost over all depths."""
    columns: list[Column[SystemRow]] = [
        Column("", "text", lambda each: each.system.flagged_name),
        *score_columns(metrics_of(systems, lambda each: each.is_compared), systems),
        Column("Tokens each", "count", lambda each: tokens_per_attempt(each.row)),
        Column("Cost of 1,000", "money", lambda each: cost_of_thousand(each.row)),
    ]
    note = interval_note((each.total for each in systems), (accuracy, p_correct))
    return table_lines(make_table("", columns, total_rows(systems), note))


def _tests(rows: Sequence[Comparison]) -> list[Line]:
    """Return a table of the paired tests of one pair of systems on one metric."""
    columns: list[Column[Comparison]] = [
        Column(
            "",
            "text",
            lambda each: "pooled" if each.depth is None else each.group or f"depth {each.depth}",
        ),
        *TEST_COLUMNS,
        Column("Verdict", "cell", lambda each: _VERDICTS.get(each.verdict, each.verdict)),
    ]
    title = f"{METRICS[rows[0].metric].title}: a is {rows[0].a}, b is {rows[0].b}"
    return table_lines(make_table(title, columns, rows))


def _differences(differences: Mapping[str, Mapping[str, Any]]) -> Iterator[Line]:
    """Yield the settings that differ. `differences` maps each setting to its value by system."""
    yield Line("Settings that differ" if differences else "No setting differs.", "bold")
    for setting, values in differences.items():
        holders: defaultdict[str, list[str]] = defaultdict(list)
        for name, value in values.items():
            holders[setting_text(value)].append(name)
        if len(values) == 2 or all(
            text in names[0] and not names[1:] for text, names in holders.items()
        ):
            text = " | ".join(holders)
        else:
            text = " | ".join(f"{text} ({', '.join(names)})" for text, names in holders.items())
        yield from wrapped(f"{setting}: {text}", indent="  ", hang="    ")
