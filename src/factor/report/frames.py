"""Turns a run's results into a pandas DataFrame, with a single value in each cell."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from factor.errors import FactorError
from factor.records import Plan
from factor.results.metrics import METRICS
from factor.results.rows import ResultRow

# These are None where they have no columns.
_TABLES: tuple[str, ...] = (
    "blame",
    "call_errors",
    "by_seed",
    "by_shot_seed",
    "pass_at",
    "majority_at",
)
_TABLES += ("pass_at_interval", "majority_at_interval")


def data_frame(records: Iterable[Mapping[str, Any]]) -> Any:
    """Return the records as a pandas DataFrame, or raise FactorError if pandas is missing."""
    try:
        import pandas
    except ImportError:
        raise FactorError("to_pandas needs pandas: pip install pandas") from None
    return pandas.DataFrame(list(records))


def flat_row(row: ResultRow, plan: Plan) -> dict[str, Any]:
    """Return a row of results with no nested values. Its `seed` is None if seeds are pooled."""
    values = asdict(row)
    for each in (metric for metric in METRICS.values() if metric.has_interval):
        values[each.interval] = _ends(values[each.interval])
    for name in ("pass_at_interval", "majority_at_interval"):
        values[name] = values[name] and {k: _ends(each) for k, each in values[name].items()}
    for name in ("horizon_interval", "horizon_80_interval"):
        values[name] = _ends(values[name])
    values["methods"] = "; ".join(f"{key}: {method}" for key, method in row.methods.items())
    values["flags"] = ", ".join(row.flags)
    values["reasons"] = "; ".join(f"{count} {reason}" for reason, count in row.reasons.items())
    values["seed"] = None if plan.problems_by_seed or row.k is None else plan.seed
    return dict(_flattened(values, ""))


def _ends(interval: tuple[float, float] | None) -> dict[str, float | None]:
    """Return an interval as a mapping with the keys "low" and "high"."""
    return dict(zip(("low", "high"), interval or (None, None), strict=True))


def _flattened(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield the (key, value) pairs of nested mappings, with nested keys joined by underscores."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}_")
        elif value is not None or key not in _TABLES:
            yield f"{prefix}{key}".replace(" ", "_"), value
