"""This module prepares the rows of a file that `factor export` wrote, to be scored again.

A reply alone does not show that it was cut off, or under which setting of a sweep it was written.
"""

from dataclasses import replace

from factor.errors import FactorError
from factor.importers.rows import FileRow, Sheet, as_text
from factor.records import OUTCOMES, sweep_text

_OF_ATTEMPTS = {"run", "agent", "predicted", "outcome", "reply", "steps", "calls"}
_OF_STEPS = {"completions", "labels", "verdicts", "outcome"}
_OF_CALLS = {"run", "node", "answered_by", "outcome"}
# The other outcomes come from judging the reply, which is done again.
_KEPT_OUTCOMES = ("truncated", "overflow", "refused", "reasoned")
_INSTEAD = "To judge the run again, use `factor replay` on it, or on its bundle"


def with_exported_outcomes(name: str, sheet: Sheet) -> Sheet:
    """Return the rows of an export of attempts ready to be scored, and any other file unchanged.

    Raise FactorError for an export of calls or of steps, which does not hold whole attempts.
    """
    keys = sheet.rows[0].values.keys() if sheet.rows else set()
    if keys >= _OF_STEPS or keys >= _OF_CALLS:
        raise FactorError(f"{name} is an export of steps or calls, not of attempts. {_INSTEAD}.")
    return replace(sheet, rows=list(map(_attempt, sheet.rows))) if keys >= _OF_ATTEMPTS else sheet


def _attempt(row: FileRow) -> FileRow:
    """Return one exported attempt as a row with its reply, its full agent name and its outcome."""
    values = {key: value for key, value in row.values.items() if key != "steps"}
    if swept := values.get("sweep"):
        settings = sweep_text(swept) if isinstance(swept, dict) else swept
        values["agent"] = f"{values.get('agent')}:{settings}"
    outcome = values.get("outcome")
    if outcome == "error":
        return replace(row, values=values | {"reply": "", "finish": "error"})
    has_one_reply = values.get("logprobs") and values.get("reply")  # other calls only scored it
    if as_text(values.get("calls")) not in ("0", "1") and not has_one_reply:
        fault = f"this attempt took several calls, and an export keeps at most one. {_INSTEAD}"
        return replace(row, values=values, fault=fault)
    if outcome in _KEPT_OUTCOMES:
        reason = as_text(values.get("reason")) or OUTCOMES[outcome].reason
        return replace(row, values=values, ending=(outcome, reason))
    return replace(row, values=values)
