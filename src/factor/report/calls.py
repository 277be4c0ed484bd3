"""Describes an attempt's model calls in the same way for the terminal and for the HTML report."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from factor.records import REUSED, Attempt, Node, Status
from factor.tasks.solved import NO_SUBQUESTIONS
from factor.tasks.splits import HOLE


def is_call_tree(attempt: Attempt) -> bool:
    """Return whether the attempt is shown as a tree of calls, and not as a list of steps."""
    return attempt.method in ("tree", "calls") or (
        attempt.working is None and len(attempt.nodes) > 1
    )


def status_of(attempt: Attempt) -> Status:
    """Return the status of the attempt's answer, according to the checks that need no label."""
    if attempt.predicted is None:
        return "not_found" if attempt.status == "not_found" else "failed"
    has_false_sum = attempt.working is not None and attempt.working.first_error is not None
    return attempt.status or ("failed" if has_false_sum else "unchecked")


def question_of(node: Node) -> str:
    """Return a short text for what the node's call asked."""
    if node.role == "equation" and node.question is None:
        return "worksheet"
    if node.role == "work" and node.parent is not None:
        return "chain of thought"
    if node.template is not None:
        return node.question or f"{node.role} ({node.template})"
    if node.text is not None:  # of a story that is split, only what it asks
        return node.text.rpartition(". ")[2] if node.role == "split" else node.text
    return node.question or (node.frame or "").replace(HOLE, "…")


def shown_nodes(attempt: Attempt, *, is_brief: bool = False) -> list[Node]:
    """Return the nodes to draw in the attempt's tree of calls.

    A split that named no sub-question is replaced by the call that answered it. With `is_brief`, so
    is a split whose sub-questions all went unused, and discarded equations are left out.
    """
    if attempt.method != "calls":
        return list(attempt.nodes)
    if is_brief and any(node.equation for node in attempt.nodes):
        return _without_dead_ends(attempt.nodes)
    children = Counter(each.parent for each in attempt.nodes)
    nodes = {each.id: each for each in attempt.nodes}
    for node in attempt.nodes:
        split = None if node.parent is None else attempt.nodes[node.parent]
        is_only_call = split and children[split.id] == 1 and node.part is None
        if split and is_only_call and (is_brief or split.reply.strip() in ("", NO_SUBQUESTIONS)):
            nodes[node.id] = replace(node, parent=split.parent)
            del nodes[split.id]
    return list(nodes.values())


def _without_dead_ends(nodes: Sequence[Node]) -> list[Node]:
    """Return the nodes without the equations that were discarded.

    Each remaining equation is placed under the first node that needs it. Other tries at the whole
    problem, such as a chain of thought, are kept.
    """
    standing = {node.question: node for node in nodes if node.equation and node.template}
    children: defaultdict[int | None, list[Node]] = defaultdict(list)
    for node in nodes:
        children[node.parent].append(node)
    # The reading that computed the answer comes first.
    children[0].sort(key=lambda node: (node.role == "work", node.value != nodes[0].value))
    is_solved = any(node.equation and node.value for node in nodes)
    shown: list[Node] = []
    placed: set[int] = set()
    pending: list[tuple[Node, int | None]] = [(node, None) for node in reversed(children[None])]
    while pending:
        node, parent = pending.pop()
        is_reused = node.source == REUSED
        own = standing.get(node.question, node) if is_reused else node
        if own.id in placed:
            if is_reused:
                shown.append(replace(node, parent=parent))
        elif own.role != "equation" or own.equation or own.value is not None:
            placed.add(own.id)
            is_cited = own.equation or not is_solved  # another reading's passages are no source
            shown.append(replace(own, parent=parent, sources=own.sources if is_cited else ()))
            pending += [(child, own.id) for child in reversed(children[own.id])]
    return shown


def call_notes(node: Node) -> list[str]:
    """Return notes on the node's votes and retries, and on what was corrected or assumed in it."""
    notes = []
    if len(node.calls) > 1:
        notes.append(f"{len(node.calls)} calls")
    if node.rejected:
        notes.append(f"rejected {', '.join(node.rejected)}")
    return [*notes, node.remark] if node.remark else notes
