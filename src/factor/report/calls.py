"""What the terminal and the report both say about an attempt's calls."""

from collections import Counter
from dataclasses import replace

from factor.records import Attempt, Node
from factor.tasks.solved import NO_SUBQUESTIONS
from factor.tasks.splits import HOLE


def is_call_tree(attempt: Attempt) -> bool:
    """As against one reply, or one chain of steps."""
    return attempt.method in ("tree", "calls") or (
        attempt.working is None and len(attempt.nodes) > 1
    )


def question_of(node: Node) -> str:
    if node.template is not None:
        return node.question or f"{node.role} ({node.template})"
    if node.text is not None:  # of a story that is split, only what it asks
        return node.text.rpartition(". ")[2] if node.role == "split" else node.text
    return node.question or (node.frame or "").replace(HOLE, "…")


def shown_nodes(attempt: Attempt, *, is_brief: bool = False) -> list[Node]:
    """Where a split named no sub-question, the call that answered stands in its place.

    In brief, so it does where none of those that it named was used.
    """
    if attempt.method != "calls":
        return list(attempt.nodes)
    children = Counter(each.parent for each in attempt.nodes)
    nodes = {each.id: each for each in attempt.nodes}
    for node in attempt.nodes:
        split = None if node.parent is None else attempt.nodes[node.parent]
        is_only_call = split and children[split.id] == 1 and node.part is None
        if split and is_only_call and (is_brief or split.reply.strip() in ("", NO_SUBQUESTIONS)):
            nodes[node.id] = replace(node, parent=split.parent)
            del nodes[split.id]
    return list(nodes.values())


def call_notes(node: Node) -> list[str]:
    """Its votes and retries."""
    notes = []
    if len(node.calls) > 1:
        notes.append(f"{len(node.calls)} calls")
    if node.rejected:
        notes.append(f"rejected {', '.join(node.rejected)}")
    return notes
