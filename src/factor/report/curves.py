"""Builds the tables of horizons, of trends over a sweep, and of scores over repeats.

A horizon is the depth at which a curve fitted to accuracy falls to a given level.
"""

from collections.abc import Sequence

from factor.records import value_text
from factor.report.formats import percent
from factor.report.tables import Column, Shown, Table, make_table
from factor.results import methods
from factor.results.comparisons import Comparison
from factor.results.horizon import HIGH_LEVEL, Horizon
from factor.results.metrics import METRICS
from factor.results.systems import System
from factor.results.trends import Trend

_NAME = Column[System]("", "text", lambda each: each.name, "Side")


def horizon_text(horizon: Horizon) -> str:
    """Return the horizon's depth with its interval, such as "4.2 (3.1 to 5.0)"."""
    depth, (low, high) = horizon.depth, horizon.interval
    if low is None and high is None:
        return "not settled by these depths" if depth is None else f"{depth:.1f}, but unsettled"
    ends = (
        f"{high:.1f} or less"
        if low is None
        else f"{low:.1f} or more"
        if high is None
        else f"{low:.1f} to {high:.1f}"
    )
    return ends if depth is None else f"{depth:.1f} ({ends})"


def horizons(systems: Sequence[System]) -> Table:
    """Return a table of the depth at which each system's fitted accuracy falls to set levels."""

    def column(heading: str, key: str) -> Column[System]:
        def text(system: System) -> Shown | None:
            depth, interval = (getattr(system.total, each) for each in (key, f"{key}_interval"))
            return interval and _shown(depth, interval)

        return Column(heading, "text", text, key)

    fitted = [each for each in systems if each.total.horizon_interval is not None]
    levels = " or ".join(dict.fromkeys(percent(each.total.horizon_level) for each in fitted))
    columns = [
        _NAME,
        column(f"At {levels}", "horizon"),
        column(f"At {HIGH_LEVEL:.0%}", "horizon_80"),
    ]
    note = methods.sentence("95% intervals", (e.total.methods["horizon_interval"] for e in fitted))
    return make_table(
        "Horizon: the depth at which fitted accuracy falls to a level", columns, fitted, note
    )


def horizon_differences(comparisons: Sequence[Comparison]) -> Table:
    """Return a table of the difference between the horizons of each compared pair."""

    def text(each: Comparison) -> Shown:
        return _shown(each.horizon_difference, each.horizon_difference_interval or (None, None))

    def longer(each: Comparison) -> str:
        """Return "a" or "b" for the side whose horizon is significantly longer, or "unclear"."""
        low, high = each.horizon_difference_interval or (None, None)
        return (
            "a"
            if low is not None and low > 0
            else "b"
            if high is not None and high < 0
            else "unclear"
        )

    columns: list[Column[Comparison]] = [
        Column("a", "text", lambda each: each.a),
        Column("b", "text", lambda each: each.b),
        Column("a − b", "text", text, "horizon_difference"),
        Column("Longer", "text", longer),
    ]
    # A pair of which neither end is known says nothing.
    known = [e for e in comparisons if e.horizon_difference_interval not in (None, (None, None))]
    note = f"95% intervals: {methods.MOVER}. They are not adjusted for the number of pairs."
    return make_table("Differences between horizons, in levels of depth", columns, known, note)


def _shown(depth: float | None, interval: tuple[float | None, float | None]) -> Shown:
    """Return a table cell for a horizon: its depth for CSV, and with its interval for people."""
    return Shown("" if depth is None else str(depth), horizon_text(Horizon(depth, interval, 0)))


def trends_table(trends: Sequence[Trend]) -> Table:
    """Return a table of the slope of the main metric against each swept setting."""
    columns: list[Column[Trend]] = [
        Column("Model or agent", "text", lambda each: each.name, "Side"),
        Column("Swept", "text", lambda each: each.key),
        Column("From", "cell", lambda each: value_text(each.values[0])),
        Column("To", "cell", lambda each: value_text(each.values[-1])),
        Column("n", "count", lambda each: each.n),
        Column("Slope", "slope", lambda each: each.slope),
        Column("95% interval", "slopes", lambda each: each.interval),
        Column("p", "p", lambda each: each.p),
        Column("Adjusted p", "p", lambda each: each.p_holm, key="Holm"),
    ]
    notes = (
        "A slope is of a straight line, in percentage points for each unit of what was swept.",
        methods.sentence("Intervals", (each.interval_method for each in trends)),
        methods.sentence("Tests", (each.test_method for each in trends)),
    )
    metric = METRICS[trends[0].metric].title.lower() if trends else ""
    return make_table(f"Trends in {metric}", columns, trends, " ".join(notes))


def repeats(systems: Sequence[System]) -> Table:
    """Return a table of pass@k and majority vote, at each power of two and at the largest k."""

    def share(name: str, heading: str) -> list[Column[tuple[System, int]]]:
        """Return the column of the result field `name`, and the column of its interval."""

        def at(field: str) -> Column[tuple[System, int]]:
            is_interval = field != name
            return Column(
                "95% interval" if is_interval else heading,
                "interval" if is_interval else "share",
                lambda row: getattr(row[0].total, field).get(row[1]),
                field,
            )

        return [at(name), at(f"{name}_interval")]

    rows = [
        (each, k)
        for each in systems
        for k in each.total.pass_at or ()
        if k.bit_count() == 1 or k == max(each.total.pass_at or ())
    ]
    columns: list[Column[tuple[System, int]]] = [
        Column("", "text", lambda row: row[0].name, "Side"),
        Column("k", "count", lambda row: row[1]),
        *share("pass_at", "Pass at k"),
        *share("majority_at", "Majority at k"),
    ]
    note = methods.sentence("Intervals", (e.total.methods.get("pass_at_interval") for e in systems))
    return make_table(
        "Of k repeats: any is right, or their commonest answer is", columns, rows, note
    )
