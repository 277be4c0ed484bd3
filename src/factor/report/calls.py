"""What the terminal and the report both say about an attempt's calls."""

from factor.records import Attempt, Node
from factor.tasks.splits import HOLE


def is_call_tree(attempt: Attempt) -> bool:
    """As against one reply, or one chain of steps."""
    return attempt.method == "tree" or (attempt.working is None and len(attempt.nodes) > 1)


def question_of(node: Node) -> str:
    return node.question or (node.frame or "").replace(HOLE, "…")


def call_notes(node: Node) -> list[str]:
    """Its votes and retries."""
    notes = []
    if len(node.calls) > 1:
        notes.append(f"{len(node.calls)} calls")
    if node.rejected:
        notes.append(f"rejected {', '.join(node.rejected)}")
    return notes
