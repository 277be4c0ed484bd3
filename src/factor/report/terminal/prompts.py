"""Formats the full prompt and reply of each call, with nothing wrapped or shortened."""

from collections.abc import Iterable, Iterator

from factor.models.layout import as_text
from factor.records import Attempt
from factor.report.exchanges import Exchanges
from factor.report.terminal.lines import Line, Style, wrapped
from factor.text import counted


def prompts_lines(attempts: Iterable[Attempt], exchanges: Exchanges) -> Iterator[Line]:
    """Yield terminal lines that show every prompt and reply of the attempts."""
    for attempt in attempts:
        made = list(exchanges.of_attempt(attempt))
        who = f"{attempt.agent} on {attempt.model}"
        if attempt.repeat:
            who += f", repeat {attempt.repeat + 1}"
        if not made:
            yield Line(f"=== {who}: no call is stored ===", "bold")
            if attempt.origin:
                for node in attempt.nodes:
                    yield from _part(f"read from {attempt.origin}", node.reply, "green")
        for number, (node, each) in enumerate(made, 1):
            by = f" by {node.source}" if node.source != attempt.model else ""
            yield Line(f"=== {who}: call {number} of {len(made)}, {node.role}{by} ===", "bold")
            yield from wrapped(each.caveat, "yellow")
            reply = each.reply
            yield from _part(f"sent, {counted(reply.tokens_in, 'token')}", as_text(each.messages))
            if reply.thinking:
                yield from _part("thinking", reply.thinking)
            ended = f"{counted(reply.tokens_out, 'token')}, finish: {reply.finish}"
            yield from _part(f"received, {ended}", reply.text, "green")
            yield Line()


def _part(heading: str, text: str, style: Style = "") -> Iterator[Line]:
    """Yield a heading, and then the text line by line."""
    yield Line(f"--- {heading} ---", "dim")
    yield from (Line(each, style) for each in text.split("\n"))
