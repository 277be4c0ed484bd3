"""Formats an attempt's calls as a tree."""

from collections.abc import Iterator

from factor.checking.thinking import split_thinking
from factor.errors import excerpt
from factor.records import COMPUTED, ERRORS, ORACLE, PARSER, REUSED, Attempt, Node
from factor.report.calls import call_notes, question_of, shown_nodes
from factor.report.terminal.lines import WIDTH, Line, Style
from factor.report.terminal.steps import hanging, quoted, steps_lines, thinking_lines

_DEEPEST_INDENT = 16
_MARKS: dict[str | None, tuple[str, Style]] = {
    "right": ("✓ ", ""),
    "local": ("✗ ", "red"),
    "inherited": ("~ ", "yellow"),
}


def tree_lines(attempt: Attempt, *, is_brief: bool = False) -> Iterator[Line]:
    """Yield the attempt's tree. With `is_brief`, show only questions, answers and wrong steps."""
    nodes = shown_nodes(attempt, is_brief=is_brief)
    last_child = {node.parent: node.id for node in nodes}
    rails: dict[int | None, str] = {None: ""}
    is_first = True
    for node in nodes:
        is_last = last_child[node.parent] == node.id
        above = rails[node.parent]
        branch, rail = ("└ ", "  ") if is_last else ("├ ", "│ ")
        if node.parent is None:
            branch = rail = ""
        rails[node.id] = (above + rail)[-2 * _DEEPEST_INDENT :]
        text, style = _own_text(node, attempt) if attempt.method == "calls" else _node_text(node)
        if node.verdict == "local" and is_first:
            text, is_first = f"{text}  <- first wrong call", False
        if node.id == attempt.blamed:
            text += " (to blame)"
        inside = f"  {rails[node.id]}" + ("│ " if node.id in last_child else "  ")
        if attempt.method == "calls" or node.text:
            yield from hanging(f"  {above}{branch}", text, style, inside)
        else:
            yield Line(f"  {above}{branch}{text}", style)
            inside = f"  {rails[node.id]}  "
        for source in node.sources:
            place = f"{source.place}: " if source.file else ""
            yield from hanging(inside, place + excerpt(source.text, 200), "dim", inside + "  ")
        if is_brief or node.equation:
            wrong = [each for each in node.steps if each.verdict in ERRORS]
            yield from steps_lines(wrong, inside, marks_first=False)
        else:
            yield from _inside_lines(
                node, attempt.problem.statement, inside, has_parts=node.id in last_child
            )


def _inside_lines(node: Node, problem: str, indent: str, *, has_parts: bool) -> Iterator[Line]:
    """Yield what stands under a node's own line: its prompt, thinking, steps and reply."""
    if node.template is not None and node.question is None:
        brief = problem if len(problem) <= WIDTH else "[the problem]"
        yield from quoted((node.text or "").replace(problem, brief), indent, ">", "dim")
    yield from thinking_lines(node, None, indent)
    yield from steps_lines(node.steps, indent, marks_first=node.verdict != "local" or not node.text)
    reply = split_thinking(node.reply).visible.strip()
    is_told = node.steps or reply == node.value or (has_parts and not node.failure)
    if node.template is not None and not is_told:
        yield from quoted(reply, indent)


def _own_text(node: Node, attempt: Attempt) -> tuple[str, Style]:
    """Return the line and style for a call that a strategy made with a prompt of its own."""
    is_sequel = node.role == "combine" and node.parent is not None
    text = node.equation or ("from those" if is_sequel else question_of(node))
    if node.value is not None and not text.endswith(f"= {node.value}"):
        text += f" → {excerpt(node.value, 200)}"
    notes = _notes(node)
    if node.source not in (attempt.model, ORACLE, REUSED, COMPUTED):
        notes.append(f"by {node.source}")
    mark, style = _MARKS.get(node.verdict, ("", ""))
    return f"{mark}{text}  {'; '.join(notes)}".rstrip(), style


def _node_text(node: Node) -> tuple[str, Style]:
    """Return the line and style for a node that splits an expression or answers a piece of one."""
    question = question_of(node)
    if node.role == "split" and node.source == PARSER:
        return question, "dim"
    if node.role == "split":
        text = f"{question} → {excerpt(node.reply.strip(), 200) or node.frame or ''}"
    else:
        sign = "→" if node.text else "="
        text = f"{question} {sign} {node.value or repr(excerpt(node.reply.strip()))}"
    mark, style = _MARKS.get(node.verdict, _MARKS["inherited"])
    return f"{mark}{text}  {'; '.join(_notes(node))}".rstrip(), style


def _notes(node: Node) -> list[str]:
    """Return the notes that follow a node's line, such as its error and its right value."""
    notes = call_notes(node)
    if node.source in (ORACLE, REUSED):
        notes.append(node.source)
    if node.failure:
        notes.append(node.failure)
    elif node.verdict in ("local", "inherited"):
        notes.append(f"{node.verdict} error")
    if node.expected is not None:
        notes.append(f"should be {node.expected}")
    return notes
