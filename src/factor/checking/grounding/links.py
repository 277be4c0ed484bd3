"""Judges a formula as equal to the one before it, and brings the state up to date."""

from factor.checking.algebra import signed
from factor.checking.grounding.coverage import basis_of, note_simplified, operations_left
from factor.checking.grounding.fits import Fit, Given, Mismatch, align, follows_plainly
from factor.checking.grounding.history import Entry, History, Thread
from factor.checking.grounding.matching import Matcher
from factor.checking.grounding.parts import UNSOUND, Part, Rewrite
from factor.checking.grounding.state import State
from factor.checking.grounding.steps import (
    ON_THE_WAY,
    Diagnosis,
    compare_written,
    next_step,
    operations_done,
)
from factor.checking.reading.claims import Claim
from factor.records import ERRORS, SOUND
from factor.tasks.tree import Expr, postorder

CARRIED_ON = Diagnosis("repeat", "it carries on an earlier slip")
_VALID, _REPEAT = Diagnosis("valid"), Diagnosis("repeat")
_SMALLEST_TAINT = 100  # a smaller number may well recur by chance
_MOST_SLIPS = 100  # followed in one step


def link(history: History, thread: Thread, claim: Claim, *, in_chain: bool = False) -> None:
    """Add a formula to a thread (a chain of equal formulas), and judge it against the last one.

    `in_chain` says that the formula is surely the whole expression, so it is compared only with the
    step before.
    """
    entry = history.add(Entry(claim, thread, is_link=True))
    is_value = claim.tree is not None and not claim.tree.args
    is_asserted = (
        claim.is_checkable and thread.is_checkable and (claim.has_certain_link or not is_value)
    )
    if not (is_asserted or in_chain):
        entry.verdict = "unread"
        thread.tree = thread.tree if is_value else None
        return
    if claim.stance == "withdrawn":
        history.withdraw(entry)
        return
    if claim.tree is None:
        entry.verdict = "ill-formed"
        entry.correction = thread.tree and next_step(history.algebra.task, thread.tree)
    else:
        judge_entry(history, entry, in_chain=in_chain)
    if thread.part is history.state.whole and thread.sign > 0 and entry.verdict != "unread":
        history.whole = thread


def judge_entry(history: History, entry: Entry, *, in_chain: bool = False) -> None:
    """Judge whether a reply's formula follows from the one before it in a chain `a = b = c`.

    The verdict is stored in `entry`, and the known values are updated. `in_chain` says that every
    step of the reply is the whole expression, so nothing else that the reply said can excuse a
    wrong step.
    """
    state, thread, claim = history.state, entry.thread, entry.claim
    part, before, tree = thread.part, thread.tree, claim.tree
    assert part is not None and before is not None and tree is not None
    fit = follows_plainly(state, tree, before, part) if thread.sign > 0 else None
    if fit:
        diagnosis = _VALID
    elif tree == before:
        diagnosis = _REPEAT
    else:
        history.effort += before.size + tree.size
        had_brackets = (
            thread.entries[-2].claim.has_brackets if len(thread.entries) > 1 else in_chain
        )
        diagnosis = compare_written(history.algebra, before, tree, had_brackets=had_brackets)
    if fit is None:
        fit = _fit(history, thread, tree, diagnosis, in_chain=in_chain)
    if diagnosis.verdict not in SOUND and not in_chain:
        diagnosis = _in_context(history, entry, diagnosis, is_fit=fit is not None)
    if diagnosis.verdict == "unread":
        entry.verdict, thread.tree = "unread", None if tree.args and not in_chain else before
        return
    if diagnosis is ON_THE_WAY:  # what follows is held to the step before it, unless it is a sum
        entry.take(diagnosis)
        if tree.args and not in_chain:
            thread.tree, thread.part, thread.is_aside = tree, state.part_of(tree), True
        return
    if claim.form == "identity" and diagnosis.verdict not in SOUND:
        diagnosis = Diagnosis(diagnosis.verdict, "the two sides are not equal for every x")
    entry.take(diagnosis)
    thread.tree = tree
    is_written = len(thread.entries) > 1 and thread.entries[-2].claim.tree is before
    if is_written and before.args and not (tree.args or in_chain):
        history.note_sum(before, tree.head, entry)
    if thread.is_aside:
        _note_taint(history, entry, before)
    if diagnosis.verdict not in SOUND:
        _follow_wrong_step(history, entry, part, tree)
        return
    entry.is_leap = _adopt(history, entry, diagnosis) if fit is None else history.enact(fit, entry)
    if claim.form == "identity":
        note_simplified(state, part, tree)
    if diagnosis.verdict == "valid" and not thread.is_aside:
        entry.operations = operations_done(history.algebra.task, before, tree)


