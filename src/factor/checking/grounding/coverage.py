"""Measures coverage: the share of a problem's operations that a reply has worked out.

A *part* is a subexpression of the problem. It is *given* once the reply states its value, and that
is a *leap* if too many steps inside it were skipped. Its *basis* is the given parts from which its
value followed.
"""

from collections.abc import Sequence

from factor.checking.grounding.parts import UNSOUND, Part, below, made_of
from factor.checking.grounding.state import State
from factor.tasks.tree import Expr, Value


def give(state: State, part: Part, value: Value) -> bool:
    """Record a correctly derived value for a subexpression, and return whether it skips steps."""
    was_given = part.is_given and part.value == value
    if not part.args or (was_given and (part.basis is not None or part.is_slip)):
        return False
    if value != part.value:
        state.return_to(part)
        state.change(part, value)
    is_leap = not _work(state, part) and not was_given
    part.is_given, part.is_slip = True, False
    if is_leap:
        state.leaps.append(part)
    return is_leap


def is_within_reach(state: State, part: Part, levels: int | None = None) -> bool:
    """Return whether a subexpression's value follows in one step from values already stated.

    `levels` is how many levels of the tree one step may evaluate. None means the task's default.
    """
    return _basis(state, part, state.algebra.levels if levels is None else levels) is not None


def basis_of(state: State, part: Part) -> Sequence[Part] | None:
    """Return the subexpressions with stated values from which this one's value follows.

    Return None if it does not follow from them in one step.
    """
    return _basis(state, part, state.algebra.levels) if part.basis is None else part.basis


def note_simplified(state: State, call: Part, formula: Expr) -> None:
    """Record that a function is simplified, if a sound `f(x) = formula` shortens its definition.

    The formula must contain no further calls.
    """
    task = state.algebra.task
    body = task.expansion(call.expr) if call.expr.size == 1 else None
    is_simpler = body is not None and formula.size == task.operations(formula) < body.size
    if is_simpler and (basis := basis_of(state, call)) is not None:
        state.simplified[call.head] = tuple(basis)


def has_worked_within(state: State) -> bool:
    """Return whether the reply has evaluated an inner subexpression, or made a valid rewrite."""
    whole = state.whole
    inner_calls = (call for call in state.calls.values() if call.head != whole.head)
    parts = [*below(whole, lambda part: part.args), *inner_calls]
    return bool(state.simplified) or any(
        (part is not whole and part.basis is not None)
        or any(form.is_explained for form in part.forms)
        for part in parts
    )


def is_plainly_next(state: State, part: Part) -> bool:
    """Return whether all operands of a subexpression are known, so that it can be evaluated next.

    No shortcut such as `0 * x = 0` is used.
    """
    while not part.is_given and part.head in state.algebra.negations:
        part = part.args[0]
    operands = () if part.is_given else _operands(state, part, [])
    return all(each.is_given or is_within_reach(state, each, levels=0) for each in operands)


def is_settled_by_law(state: State, part: Part) -> bool:
    """Return whether one operand decides the subexpression's value, as the 0 of `0*x` does."""
    algebra = state.algebra
    while part.args and part.head in algebra.negations:
        part = part.args[0]
    return any(
        (part.head, each.value) in algebra.absorbing for each in _operands(state, part, None)
    )


def rests_on_work(state: State, part: Part) -> bool:
    """Return whether the reply has stated the value of a compound operand of this subexpression.

    The search looks through negations, and through chains of one associative operator.
    """
    pending, run = [part], None
    for each in pending:  # it grows as it goes
        if each.args and each.is_given and each is not part:
            return True
        if each.args and each.head in state.algebra.negations:
            pending += each.args
        elif each.args and run in (None, each.head):
            pending += each.args
            run = each.head if each.head in state.algebra.run_of else ""
    return False


def coverage(state: State) -> float:
    """Return the fraction of the problem's operations that the reply's correct steps have done.

    An operation also counts if a correct step made it unnecessary.
    """
    for part in sorted(state.leaps, key=lambda each: state.algebra.task.operations(each.expr)):
        if part.basis is None and not part.is_slip:
            _work(state, part)  # its inside may have been worked afterwards
    left = 0 if state.whole.basis == () else operations_left(state, state.whole)
    return max(0.0, 1 - left / state.algebra.task.operations(state.whole.expr)) if left else 1.0


def operations_left(state: State, top: Part) -> int:
    """Return how many operations of the subexpression `top` the reply has not yet worked out.

    If the reply has rewritten the subexpression, the form with the fewest left is counted.
    """
    known: dict[Part, int] = {}

    def total(parts: Sequence[Part]) -> int:
        """Return the number of operations left to do in these subexpressions."""
        # A part that is not known yet is a value, or leads back to the one in hand.
        return sum([known.get(each, each.expr.size) for each in parts])

    for part in below(top, _rests_on):
        state.allowance -= 1
        if part.basis is not None:
            known[part] = total(part.basis)
            continue
        call = _as_call(state, part)
        own = state.algebra.task.operations(call) if call else 1
        ways = [form.debt + total((form.part, *form.dropped)) for form in part.forms]
        known[part] = min(own + total(part.args), *ways) if ways else own + total(part.args)
    return known.get(top, 0)


def _rests_on(part: Part) -> Sequence[Part]:
    """Return the subexpressions from which the reply derived this subexpression's value.

    If it has not been derived, return all that it could be derived from: its rewritten versions,
    its operands, and what the rewrites left out.
    """
    if part.basis is not None:
        return part.basis
    return [*made_of(part), *(each for form in part.forms for each in form.dropped)]


