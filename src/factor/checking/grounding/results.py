"""Judges values that are given in words, with no calculation beside them: "the result is 6".

Only the words decide what such a value belongs to. If they leave that open, it earns nothing.
"""

from factor.checking.grounding.history import Entry, History, Thread
from factor.checking.grounding.links import link
from factor.checking.grounding.parts import Part
from factor.checking.reading.claims import Claim


def give_result(history: History, claim: Claim, subject: Thread | None) -> None:
    """Judge a value stated in words ("the result is 6") against the calculation it refers to.

    If that calculation cannot be identified, the value is only recorded. `subject` is the previous
    formula, if that is a subexpression of the problem and has no value yet.
    """
    if not claim.is_checkable:
        return
    if not claim.ends_sentence:
        subject = None
    elif subject is None or not _is_its_result(claim, subject):
        part = _only_part_named(history, claim)
        subject = None if part is None else Thread(part, history.state.standing(part))
    if subject is None and claim.stance == "withdrawn":
        history.withdraw(history.add(Entry(claim, Thread(None, claim.tree))))
    elif subject is None:
        history.strays.append(claim)
    else:
        claim.joint = claim.joint if claim.has_certain_link else "words"
        link(history, subject, claim)


def _is_its_result(claim: Claim, subject: Thread) -> bool:
    """Return whether a value given in words is clearly the result of the formula `subject`.

    The formula must have one operation: in a longer one, "the result" may be that of any operation.
    """
    tree = subject.tree
    if tree is None or tree.size > 1 or not subject.is_checkable:
        return False
    is_its = subject.entries[-1].claim.role != "object" and claim.link == "result"
    return is_its and (claim.has_certain_link or tree.head in claim.operators)


def _only_part_named(history: History, claim: Claim) -> Part | None:
    """Return the only subexpression that is ready to evaluate and has the operator named, or None.

    For example, "applying NOT gives True" refers to the one NOT whose operand is known.
    """
    state = history.state
    if state.allowance <= 0 or len(claim.operators) != 1 or not state.algebra.is_bounded:
        return None
    parts = state.parts()
    state.allowance -= len(parts) // 4
    named = (part for part in parts if part.head in claim.operators and not part.is_given)
    ready = [part for part in named if all(arg.is_given for arg in part.args)]
    return ready[0] if len(ready) == 1 else None
