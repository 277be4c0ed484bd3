"""Values given in words, with no sum beside them: "the result is 6".

What such a value is of is seldom sure. So it earns credit if it is right, and no blame if not.
"""

from factor.checking.algebra import signed
from factor.checking.grounding.coverage import is_within_reach
from factor.checking.grounding.fits import Given
from factor.checking.grounding.history import Entry, History, Thread
from factor.checking.grounding.links import link
from factor.checking.grounding.luck import Luck
from factor.checking.grounding.parts import Part
from factor.checking.reading.claims import Claim
from factor.tasks.tree import Value


def give_result(
    history: History, luck: Luck, claim: Claim, value: Value, subject: Thread | None
) -> None:
    """`subject` is the last formula, if it is a part of the problem and has no value yet."""
    state = history.state
    thread, part = subject, subject.part if subject else None
    if thread is not None and part is not None and part.value != signed(value, thread.sign):
        if history.algebra.borrowed and part.head in claim.operators and claim.ends_sentence:
            link(history, thread, claim)  # "[MED 3 9 5]: the median is 9." is sure enough
            return
        part = None
    if claim.is_sure and (part is None or not is_within_reach(state, part)):
        part = _part_meant(history, luck, claim, value)
        thread = Thread(part, None)
    if thread is None or part is None or part.value is None or not claim.is_sure:
        history.strays.append(claim)
        return
    is_new = part.basis is None
    thread.tree = claim.tree
    history.enact([Given(part, part.value)])
    history.add(Entry(claim, thread, "valid" if is_new else "repeat", operations=int(is_new)))
    if part is state.whole:
        history.whole = thread


def _part_meant(history: History, luck: Luck, claim: Claim, value: Value) -> Part | None:
    """A part that is still to do, has this value, and is of the kind that the words name."""
    state, is_bounded = history.state, history.algebra.is_bounded
    if state.allowance <= 0 or (is_bounded and not (claim.operators and luck.may_be_vague)):
        return None
    parts = state.parts()
    state.allowance -= len(parts) // 4
    for part in parts:
        is_named = not is_bounded or part.head in claim.operators
        is_open = not part.is_given and part is not state.whole
        if is_named and is_open and part.value == value and is_within_reach(state, part):
            luck.vague += part.head not in history.algebra.negations
            return part
    luck.vague += 1
    return None
