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
    """Follow the wrong value back from the call that gave the answer.

    `suspects` are those of the calls that one needs which may have spoilt it. The first whose error
    `matters` on its own is followed, so an error that changed nothing is passed by.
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
    """As in `Attempt`."""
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
