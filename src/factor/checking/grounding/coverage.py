"""What counts as worked: whether a value is a leap, and how much of a problem is still owed."""

from collections.abc import Sequence

from factor.checking.grounding.parts import UNSOUND, Part, below, made_of
from factor.checking.grounding.state import State
from factor.tasks.tree import Expr, Value


def give(state: State, part: Part, value: Value) -> bool:
    """The reply gives a part a value that follows from the state. True if that is a leap."""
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
    """Whether one step may give its value without a leap."""
    return _basis(state, part, state.algebra.levels if levels is None else levels) is not None


def basis_of(state: State, part: Part) -> Sequence[Part] | None:
    """Return the given parts on which its value would rest, or None if that would be a leap."""
    return _basis(state, part, state.algebra.levels) if part.basis is None else part.basis


def note_simplified(state: State, call: Part, formula: Expr) -> None:
    """Take note if a sound `f(x) = formula` has made a function shorter, and free of calls."""
    task = state.algebra.task
    body = task.expansion(call.expr) if call.expr.size == 1 else None
    is_simpler = body is not None and formula.size == task.operations(formula) < body.size
    if is_simpler and (basis := basis_of(state, call)) is not None:
        state.simplified[call.head] = tuple(basis)


def has_worked_within(state: State) -> bool:
    """Return whether the reply has done any operation of the problem, short of the whole."""
    whole = state.whole
    inner_calls = (call for call in state.calls.values() if call.head != whole.head)
    parts = [*below(whole, lambda part: part.args), *inner_calls]
    return bool(state.simplified) or any(
        (part is not whole and part.basis is not None)
        or any(form.is_explained for form in part.forms)
        for part in parts
    )


def is_plainly_next(state: State, part: Part) -> bool:
    """Whether it is within reach without a law, since all its operands are at hand."""
    while not part.is_given and part.head in state.algebra.negations:
        part = part.args[0]
    operands = () if part.is_given else _operands(state, part, [])
    return all(each.is_given or is_within_reach(state, each, levels=0) for each in operands)


def is_settled_by_law(state: State, part: Part) -> bool:
    """Whether one operand decides it, as the 0 of `0*x` does."""
    algebra = state.algebra
    while part.args and part.head in algebra.negations:
        part = part.args[0]
    return any(
        (part.head, each.value) in algebra.absorbing for each in _operands(state, part, None)
    )


def rests_on_work(state: State, part: Part) -> bool:
    """Whether the reply has given a value to one of its operands, or to a piece of its run."""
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
    """The share of the problem's operations that sound steps have done or made needless."""
    for part in sorted(state.leaps, key=lambda each: state.algebra.task.operations(each.expr)):
        if part.basis is None and not part.is_slip:
            _work(state, part)  # its inside may have been worked afterwards
    left = 0 if state.whole.basis == () else owed(state, state.whole)
    return max(0.0, 1 - left / state.algebra.task.operations(state.whole.expr)) if left else 1.0


def owed(state: State, top: Part) -> int:
    """The operations of a part that are still to do, in whichever of its forms has fewest."""
    known: dict[Part, int] = {}

    def total(parts: Sequence[Part]) -> int:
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
    if part.basis is not None:
        return part.basis
    return [*made_of(part), *(each for form in part.forms for each in form.dropped)]


def _work(state: State, part: Part) -> bool:
    """Note what a part's value rests on. False if nothing does, since it is a leap."""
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
    """The given parts from which this one follows within so many levels, if it does."""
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
    """A run adds no level, so its operands are those of the whole run."""
    run = state.algebra.run_of.get(part.head)
    flat = None if run is None else state.operands(part, run, dropped)
    return part.args if flat is None else [each for _, each in flat]


def _basis_from(
    state: State, part: Part, operands: Sequence[Part], levels: int
) -> list[Part] | None:
    if levels == 0 or state.allowance < 0:
        return None

    def inside(operand: Part) -> list[Part] | None:
        return [operand] if operand.is_given else _basis(state, operand, levels - 1)

    # A wrong 0 makes nothing needless; and a 0 that was shown is better than one leapt to.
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
    """Return what a call of a defined function rests on, or None if its value would be a leap.

    A call is one step, as a named quantity is, once the calls in the function's body are known.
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
    """Return what a known call rests on. It adds no level, and nor does the `+` of `f(6 + 2)`."""
    known, argument = _known_call(state, part), part.args[0]
    operands = argument.args if len(argument.args) > 1 and not argument.is_given else (argument,)
    is_known = known is not None and all(each.is_given for each in operands)
    return [*(known or ()), *operands] if is_known else None


def _known_call(state: State, part: Part) -> list[Part] | None:
    """Return what settles a call: the same call worked elsewhere, or its function simplified."""
    if part.head in state.simplified:
        return list(state.simplified[part.head])
    call = _as_call(state, part)
    worked = None if call is None else state.calls.get(call)
    return None if worked is None or worked is part else [worked]


def _as_call(state: State, part: Part) -> Expr | None:
    """A function of one argument, on that argument's value."""
    argument = part.args[0].value
    is_call = len(part.args) == 1 and part.head not in state.algebra.negations
    return Expr(part.head, (Expr(argument),)) if is_call and argument is not None else None
