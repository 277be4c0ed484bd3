"""Tables of what no one score says: where a score falls with depth, and what repeats add."""

from collections.abc import Sequence

from factor.report.formats import percent
from factor.report.tables import Column, Shown, Table, make_table
from factor.results.horizon import Horizon
from factor.results.systems import System

_NAME = Column[System]("", "text", lambda each: each.name, "Side")


def horizon_text(horizon: Horizon) -> str:
    depth, (low, high), _ = horizon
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
    def text(system: System) -> Shown:
        row = system.total
        horizon = Horizon(row.horizon, row.horizon_interval or (None, None), row.horizon_level or 0)
        return Shown("" if row.horizon is None else str(row.horizon), horizon_text(horizon))

    fitted = [each for each in systems if each.total.horizon_interval is not None]
    levels = " or ".join(dict.fromkeys(percent(each.total.horizon_level) for each in fitted))
    columns = [_NAME, Column("Depth (95% interval)", "text", text, "horizon")]
    return make_table(f"Horizon: where fitted accuracy falls to {levels}", columns, fitted)


def repeats(systems: Sequence[System]) -> Table:
    def share(name: str, heading: str) -> list[Column[tuple[System, int]]]:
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
    return make_table("Of k repeats: any is right, or their commonest answer is", columns, rows)
