"""Attempts and proofs, step by step, with the first wrong one marked."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from factor.checking.thinking import part_thinking, thinking_of
from factor.errors import excerpt
from factor.records import (
    ERRORS,
    ORACLE,
    OUTCOMES,
    PARSER,
    REUSED,
    SOUND,
    WORKING_HIDDEN,
    Attempt,
    Node,
    Step,
    Working,
    first_error,
)
from factor.report.calls import call_notes, is_call_tree, question_of
from factor.report.formats import percent
from factor.report.terminal.lines import WIDTH, Line, Style, wrapped
from factor.results.metrics import right_for_wrong_reason, valid_proofs

_DEEPEST_INDENT = 16
_MOST_REPLY_LINES = 12


def steps_lines(steps: Sequence[Step], indent: str = "  ") -> Iterator[Line]:
    first = first_error(steps)
    width = min(max((len(step.text) for step in steps), default=0), 48)
    for index, step in enumerate(steps):
        is_sound, is_error = step.verdict in SOUND and not step.leap, step.verdict in ERRORS
        mark = "✓" if is_sound else "✗" if is_error else "?"
        style: Style = "" if is_sound else "red" if is_error else "yellow"
        verdict: str = step.verdict
        if step.leap and not is_error:
            verdict = "a leap: right, but not worked out"
        elif step.operations > 1:
            verdict += f" ({step.operations} operations)"
        if index == first:
            verdict += "  <- first wrong step"
        yield Line(f"{indent}{mark} {step.text.ljust(width)}  {verdict}", style)
        if step.note and not is_sound:
            yield Line(f"{indent}    {step.note}", "dim")
        if step.expected and not is_sound:
            yield Line(f"{indent}    should be: {step.expected}", "green")


def checked_lines(
    steps: Sequence[Step], coverage: float | None, indent: str = ""
) -> Iterator[Line]:
    """The steps, and how much of the problem they do, unless that is all of it."""
    yield from steps_lines(steps, indent)
    if steps and coverage is not None and coverage < 1:
        yield Line(f"{indent}correct steps cover {percent(coverage)} of the operations", "dim")


def attempts_lines(attempts: Iterable[Attempt], *, name_models: bool) -> Iterator[Line]:
    """The attempts at one problem."""
    for index, attempt in enumerate(attempts):
        if index == 0:
            problem = attempt.problem
            yield from map(Line, problem.definitions)
            yield Line(f"{problem.expression} = {attempt.answer}", "bold")
            yield Line(f"depth {problem.depth:,}, id {problem.id}", "dim")
        yield Line()
        yield from _heading(attempt, name_models)
        if is_call_tree(attempt):
            yield from _tree_lines(attempt)
        else:
            yield from _reply_lines(attempt)


def problems_lines(attempts: Iterable[Attempt]) -> Iterator[Line]:
    """A line for each problem, with a mark for each attempt at it."""
    for position, group in groupby(attempts, lambda each: each.position):
        tries = list(group)
        marks = " ".join(OUTCOMES[each.outcome].mark for each in tries)
        start = f"{position + 1:>4}  {marks}  "
        end = f" = {excerpt(tries[0].answer, 12)}"
        width = max(20, WIDTH - len(start) - len(end))
        yield Line(start + excerpt(tries[0].problem.expression, width) + end)


def _heading(attempt: Attempt, name_models: bool) -> list[Line]:
    name = f"{attempt.agent} on {attempt.model}" if name_models else attempt.agent
    if attempt.repeat:
        name += f", repeat {attempt.repeat + 1}"
    if attempt.flags:
        name += f" ({', '.join(attempt.flags)})"
    result: str = attempt.outcome
    if attempt.predicted is not None:
        result += f", said {attempt.predicted}"
    elif attempt.reason is not None:
        result += f": {attempt.reason}"
    if valid_proofs.measure(attempt):
        result += ", with a valid proof"
    elif right_for_wrong_reason.measure(attempt):
        result += ", for the wrong reason"
    return wrapped(f"{name}: {result}", "bold")


def _reply_lines(attempt: Attempt) -> Iterator[Line]:
    working = attempt.working
    for node in attempt.nodes:
        yield from (Line(f"  rejected: {text}", "dim") for text in node.rejected)
        yield from _thinking_lines(node, attempt.thinking, "  ")
    if WORKING_HIDDEN in attempt.flags:
        tokens = f"{attempt.usage.tokens_thinking:,} tokens"
        yield Line(f"  The model thought for {tokens}, but that working is hidden.", "dim")
    if attempt.thinking is not None:
        yield Line("  reply", "dim")
    if working is not None and working.steps:
        yield from checked_lines(working.steps, working.coverage, "  ")
        if working.equalities != working.equalities_read:
            read = f"{working.equalities_read} of {working.equalities} equalities could be read"
            yield Line(f"  {read}", "dim")
    elif attempt.nodes:
        yield from _quoted(part_thinking(attempt.nodes[-1].reply).visible, "  ")


def _thinking_lines(node: Node, checked: Working | None, indent: str) -> Iterator[Line]:
    if text := thinking_of(node.reply, node.thinking):
        is_proof = checked is not None and checked.valid_proof
        yield Line(f"{indent}thinking, a valid proof" if is_proof else f"{indent}thinking", "dim")
        yield from _quoted(text, indent)
    if checked is not None:
        yield from checked_lines(checked.steps, checked.coverage, indent)


def _quoted(text: str, indent: str) -> Iterator[Line]:
    lines = text.strip().split("\n") if text.strip() else []
    yield from (Line(f"{indent}| {excerpt(each, 400)}") for each in lines[:_MOST_REPLY_LINES])
    if len(lines) > _MOST_REPLY_LINES:
        yield Line(f"{indent}... and {len(lines) - _MOST_REPLY_LINES:,} more lines", "dim")


def _tree_lines(attempt: Attempt) -> Iterator[Line]:
    last_child = {node.parent: node.id for node in attempt.nodes}
    rails: dict[int | None, str] = {None: ""}
    is_first = True
    for node in attempt.nodes:
        is_last = last_child[node.parent] == node.id
        above = rails[node.parent]
        branch, rail = ("└ ", "  ") if is_last else ("├ ", "│ ")
        if node.parent is None:
            branch = rail = ""
        rails[node.id] = (above + rail)[-2 * _DEEPEST_INDENT :]
        text, style = _node_text(node)
        if node.verdict == "local" and is_first:
            text, is_first = f"{text}  <- first wrong call", False
        if node.id == attempt.blamed:
            text += " (to blame)"
        yield Line(f"  {above}{branch}{text}", style)
        yield from _thinking_lines(node, None, f"  {rails[node.id]}  ")
        yield from steps_lines(node.steps, f"  {rails[node.id]}  ")


def _node_text(node: Node) -> tuple[str, Style]:
    question, notes = question_of(node), call_notes(node)
    if node.source in (ORACLE, REUSED):
        notes.append(node.source)
    if node.role == "split" and node.source == PARSER:
        return question, "dim"
    if node.role == "split":
        text = f"{question} → {excerpt(node.reply.strip(), 200) or node.frame or ''}"
    else:
        text = f"{question} = {node.value or repr(excerpt(node.reply.strip()))}"
    if node.failure:
        notes.append(node.failure)
    elif node.verdict == "local":
        notes.append("local error")
    elif node.verdict == "inherited":
        notes.append("inherited error")
    if node.expected is not None:
        notes.append(f"should be {node.expected}")
    marks: dict[str | None, tuple[str, Style]] = {"right": ("✓", ""), "local": ("✗", "red")}
    mark, style = marks.get(node.verdict, ("~", "yellow"))
    return f"{mark} {text}  {'; '.join(notes)}".rstrip(), style
