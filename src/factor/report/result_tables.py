"""The tables of a report."""

import json
from collections.abc import Sequence
from typing import Any

from factor.records import ERRORS, OUTCOMES
from factor.report.evidence import Evidence, flagged, per_attempt, total
from factor.report.tables import Kind, Table
from factor.results.contrasts import Contrast
from factor.results.lineup import Entrant, differences
from factor.results.rows import Row

DEPARTURES = {
    "lower": "Lower depth",
    "same": "Same depth",
    "higher": "Higher depth",
    "ill-formed": "Ill-formed",
    "missing": "Stops short",
}
_WHO: list[tuple[str, Kind]] = [("Side", "text"), ("Depth", "count")]
_SCORES: list[tuple[str, Kind]] = [
    ("n", "count"),
    ("Accuracy", "share"),
    ("95%", "interval"),
    ("Best baseline", "share"),
    ("Valid proofs", "share"),
    ("95%", "interval"),
    ("Right for the wrong reason", "share"),
    ("Coverage", "share"),
    ("Exact match", "share"),
    ("Matching steps", "share"),
    ("Valid proofs in thinking", "share"),
    ("Errors in thinking", "share"),
    ("Coin with the same help", "share"),
    ("Flags", "text"),
]
_SCORES_NOTE = "Intervals are Wilson's. Shares of proofs are of the attempts asked for working."


def all_tables(evidence: Evidence) -> dict[str, Table]:
    """Those that have something to show, by name."""
    tables = (
        _totals(evidence.entrants),
        _results(evidence),
        *_comparisons(evidence.contrasts),
        _departures(evidence),
        _first_errors(evidence),
        _blame(evidence),
        _outcomes(evidence),
        _costs(evidence.entrants),
        _differences(evidence.entrants),
    )
    return {each.name: each.without_blank_columns() for each in tables if each.rows}


def setting_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or "unset"
    return json.dumps(value, ensure_ascii=False)


def _differences(entrants: Sequence[Entrant]) -> Table:
    columns: list[tuple[str, Kind]] = [(each.name, "text") for each in entrants]
    rows = [
        [name, *(setting_text(values.get(each.name, "not known")) for each in entrants)]
        for name, values in differences(entrants).items()
    ]
    note = "A template is followed by a hash of its text."
    return Table("settings", "Settings that differ", [("Setting", "text"), *columns], rows, note)


def _scores(row: Row) -> list[Any]:
    return [
        *(row.n, row.accuracy, row.interval, max(row.baselines.values(), default=None)),
        *(row.valid_proofs, row.valid_proofs_interval, row.right_for_wrong_reason),
        *(row.coverage, row.exact_match, row.matching_steps),
        *(row.thinking_valid_proofs, row.thinking_errors, row.coin_accuracy, ", ".join(row.flags)),
    ]


def _totals(entrants: Sequence[Entrant]) -> Table:
    rows = [[each.name, *_scores(total(each))] for each in entrants]
    return Table("totals", "Over all depths", [_WHO[0], *_SCORES], rows, _SCORES_NOTE)


def _results(evidence: Evidence) -> Table:
    rows = [[each.name, depth, *_scores(row)] for each, depth, row in evidence.rows()]
    return Table("results", "By depth", [*_WHO, *_SCORES], rows, _SCORES_NOTE)


def _comparisons(contrasts: Sequence[Contrast]) -> tuple[Table, Table]:
    columns: list[tuple[str, Kind]] = [
        *(("Metric", "text"), ("Depth", "text"), ("a", "text"), ("b", "text"), ("n", "count")),
        *(("Only a", "count"), ("Only b", "count"), ("a − b", "points"), ("95%", "gap")),
        *(
            ("p", "p"),
            ("Holm", "p"),
            ("Verdict", "text"),
            ("To settle", "count"),
            ("Flags", "text"),
        ),
    ]
    depths = {each.depth for each in contrasts}
    rows = [
        [
            *(each.metric.replace("_", " "), "all" if each.depth is None else each.depth),
            *(each.a, each.b, each.n, each.only_a, each.only_b, each.difference, each.interval),
            *(each.p, each.p_holm, each.verdict, each.problems_to_settle),
            ", ".join(sorted({*each.flags[0], *each.flags[1]})),
        ]
        for each in contrasts
    ]
    note = (
        "Paired on shared problems, by exact McNemar test; differences are in percentage points. "
        "To settle: the problems that would show an open difference this large four times in five."
    )
    pooled = [row for row in rows if row[1] == "all"]
    by_depth = [row for row in rows if row[1] != "all" and len(depths) > 2]
    return (
        Table("comparisons", "Paired comparisons", columns, pooled, note),
        Table("comparisons-by-depth", "Paired comparisons by depth", columns, by_depth, note),
    )