def _fit(
    history: History, thread: Thread, tree: Expr, diagnosis: Diagnosis, *, in_chain: bool
) -> Fit | None:
    """Match a reply's formula to the subexpression of the problem that its equation is about.

    Return the subexpression values and rewrites that the match implies. Return None if it does not
    match, or if a match could not change the verdict in `diagnosis`.
    """
    state, part, is_sound = history.state, thread.part, diagnosis.verdict in SOUND
    if part is None or (in_chain and not is_sound):
        return None
    if not is_sound and diagnosis.verdict != "unjustified" and not state.has_slips:
        return None  # the step before it says that it is wrong, however else it might be read
    if aligned := align(state, tree, part, thread.sign):
        return aligned[0]
    if state.allowance <= 0 or (diagnosis.verdict in ERRORS and history.algebra.is_bounded):
        return None
    return Matcher(state, tree, is_lenient=is_sound and state.has_slips).fit(part, thread.sign)


def _in_context(history: History, entry: Entry, diagnosis: Diagnosis, *, is_fit: bool) -> Diagnosis:
    """Return a milder diagnosis for a faulty step if the reply's earlier values explain it.

    Otherwise return `diagnosis`. `is_fit` says that the step matches the problem with those values.
    """
    claim = entry.claim
    if diagnosis.verdict == "unjustified" and is_fit and not history.state.has_slips:
        return _VALID
    if is_fit or (claim.tree is not None and claim.tree.head in history.tainted):
        return CARRIED_ON
    return diagnosis


def _note_taint(history: History, entry: Entry, before: Expr) -> None:
    """Remember a large result of a side calculation that is wrong, or uses a wrong result.

    A slip in long multiplication reaches the problem only later, through such calculations.
    """
    value = entry.thread.value
    if isinstance(value, int) and abs(value) >= _SMALLEST_TAINT:
        used = (each.head for each in postorder(before))
        if entry.verdict in ERRORS or (history.tainted and not history.tainted.isdisjoint(used)):
            history.tainted.add(value)


def _adopt(history: History, entry: Entry, diagnosis: Diagnosis) -> bool:
    """Record a correct step that could not be matched to the structure of the problem.

    An expression is stored as a rewrite of its subexpression, and a value as that subexpression's
    value. Return whether it skips too many reasoning steps.
    """
    state, thread = history.state, entry.thread
    part, tree = thread.part, thread.tree
    assert part is not None and tree is not None
    if tree.args:
        return _rewrite_unexplained(history, entry, part, tree)
    if (value := signed(tree.head, thread.sign)) is not None:
        if part.may_be(value):
            return history.enact([Given(part, value)], entry)
        state.slip(part, value)
    return diagnosis.is_leap


def _rewrite_unexplained(history: History, entry: Entry, top: Part, tree: Expr) -> bool:
    """Record a rewrite of the subexpression `top` that keeps its value, but uses no known law.

    Return whether it skips too many reasoning steps. Anyone who knows a subexpression's value can
    write such a formula, so it earns no more than that value would. It stands for the smallest
    subexpressions that it changes, and only for those that one step could evaluate.
    """
    state, sign = history.state, entry.thread.sign
    fit, changes = align(state, tree, top, sign, most=_MOST_SLIPS) or ([], [])
    if not changes or not all(_keeps_its_value(history, change) for change in changes):
        fit, changes = [], [Mismatch(tree, top, sign)]
    is_leap = history.enact(fit, entry)
    for written, part, sign in changes:
        basis = basis_of(state, part)
        is_leap |= basis is None
        debt = (
            UNSOUND
            if state.allowance <= 0
            else operations_left(state, part)
            if basis is None
            else 0
        )
        form = Rewrite(_as_part(state, written, sign), tuple(basis or ()), debt, is_explained=False)
        state.rewrite(part, form)
    return is_leap


def _keeps_its_value(history: History, change: Mismatch) -> bool:
    """Return whether the written expression has the same value as the subexpression it replaces."""
    return signed(history.algebra.evaluate(change.written), change.sign) == change.part.value


def _follow_wrong_step(history: History, entry: Entry, part: Part, tree: Expr) -> None:
    """Record a wrong step's values as written, so that later steps are judged against them.

    One mistake is then counted once, and not again in each step that builds on it.
    """
    state, thread = history.state, entry.thread
    entry.slipped = part
    if entry.verdict in ERRORS:
        history.note_error(entry)
    fit, mismatches = align(state, tree, part, thread.sign, most=_MOST_SLIPS) or ([], [])
    if not mismatches or any(each.written.args or not each.part.args for each in mismatches):
        history.note_value(part, None, entry)
        state.rewrite(part, Rewrite(_as_part(state, tree, thread.sign), debt=UNSOUND))
        return
    history.enact(fit, entry)
    for written, slipped, sign in mismatches:
        if (value := signed(written.head, sign)) is not None:
            history.note_value(slipped, value, entry)
            state.slip(slipped, value)
            entry.slipped = slipped


def _as_part(state: State, tree: Expr, sign: int) -> Part:
    """Return the shared `Part` (subexpression node) for `tree`, negated if `sign` is -1."""
    part = state.part_of(tree)
    return part if sign > 0 else state.branch("neg", [part])
