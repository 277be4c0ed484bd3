"""Turns an attempt's tree of calls into data for the page's script."""

from collections.abc import Callable, Sequence
from typing import Any

from factor.errors import excerpt
from factor.records import COMPUTED, PARSER, REUSED, SOUND, Attempt, Node, Step, first_error
from factor.report.calls import call_notes, question_of
from factor.report.document.highlights import highlighted_split, shortened
from factor.report.document.problems import citation
from factor.report.document.steps import MOST_STEP, steps_details
from factor.tasks.task import Task

# Stores the calls of a node, and returns the place of each and the marks in its reply.
CallsOf = Callable[[Node, Sequence[Step]], list[list[Any]]]
_MOST_NODES = 20_000


def tree_details(task: Task | None, attempt: Attempt, calls_of: CallsOf) -> dict[str, Any]:
    """Return the attempt's nodes for the script, and the number that were left out."""
    first_wrong = next((each.id for each in attempt.nodes if _is_wrong(each)), None)
    nodes = _within_limit(attempt.nodes, {first_wrong, attempt.blamed})
    has_equations = any(each.role == "equation" for each in attempt.nodes)
    if has_equations:  # of several tries at the whole problem, the one that was used comes first
        nodes.sort(key=lambda each: each.parent == 0 and each.value != attempt.predicted)
    shown = []
    for node in nodes:
        details = _node(task, node, attempt, calls_of)
        if node.id == first_wrong:
            details["isFirstError"] = True
        # The first reply of `equations` only names the goal, and may have been discarded.
        is_head = attempt.method == "calls" and node.id == 0 and node.role == "split"
        if is_head and (has_equations or (node.value is None and attempt.predicted)):
            details["reply"] = shortened(attempt.predicted or "no answer", MOST_STEP)
        shown.append(details)
    return {"nodes": shown, "more": len(attempt.nodes) - len(nodes)}


def _is_wrong(node: Node) -> bool:
    """Return whether the model made an error in this call, and did not just inherit one."""
    has_error = node.verdict == "local" or first_error(node.steps) is not None
    return has_error and node.source != PARSER


def _within_limit(nodes: Sequence[Node], errors: set[int | None]) -> list[Node]:
    """Return the first nodes up to the limit, and the nodes in `errors` with their ancestors."""
    needed = set(errors)
    for node in reversed(nodes):
        if node.id in needed:
            needed.add(node.parent)
    return [node for node in nodes if node.id < _MOST_NODES or node.id in needed]


def _node(task: Task | None, node: Node, attempt: Attempt, calls_of: CallsOf) -> dict[str, Any]:
    """Return one call of an attempt's tree, as data for the report page's script."""
    has_own_prompt = node.template is not None
    is_model_split = node.role == "split" and node.source != PARSER and not has_own_prompt
    reply = node.reply.strip() if is_model_split or node.value is None else node.value
    if node.equation and node.value is None:  # the equation already shows what was replied
        reply = ""
    elif has_own_prompt and node.value is None:
        reply = excerpt(" ".join(reply.split()), 80)
    notes = [node.failure, *call_notes(node)]
    if node.role == "equation" and node.equation is None and node.value is None:
        notes.append("not used")
    notes += [citation(each) if each.file else f'"{each.text}"' for each in node.sources]
    if node.source == REUSED:
        notes.append("reused from an earlier call")
    elif node.source not in (attempt.model, PARSER, COMPUTED):
        notes.append(f"by {node.source}")
    shown: dict[str, Any] = {
        "id": node.id,
        "parent": node.parent,
        "question": shortened(node.equation or question_of(node), MOST_STEP),
        "sign": "→" if is_model_split or has_own_prompt or attempt.problem.text else "=",
        "reply": shortened(reply, MOST_STEP),
        "verdict": None if node.source == PARSER else node.verdict,
        "expected": node.expected and shortened(node.expected, MOST_STEP),
        "blamed": node.id == attempt.blamed or None,
        "note": shortened("; ".join(each for each in notes if each), MOST_STEP) or None,
        "calls": calls_of(node, node.steps) or None,
    }
    # A sound equation's only step would repeat the equation.
    if steps := [each for each in node.steps if not (node.equation and each.verdict in SOUND)]:
        shown |= steps_details(task, attempt.problem, steps, node)
    is_wrong_split = is_model_split and node.verdict == "local" and len(reply) <= MOST_STEP
    if is_wrong_split and task and not attempt.problem.text:
        shown["marked"] = highlighted_split(task, reply, node.question or "")
        shown["markedExpected"] = [shown["expected"]]
    return {key: value for key, value in shown.items() if value is not None}
