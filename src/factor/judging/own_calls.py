"""Judges the calls that a strategy made with prompts of its own, each against what it is about."""

from collections.abc import Sequence
from dataclasses import replace

from factor.checking.blame import blame, call_errors
from factor.kinds import Kind
from factor.records import COMPUTED, REUSED, WHOLE, Attempt, Node, Working

ROLES_WITHOUT_ANSWERS = ("split", "critique", "equation")


def answering_calls(attempt: Attempt) -> list[Node]:
    """Return the attempt's model calls that answer the problem or one of its subquestions.

    This also sets each call's `about` field to the question that it answers. A call that names no
    question, but gave the attempt's answer, counts as answering the whole problem.
    """
    problem = attempt.problem
    asked = (node for node in attempt.nodes if node.source not in (REUSED, COMPUTED))
    calls = [node for node in asked if node.equation or node.role not in ROLES_WITHOUT_ANSWERS]
    for node in calls:
        about = node.about or node.question  # a node of format 2 has only the second
        is_whole = (
            about in (problem.text, problem.expression) if about else node.id == attempt.answered_by
        )
        node.about = WHOLE if is_whole else about
    return calls


def is_divided(attempt: Attempt) -> bool:
    """Return whether a strategy that writes its own prompts split the problem into subquestions.

    It is false if every call asks for a solution to the whole problem.
    """
    return attempt.method == "calls" and any(
        node.role == "split" or node.about not in (None, WHOLE) for node in attempt.nodes
    )


def judge_divided(kind: Kind, attempt: Attempt, calls: Sequence[Node]) -> Working:
    """Check an attempt whose strategy asked subquestions, and return its steps with verdicts.

    The strategy is one that writes its own prompts. This also sets the calls' verdicts, and the
    attempt's error counts and the call to blame.
    """
    _pass_values_up(attempt.nodes)
    if attempt.status and attempt.nodes[0].role == "split":  # the strategy chose among readings
        attempt.nodes[0].value = attempt.predicted
    working, matters = kind.checker.judge_parts(attempt, calls)
    if matters is not None:
        attempt.call_errors = call_errors(attempt.nodes, lambda node: node.verdict == "local")
    if matters is not None and attempt.outcome != "correct":
        wrong = [node for node in calls if node.verdict == "local"]
        # Where the last call is right, the strategy's own code must have made the answer.
        last = calls[-1] if calls and (wrong or calls[-1].verdict != "right") else None
        # Any call may have been shown all that came before it.
        blame(attempt, last, lambda node: wrong if node is last else (), matters)
    return replace(working, steps=tuple(replace(step, span=None) for step in working.steps))


def _pass_values_up(nodes: Sequence[Node]) -> None:
    """Copy each answer to the call that split its question, and to calls that reuse the answer.

    `nodes` is an attempt's tree of model calls, and is changed in place.
    """
    for node in reversed(nodes):
        split = None if node.parent is None else nodes[node.parent]
        is_a_failed_try = node.role == "equation" and node.value is None
        if split and split.role == "split" and node.part is None and not is_a_failed_try:
            split.value = node.value
    computed = {node.question: node.value for node in nodes if node.equation}
    for node in nodes:
        if node.same_as is not None:
            node.value = computed.get(node.question, nodes[node.same_as].value)