def _departures(evidence: Evidence) -> Table:
    columns: list[tuple[str, Kind]] = [*_WHO, ("Proofs", "count"), ("None", "count")]
    columns += [(title, "count") for title in DEPARTURES.values()]
    rows = [
        [
            *(flagged(entrant), depth, each.chains, each.chains - each.departure_kinds.total()),
            *(each.departure_kinds[kind] for kind in DEPARTURES),
            each.valid_at_end / each.chains,
        ]
        for entrant, depth, each in evidence.proofs()
        if each.chains
    ]
    note = (
        "The paper's Table 3: the first step that differs from the reference proof, by the depth "
        "of its tree beside the reference step's. A departure may be a valid step in another order."
    )
    title = "First departure from the reference proof"
    return Table("departures", title, [*columns, ("Valid steps at the end", "mean")], rows, note)


def _first_errors(evidence: Evidence) -> Table:
    titles = ("Proofs", "No error", *map(str.capitalize, ERRORS), "Equalities", "Checked")
    rows = [
        [
            *(flagged(entrant), depth, each.proofs, each.proofs - each.error_kinds.total()),
            *(each.error_kinds[kind] for kind in ERRORS),
            *((each.equalities, each.equalities_read) if each.equalities else (None, None)),
        ]
        for entrant, depth, each in evidence.proofs()
    ]
    columns: list[tuple[str, Kind]] = [(title, "count") for title in titles]
    note = "Each step is judged against the model's own last one. Equalities are counted in prose."
    return Table("first-errors", "First error", [*_WHO, *columns], rows, note)


def _blame(evidence: Evidence) -> Table:
    columns: list[tuple[str, Kind]] = [
        *(("Split by", "text"), ("Split", "count"), ("Leaf", "count")),
        *(("Recombination", "count"), ("Distinct replies", "count")),
    ]
    rows = [
        [flagged(each), depth, row.structure, *row.blame.values(), row.distinct_replies]
        for each, depth, row in evidence.rows()
        if row.blame is not None
    ]
    note = "Failed attempts, by the call at which the wrong value began."
    return Table("blame", "Where call trees fail", [*_WHO, *columns], rows, note)


def _outcomes(evidence: Evidence) -> Table:
    columns: list[tuple[str, Kind]] = [(each.capitalize(), "count") for each in OUTCOMES]
    rows = [
        [flagged(each), depth, *(row.outcomes[outcome] for outcome in OUTCOMES), row.planned]
        for each, depth, row in evidence.rows()
    ]
    note = "An error means that the service failed. Every other outcome counts in n."
    return Table("outcomes", "Outcomes", [*_WHO, *columns, ("Planned", "count")], rows, note)


def _costs(entrants: Sequence[Entrant]) -> Table:
    columns: list[tuple[str, Kind]] = [
        *(("Side", "text"), ("n", "count"), ("Accuracy", "share"), ("Valid proofs", "share")),
        *(("Calls", "mean"), ("Tokens in", "count"), ("Tokens out", "count")),
        *(("Cost", "money"), ("Cost of a right answer", "money"), ("Flags", "text")),
    ]
    rows = []
    for entrant in entrants:
        row = total(entrant)
        usage = (row.calls, row.tokens_in or None, row.tokens_out or None, row.cost)
        of_right = row.cost / row.correct if row.cost and row.correct else None
        scores = (entrant.name, row.n, row.accuracy, row.valid_proofs)
        rows.append(
            [*scores, *(per_attempt(x, row) for x in usage), of_right, ", ".join(row.flags)]
        )
    note = "Calls, tokens and cost are for one attempt, whether its calls were cached or not."
    return Table("cost", "Accuracy against tokens and cost", columns, rows, note)