def _work(state: State, part: Part) -> bool:
    """Mark a subexpression as derived, if it follows in one step from values already stated.

    Those values are recorded with it. Return whether it follows.
    """
    levels = state.algebra.levels
    if part.forms and part.forms[0].debt:
        is_miscopy = part.forms[0].debt >= UNSOUND
        if is_miscopy or _basis(state, part, levels) is None:
            part = part.forms[0].part  # what is worked is then that form, and the debt stands
            if part.basis is not None:
                return True
    basis = _basis(state, part, levels)
    if basis is None and part.forms:
        basis = _basis_from(state, part, part.args, levels)
    if basis is None:
        return False
    part.basis = tuple([each for each in basis if each.basis != ()])
    if len(part.args) == 1 and (call := _as_call(state, part)):
        state.calls.setdefault(call, part)
    return True


def _basis(state: State, top: Part, levels: int) -> list[Part] | None:
    """Return the subexpressions with stated values from which the value of `top` follows.

    Return None if that would take more than `levels` levels of operations.
    """
    if levels and len(top.args) > 1 and all(arg.basis == () for arg in top.args):
        return []  # the usual case: one operation, on values that need nothing more
    part, seen = top, set()
    dropped: list[Part] = []
    while part.args and (part is top or not part.is_given):
        state.allowance -= 1
        if (state.calls or state.simplified) and (known := _looked_up(state, part)) is not None:
            return known + dropped
        form = part.forms[0] if part.forms and part not in seen else None
        if form is not None and form.is_explained and not form.debt:
            seen.add(part)
            dropped += form.dropped
            part = form.part
        elif part.head in state.algebra.negations and state.allowance > 0:
            part = part.args[0]  # a negation adds no level
        else:
            operands = _operands(state, part, dropped) if levels else ()
            basis = _basis_from(state, part, operands, levels)
            if basis is not None:
                return basis + dropped
            if form is None or form.debt:
                return None
            seen.add(part)  # an unexplained form is worth trying only after the part's own
            dropped += form.dropped
            part = form.part
    return [part, *dropped]


def _operands(state: State, part: Part, dropped: list[Part] | None) -> Sequence[Part]:
    """Return a subexpression's operands, flattening a chain such as `a + b + c` into one level.

    If `dropped` is a list, the reply's rewrites are followed, and what they left out is added to
    it.
    """
    run = state.algebra.run_of.get(part.head)
    flat = None if run is None else state.operands(part, run, dropped)
    return part.args if flat is None else [each for _, each in flat]


def _basis_from(
    state: State, part: Part, operands: Sequence[Part], levels: int
) -> list[Part] | None:
    """Return the already evaluated subexpressions that are needed to compute `part`.

    The search starts at `operands`. Return None if it must go more than `levels` levels deep, or if
    the search budget has run out. A correct absorbing operand, such as the 0 of `0*x`, is enough by
    itself.
    """
    if levels == 0 or state.allowance < 0:
        return None

    def inside(operand: Part) -> list[Part] | None:
        """Return the stated subexpressions that an operand follows from, or None if too deep."""
        return [operand] if operand.is_given else _basis(state, operand, levels - 1)

    # A wrong 0 makes nothing needless. A 0 that was worked out is preferred to one that was only
    # stated.
    settling = [each for each in operands if (part.head, each.value) in state.algebra.absorbing]
    for each in sorted(settling, key=lambda each: each.is_given and each.basis is None):
        if each.value == each.true and (inner := inside(each)) is not None:
            return inner
    basis: list[Part] = []
    for each in operands:
        if (inner := inside(each)) is None:
            return None
        basis += inner
    body = _body_basis(state, part)
    return None if body is None else basis + body


def _body_basis(state: State, part: Part) -> list[Part] | None:
    """Return the already evaluated subexpressions that a call such as `f(3)` needs in f's body.

    A call counts as one step once the results of all calls in the body are known. Return None if
    they are not, and an empty list if `part` is not a call of a defined function.
    """
    call = _as_call(state, part)
    body = call and state.algebra.task.expansion(call)
    if call is None or body is None:
        return []
    if (known := _known_call(state, part)) is not None:
        return known
    basis: list[Part] = []
    for inner in below(state.part_of(body), lambda each: () if each.is_given else each.args):
        state.allowance -= 1
        if inner.is_given:
            basis.append(inner)
        elif _as_call(state, inner) is not None:
            if (known := _known_call(state, inner)) is None:
                return None
            basis += known
    return basis


def _looked_up(state: State, part: Part) -> list[Part] | None:
    """Return the earlier work that lets the reply reuse a function call's result, or None.

    That is the subexpressions that gave the result, and the operands of the call's argument.
    Reusing a result does not count as a level of work, and nor does the `+` of `f(6 + 2)`.
    """
    known, argument = _known_call(state, part), part.args[0]
    operands = argument.args if len(argument.args) > 1 and not argument.is_given else (argument,)
    is_known = known is not None and all(each.is_given for each in operands)
    return [*(known or ()), *operands] if is_known else None


def _known_call(state: State, part: Part) -> list[Part] | None:
    """Return the earlier work that gives a function call's value, or None if there is none.

    That work is the same call evaluated elsewhere, or a simplification of the function.
    """
    if part.head in state.simplified:
        return list(state.simplified[part.head])
    call = _as_call(state, part)
    worked = None if call is None else state.calls.get(call)
    return None if worked is None or worked is part else [worked]


def _as_call(state: State, part: Part) -> Expr | None:
    """Return a one-argument call with its argument evaluated: `f(8)` for `f(6 + 2)`.

    Return None if the subexpression is not such a call, or its argument has no value.
    """
    argument = part.args[0].value
    is_call = len(part.args) == 1 and part.head not in state.algebra.negations
    return Expr(part.head, (Expr(argument),)) if is_call and argument is not None else None
