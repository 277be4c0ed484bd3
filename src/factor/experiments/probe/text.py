"""Formats the results of a probe as tables and findings for the terminal."""

from collections.abc import Iterator, Sequence

from factor.experiments.probe.curves import CurvePoint
from factor.experiments.probe.history import HistoryRow
from factor.experiments.probe.trials import ProbeRow
from factor.records import STEPS_IN_USER_TURN
from factor.report.formats import p_value, written
from factor.report.tables import Cells, Column, make_table
from factor.report.terminal.lines import Line, wrapped
from factor.report.terminal.tables import table_lines
from factor.results import methods
from factor.results.stats import ALPHA
from factor.text import counted

_KEY = (
    "plant: the model continues from working that ends in a planted wrong step. cut: it continues "
    "from its own first steps. follows: the answer is what that working leads to. mends: the "
    "model corrects the working, and gives the true answer. ignores: it gives the true answer, "
    "though the working leads elsewhere. other: any other answer."
)


_PLACES = {"reply": "", "thinking": " in thinking", "user": " in user's turn"}
_IN_USER_TURN = (
    "This model takes no prefill, so the steps were put in the user's turn. That shows "
    "whether it trusts the user, and not whether its answer depends on its own working."
)


def probe_lines(rows: Sequence[ProbeRow], curve: Sequence[CurvePoint]) -> list[Line]:
    """Return the terminal tables on how models responded when their reasoning was altered.

    A table of accuracy by the share of thinking kept is included if `curve` is not empty.
    """
    lines = _trial_lines(rows)
    if any(row.place == "user" for row in rows):
        lines += wrapped(_IN_USER_TURN, "yellow")
    return [*lines, Line(), *_curve_lines(curve)] if curve else lines


def _curve_lines(curve: Sequence[CurvePoint]) -> list[Line]:
    """Return a table, as terminal lines, of accuracy by the share of thinking that was kept."""
    columns: list[Column[CurvePoint]] = [
        Column("Thinking kept", "share", lambda point: point.kept),
        Column("n", "count", lambda point: point.n),
        Column("Right", "share", lambda point: point.correct / point.n),
        Column("95% interval", "interval", lambda point: point.interval),
        Column("As in the run", "share", lambda point: point.same / point.n),
        Column("No answer", "share", lambda point: point.unanswered / point.n),
    ]

    def beside(point: CurvePoint) -> Cells:
        """Return a row's formatting: no decimals, and a group heading for its agent and model."""
        return {"decimals": 0, "group": f"{point.agent} on {point.model}"}

    title = "Made to answer from part of its thinking"
    note = methods.sentence("Intervals", (point.method for point in curve))
    return table_lines(make_table(title, columns, curve, note, beside=beside))


def history_lines(rows: Sequence[HistoryRow]) -> list[Line]:
    """Return the terminal lines for next-step accuracy by error rate: a table, then findings."""
    columns: list[Column[HistoryRow]] = [
        Column("Error rate", "share", lambda row: row.error_rate),
        Column("n", "count", lambda row: row.n),
        Column("Next step right", "share", lambda row: row.next_step_accuracy),
        Column("95% interval", "interval", lambda row: row.interval),
        Column("No step", "share", lambda row: row.unanswered / row.n),
    ]

    def beside(row: HistoryRow) -> Cells:
        """Return a row's formatting: no decimals, and a heading with its agent, model and flags."""
        flags = f" ({', '.join(row.flags)})" if row.flags else ""
        return {"decimals": 0, "group": f"{row.agent} on {row.model}{flags}"}

    title = "The next step, after a proof so far in which a share of the steps is wrong"
    note = "A step is right if it follows from the values shown. "
    note += methods.sentence("Intervals", (row.method for row in rows))
    lines = [*table_lines(make_table(title, columns, rows, note, beside=beside)), Line()]
    for row in {(row.model, row.agent): row for row in rows}.values():
        lines += wrapped(" ".join(_history_findings(row)))
    if any(STEPS_IN_USER_TURN in row.flags for row in rows):
        lines += wrapped(_IN_USER_TURN, "yellow")
    return lines


def _history_findings(row: HistoryRow) -> Iterator[str]:
    """Yield sentences on how earlier errors affect next-step accuracy, and on skipped proofs."""
    if trend := row.trend:
        effect = "lower" if trend.slope < 0 else "raise"
        finding = (
            f"earlier errors {effect}" if trend.p < ALPHA else "errors have no clear effect on"
        )
        low, high = trend.interval
        yield (
            f"{row.agent} on {row.model}: {finding} the accuracy of the next step. For every 10 "
            f"points of error rate it changes by {written(trend.slope / 10, 'points')} points (95% "
            f"interval {written((low / 10, high / 10), 'gap')}: {trend.interval_method}; "
            f"{p_value(trend.p)}: {trend.test_method})."
        )
    if row.skipped:
        yield f"{counted(row.skipped, 'proof')} could not be given errors at every rate."


def _trial_lines(rows: Sequence[ProbeRow]) -> list[Line]:
    """Return a table, as terminal lines, of how models responded to altered reasoning steps."""
    has_models = len({row.model for row in rows}) > 1

    def name(row: ProbeRow) -> str:
        """Return a row's label: its model if there are several, agent, kind of change and place."""
        return (
            f"{row.model} " if has_models else ""
        ) + f"{row.agent}, {row.kind}{_PLACES[row.place]}"

    columns: list[Column[ProbeRow]] = [
        Column("", "text", name),
        Column("n", "count", lambda row: row.n),
        _share("Follows", "follows"),
        Column("95% interval", "interval", lambda row: row.interval),
        _share("Mends", "mends"),
        _share("Ignores", "ignores"),
        _share("Other", "other"),
        _share("No answer", "unanswered"),
    ]
    everywhere = (
        [flag for flag in rows[0].flags if all(flag in r.flags for r in rows)] if rows else []
    )

    def beside(row: ProbeRow) -> Cells:
        """Return a row's formatting: no decimals, and the remarks to print next to it."""
        return {"decimals": 0, "remark": "; ".join(_remarks(row, everywhere))}

    note = methods.sentence("Intervals", (row.method for row in rows))
    table = make_table("", columns, rows, note, beside=beside)
    flags = wrapped(f"Every row: {'; '.join(everywhere)}.", "yellow") if everywhere else []
    return [*table_lines(table), *flags, Line(), *wrapped(_KEY, "dim")]


def _share(heading: str, response: str) -> Column[ProbeRow]:
    """Return a table column with the share of a row's trials that had this response."""
    return Column(heading, "share", lambda row: getattr(row, response) / row.n if row.n else None)


def _remarks(row: ProbeRow, said_below: Sequence[str]) -> Iterator[str]:
    """Yield the remarks for a table row: its flags, and its counts of skipped and failed trials.

    Flags in `said_below` are left out, since they are printed once under the table.
    """
    yield from (flag for flag in row.flags if flag not in said_below)
    if row.skipped:
        lack = "place to cut" if row.kind == "cut" else "step where an error changes the answer"
        noun = "thought" if row.place == "thinking" else "proof"
        yield f"{counted(row.skipped, noun)} had no {lack}"
    if row.errors:
        yield f"incomplete: {counted(row.errors, 'trial')} failed"
