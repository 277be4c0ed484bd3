"""Measures a chain of steps against the reference proof, as the paper does."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile, zip_longest

from factor.records import Departure, Working
from factor.tasks.limits import MAX_PROOF_CHARS
from factor.tasks.proof import least_proof_chars, reference_steps, whole_reference
from factor.tasks.task import Task
from factor.tasks.tree import Expr


def measured(
    task: Task, question: Expr, working: Working, chain: Sequence[Expr | None] | None
) -> Working:
    """Return a reply's checked steps, adding metrics that compare them with the reference proof.

    `chain` holds the steps as expressions. It is None if the reply does not rewrite the whole
    expression at each step, and then nothing matches.
    """
    if chain is None:
        return replace(
            working, exact_match=False, matching_steps=0.0, first_departure=0, departure="missing"
        )
    if chain and chain[0] == question:  # the question is not a step, and no fault
        chain = chain[1:]
    verdicts = [step.verdict for step in working.steps]
    position, departure = _first_departure(reference_steps(task, question), chain)
    return replace(
        working,
        exact_match=position is None,
        matching_steps=1.0 if position is None else _matching(task, question, chain),
        first_departure=position,
        departure=departure,
        valid_at_end=len(list(takewhile("valid".__eq__, reversed(verdicts)))),
        malformed=len(chain) != task.operations(question) or "ill-formed" in verdicts,
    )


def matching_steps(reference: Iterable[Expr], written: Iterable[Expr | None]) -> float:
    """Return the share of the reference proof's steps that were written (the paper's score)."""
    distinct = set(written)
    shared = [step in distinct for step in reference]  # a reference never repeats a step
    return sum(shared) / len(shared)


def _matching(task: Task, question: Expr, written: Sequence[Expr | None]) -> float | None:
    """Return the share of reference steps that were written, or None if the proof is too long."""
    if not any(written):
        return 0.0
    if least_proof_chars(task, question) > MAX_PROOF_CHARS // 10:
        return None
    return matching_steps(whole_reference(task, question), written)


def _first_departure(
    reference: Iterable[Expr], trees: Sequence[Expr | None]
) -> tuple[int | None, Departure | None]:
    """Return the index of the first step that differs from the reference proof, and how.

    A step is "missing" or "ill-formed", or its depth is the "same", "lower" or "higher" than the
    reference step's. Return (None, None) if all steps match.
    """
    for index, (wanted, written) in enumerate(zip_longest(reference, trees)):
        if index >= len(trees):
            return index, "missing"
        if written is None:
            return index, "ill-formed"
        if written != wanted:
            depth = wanted.depth if wanted else 0
            if written.depth == depth:
                return index, "same"
            return index, "lower" if written.depth < depth else "higher"
    return None, None
