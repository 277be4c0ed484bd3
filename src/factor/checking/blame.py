"""Traces a failure to the call where it began, in any trace, and counts each role's errors."""

from collections.abc import Callable, Sequence

from factor.records import COMPUTED, ORACLE, PARSER, REUSED, Attempt, Blame, Node

_BLAME: dict[str, Blame] = {"split": "split", "combine": "recombination"}


def blame(
    attempt: Attempt,
    last: Node | None,
    suspects: Callable[[Node], Sequence[Node]],
    matters: Callable[[Node], bool],
) -> None:
    """Record on the attempt which call caused its wrong answer, tracing back from the call `last`.

    `suspects` returns the calls that a call depends on and that may have made it wrong. The first
    whose error `matters` on its own is followed, so an error that changed nothing is skipped. A
    call that failed outright is blamed without any tracing.
    """
    culprit = next((node for node in attempt.nodes if node.failure), None)
    while culprit is None and last is not None:
        earlier = suspects(last)
        cause = (
            next(filter(matters, earlier), earlier[0]) if earlier[1:] else next(iter(earlier), last)
        )
        culprit, last = (last, None) if cause is last else (None, cause)
    if culprit is not None:
        attempt.blamed, attempt.blame = culprit.id, _BLAME.get(culprit.role, "leaf")


def call_errors(
    nodes: Sequence[Node], is_wrong: Callable[[Node], bool]
) -> dict[str, tuple[int, int, int]]:
    """Count model calls by purpose (such as "split" or "answer"), with their errors.

    Each purpose maps to the numbers of (calls, wrong replies, unusable replies). Results that did
    not come from a model, such as reused answers, are not counted.
    """
    errors: dict[str, tuple[int, int, int]] = {}
    for node in nodes:
        if node.source not in (PARSER, ORACLE, REUSED, COMPUTED):
            calls, wrong, useless = errors.get(node.role, (0, 0, 0))
            if node.failure is not None:
                useless += 1
            elif is_wrong(node):
                wrong += 1
            errors[node.role] = (calls + 1, wrong, useless)
    return errors
