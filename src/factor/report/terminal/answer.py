"""Formats the answer, status, working and cost that `factor ask` prints."""

from factor.checking.thinking import split_thinking
from factor.judging.own_calls import is_divided
from factor.records import ERRORS, Attempt, Status
from factor.report.answers import status_meaning
from factor.report.calls import is_call_tree, status_of
from factor.report.formats import dollars
from factor.report.terminal.lines import Line, Style, wrapped
from factor.report.terminal.steps import quoted, steps_lines
from factor.report.terminal.trees import tree_lines
from factor.text import counted

_STYLES: dict[Status, Style] = {"checked": "", "unchecked": "yellow"}


def answer_lines(attempt: Attempt, calls_sent: int) -> list[Line]:
    """Return the lines that `ask` prints. `calls_sent` counts the calls that were not cached."""
    status = status_of(attempt)
    if attempt.predicted is None:
        lines = wrapped(f"No answer: {attempt.reason}.", "red")
    else:
        lines = wrapped(f"Answer: {attempt.predicted}", "bold")
    lines += wrapped(f"Status: {status}. {status_meaning(attempt)}", _STYLES.get(status, "red"))
    steps = attempt.working.steps if attempt.working else ()
    lines.append(Line())
    if is_call_tree(attempt):
        lines += tree_lines(attempt, is_brief=is_divided(attempt))
    elif attempt.nodes:
        lines += quoted(split_thinking(attempt.nodes[0].reply).visible, "  ")
        lines += steps_lines([each for each in steps if each.verdict in ERRORS], marks_first=False)
    lines.append(Line())
    if attempt.predicted is not None and attempt.reason and not attempt.candidates:
        lines += wrapped(f"Note: {attempt.reason}.", "yellow")
    return [*lines, *wrapped(_cost(attempt, calls_sent), "dim")]


def _cost(attempt: Attempt, calls_sent: int) -> str:
    """Return a sentence that gives an attempt's calls, tokens and price."""
    usage = attempt.usage
    cached = f" ({usage.calls - calls_sent:,} from the cache)" if calls_sent < usage.calls else ""
    price = "at an unknown price" if usage.cost is None else dollars(usage.cost)
    tokens = counted(usage.tokens_in + usage.tokens_out, "token")
    return f"Cost: {counted(usage.calls, 'call')}{cached}, {tokens}, {price}."
