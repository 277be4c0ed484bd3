"""A run's results, in 80 columns."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from factor.records import INCOMPLETE, SIMULATED
from factor.report.terminal_findings import findings
from factor.report.terminal_text import (
    Columns,
    Line,
    amount,
    counted,
    dollars,
    percent,
    span,
    table,
    wrapped,
)
from factor.results.forecast import Forecast
from factor.results.rows import Row
from factor.results.summary import Summary, side_name

_HEAD = (
    ("", "", "", "95%", "valid", "right for", "", ""),
    ("", "right", "accuracy", "interval", "proofs", "wrong reason", "calls", "tokens"),
)


def results_lines(summary: Summary) -> list[Line]:
    plan = summary.record.plan
    rows = summary.rows + (summary.totals if len(plan.counts) > 1 else [])
    is_simulated = all(SIMULATED in row.flags for row in rows)
    title = f"{plan.task} on {', '.join(plan.tested)}{' (simulated)' * is_simulated}"
    columns = Columns([*_HEAD, *map(_cells, rows)])
    lines = [*wrapped(title, "bold"), Line()]
    lines += [line for row in _HEAD for line in columns.lines(row, "dim")]
    for depth, group in groupby(rows, attrgetter("depth")):
        section = list(group)
        for model, own in groupby(section, attrgetter("model")):
            heading = "all depths" if depth is None else f"depth {depth:,}"
            lines += wrapped(heading + f", {model}" * (len(plan.tested) > 1), "bold")
            for row in own:
                lines += columns.lines(_cells(row))
                notes = _notes(row, hidden=SIMULATED if is_simulated else None)
                lines += wrapped("; ".join(notes), "yellow", indent="  ")
        guesses = [f"{name} {percent(share)}" for name, share in section[0].baselines.items()]
        lines += wrapped(f"baselines: {', '.join(guesses)}" * bool(guesses), "dim", hang="  ")
    lines.append(Line())
    return lines + [line for finding in findings(summary) for line in wrapped(finding)]


def working_lines(summary: Summary) -> list[Line]:
    """The measures of working that the main table has no room for."""
    head = [
        ("", "", "", "exact", "matching", "", "", "predicted"),
        ("", "depth", "coverage", "match", "steps", "malformed", "mistakes", "accuracy"),
    ]
    body = []
    for row in summary.rows:
        name = side_name(summary.record.plan, row.model, row.agent)
        shares = (row.coverage, row.exact_match, row.matching_steps, row.malformed, row.mistakes)
        cells = [percent(share, row.n) for share in (*shares, row.predicted_accuracy)]
        if row.valid_proofs is not None:
            body.append((name, str(row.depth), *cells))
    return table(head, body) if body else []


def forecast_lines(forecast: Forecast) -> list[Line]:
    lines = []
    for prompt in forecast.prompts:
        lines.append(Line(f"--- {prompt.agent}, {prompt.role}, for {prompt.model} ---", "bold"))
        lines += [*map(Line, prompt.text.split("\n")), Line()]
    has_models = len({row.model for row in forecast.rows}) > 1
    head = [("", "depth", "calls", "to send", "tokens in", "tokens out", "price")]
    body = [
        (
            f"{row.model} {row.agent}" if has_models else row.agent,
            *(str(row.depth), amount(row.calls), amount(row.calls_to_send)),
            *("~" * row.tokens_estimated + amount(n) for n in (row.tokens_in, row.tokens_out)),
            dollars(row.cost),
        )
        for row in forecast.rows
    ]
    return [*lines, *table(head, body), Line(), *wrapped(" ".join(_forecast_words(forecast)))]


def _forecast_words(forecast: Forecast) -> Iterator[str]:
    yield f"Dry run: nothing was sent. It would send {counted(forecast.calls_to_send, 'call')},"
    yield f"and use {counted(forecast.cached, 'cached reply', 'cached replies')}."
    if forecast.cost is None:
        yield "The price is unknown: give --price IN,OUT in dollars per million tokens."
    elif forecast.worst_cost:
        yield f"That costs about {dollars(forecast.cost)}, or {dollars(forecast.worst_cost)} if"
        yield "every reply runs to its token cap."
    yield "The counts suppose right replies, with no thinking."
    if any(row.tokens_estimated for row in forecast.rows):
        yield "Tokens marked ~ are an estimate, made without the model's own tokenizer."


def _cells(row: Row) -> Sequence[str]:
    return (
        row.agent,
        f"{row.correct}/{row.n}",
        percent(row.accuracy, row.n),
        span(row.interval, row.n),
        percent(row.valid_proofs, row.n),
        percent(row.right_for_wrong_reason, row.n),
        amount(row.calls),
        amount(tokens) if (tokens := row.tokens_in + row.tokens_out) or not row.calls else "-",
    )


def _notes(row: Row, hidden: str | None) -> list[str]:
    notes = [flag for flag in row.flags if flag not in (hidden, INCOMPLETE)]
    if row.coin_accuracy is not None:
        notes.append(f"a coin given the same retries scores {percent(row.coin_accuracy)}")
    if row.thinking_valid_proofs is not None:
        valid, errors = (
            percent(x, row.n) for x in (row.thinking_valid_proofs, row.thinking_errors)
        )
        notes.append(f"of its thinking, {valid} is a valid proof and {errors} holds an error")
    unusual = {name: n for name, n in row.outcomes.items() if name not in ("correct", "wrong")}
    # So that the cap is not blamed for those.
    astray = {"truncated": f" ({row.truncated_astray:,} already wrong or looping)"}
    astray = astray if row.truncated_astray else {}
    notes += [f"{n:,} {outcome}{astray.get(outcome, '')}" for outcome, n in unusual.items() if n]
    if INCOMPLETE in row.flags:
        bounds = (
            f"{percent(row.worst_case, row.n)} at worst, {percent(row.best_case, row.n)} at best"
        )
        notes.append(f"{INCOMPLETE}: {row.n:,} of {row.planned:,} scored, so {bounds}")
    if row.cost:
        notes.append(f"cost {dollars(row.cost)}")
    return notes
