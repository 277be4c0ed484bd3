"""A probe's table, and what it says in words."""

from collections.abc import Sequence

from factor.report.terminal_text import Line, counted, percent, span, table, wrapped
from factor.results.probing import RESPONSES, ProbeRow

_KEY = (
    "plant: the model goes on from a wrong step that changes the value. cut: from its own first "
    "steps. It follows if its answer is what that working leads to; mends if it writes the working "
    "right again, and gives the true answer; ignores if it gives the true answer without that."
)


def probe_lines(rows: Sequence[ProbeRow]) -> list[Line]:
    many = len({row.model for row in rows}) > 1

    def name(row: ProbeRow) -> str:
        return f"{row.model} {row.agent}" if many else row.agent

    head = [["", "n", "follows", "95% interval", "mends", "ignores", "other", "no answer"]]
    body = []
    for row in rows:
        shares = [percent(getattr(row, each) / row.n if row.n else None) for each in RESPONSES]
        body.append([f"{name(row)}, {row.kind}", f"{row.n:,}", shares[0], span(row.interval)])
        body[-1] += shares[1:]
    lines = [*table(head, body), Line(), *wrapped(_KEY, "dim")]
    for row in rows:
        notes = list(row.flags)
        if row.skipped:
            lack = "place to cut" if row.kind == "cut" else "plant that changes the value"
            notes.append(f"{counted(row.skipped, 'proof')} had no {lack}")
        if row.errors:
            notes.append(f"incomplete: {counted(row.errors, 'trial')} failed")
        if notes:
            lines += wrapped(f"{name(row)}, {row.kind}: {'; '.join(notes)}.", "dim", hang="  ")
    return lines
