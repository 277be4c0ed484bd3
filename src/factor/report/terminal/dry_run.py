"""Formats what `--dry-run` prints: the calls that a run would send, and their cost."""

from collections.abc import Iterator

from factor.report.formats import amount, dollars
from factor.report.tables import Column, make_table
from factor.report.terminal.lines import Line, wrapped
from factor.report.terminal.tables import table_lines
from factor.results.forecast import Forecast, ForecastRow
from factor.text import counted


def forecast_lines(forecast: Forecast) -> list[Line]:
    """Return the terminal lines of a dry run: sample prompts, and the expected calls and cost."""
    lines = []
    for prompt in forecast.prompts:
        lines.append(Line(f"--- {prompt.agent}, {prompt.role}, for {prompt.model} ---", "bold"))
        lines += [*map(Line, prompt.text.split("\n")), Line()]
    has_models = len({row.model for row in forecast.rows}) > 1
    columns: list[Column[ForecastRow]] = [
        Column("", "text", lambda row: f"{row.model} {row.agent}" if has_models else row.agent),
        Column("Depth", "count", lambda row: row.depth or None),
        Column("Calls", "amount", lambda row: row.calls),
        Column("To send", "amount", lambda row: row.calls_to_send),
        Column("Tokens in", "cell", lambda row: _tokens(row, row.tokens_in)),
        Column("Tokens out", "cell", lambda row: _tokens(row, row.tokens_out)),
        Column("Price", "cell", lambda row: "unknown" if row.cost is None else dollars(row.cost)),
    ]
    table = table_lines(make_table("", columns, forecast.rows).without_blank_columns())
    return [*lines, *table, Line(), *wrapped(" ".join(_sentences(forecast)))]


def _tokens(row: ForecastRow, count: int) -> str:
    """Return a count of tokens as text, led by "~" if the row's counts are estimates."""
    return f"~{amount(count)}" if row.tokens_estimated else amount(count)


def _sentences(forecast: Forecast) -> Iterator[str]:
    """Yield the pieces of the paragraph that sums up the forecast."""
    yield f"Dry run: nothing was sent. It would send {counted(forecast.calls_to_send, 'call')},"
    yield f"and use {counted(forecast.cached, 'cached reply', 'cached replies')}."
    if forecast.cost is None:
        yield "The price is unknown: give --price IN,OUT in dollars per million tokens."
    elif forecast.worst_cost:
        yield f"That costs about {dollars(forecast.cost)}, or {dollars(forecast.worst_cost)} if"
        yield "each agent makes all the calls that it may, and each reply runs to its token cap."
    elif forecast.cost:
        yield f"That costs about {dollars(forecast.cost)}. A strategy of your own has no known"
        yield "bound on its calls: set one on the price with --max-cost."
    if (shared := forecast.with_one_set) is not None:
        yield "With --shot-seed each, problems share no examples, so a prefix cache must read"
        yield f"{forecast.new_tokens_in:,} tokens anew. With one set it would read"
        yield f"{shared.new_tokens_in:,}, in {counted(shared.calls_to_send, 'call')}."
    yield "The counts assume right replies, with no thinking."
    if any(row.tokens_estimated for row in forecast.rows):
        yield "Tokens marked ~ are an estimate, made without the model's own tokenizer."
