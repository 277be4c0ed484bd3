"""Judges one expression as the step after another."""

from fractions import Fraction
from typing import NamedTuple

from factor.checking.algebra import Algebra, algebra_of, negative, signed
from factor.checking.grounding.coverage import (
    is_within_reach,
)
from factor.checking.grounding.fits import Mismatch, align, enact
from factor.checking.grounding.matching import Matcher
from factor.checking.grounding.state import State
from factor.errors import excerpt
from factor.records import Step, Verdict
from factor.tasks.numbers import absolute, is_decimal
from factor.tasks.proof import reference_steps
from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value, postorder

_WORK_PER_OPERATION = 40  # laws make matching a search; this much for each keeps it linear
_MOST_SLIPS = 1_000


class Diagnosis(NamedTuple):
    """The verdict on one step, with an explanation and a correction if it is wrong."""

    verdict: Verdict
    note: str | None = None
    correction: Expr | None = None  # what should have been written
    is_leap: bool = False


# Such a step is no error, and earns nothing.
ON_THE_WAY = Diagnosis("repeat", "it is rounded, or is only on the way to the value")


def judge_step(task: Task, before: Expr, after: Expr, text: str) -> Step:
    """Return a `Step` with the verdict on rewriting `before` as `after`. `text` is for display."""
    found = compare(algebra_of(task), before, after)
    done = operations_done(task, before, after) if found.verdict == "valid" else 0
    expected = None if found.correction is None else task.show(found.correction)
    return Step(text, found.verdict, done, expected, found.note, leap=found.is_leap)


def operations_done(task: Task, before: Expr, after: Expr) -> int:
    """Return how many operations the step from `before` to `after` removed, and at least 1."""
    return max(1, task.operations(before) - task.operations(after))


def compare(algebra: Algebra, before: Expr, after: Expr, *, had_brackets: bool = True) -> Diagnosis:
    """Return the verdict on `after` as the step that follows `before`.

    `had_brackets` says that the grouping of `before` was written out, as in a printed problem.
    """
    if before == after:
        return Diagnosis("repeat")
    state = State(algebra, before, 200 + _WORK_PER_OPERATION * (before.size + after.size))
    aligned = align(state, after, state.whole, most=_MOST_SLIPS)
    fit, mismatches = aligned or ([], [])
    if aligned and not mismatches:
        return Diagnosis("valid", is_leap=enact(state, fit))
    matcher = Matcher(state, after)
    is_slip = bool(mismatches) and all(
        each.part.args and not each.written.args for each in mismatches
    )
    # `0*(0*1)` to `0*1` could be a regrouping, but with brackets to go by it is likelier a slip.
    is_plain_slip = is_slip and len(mismatches) == 1 and algebra.is_bounded and had_brackets
    if not is_plain_slip and (found := matcher.fit(state.whole)) is not None:
        return Diagnosis("valid", is_leap=enact(state, found))
    is_equal = matcher.value is not None and matcher.value == state.whole.value
    if is_equal and not algebra.is_bounded and not _is_masked(mismatches):
        # Two numbers are seldom equal by chance: this is algebra that the matcher does not know.
        return Diagnosis("valid", is_leap=not is_within_reach(state, state.whole))
    if is_slip:
        return Diagnosis(
            "miscalculated", _slip(algebra, mismatches[0]), _mended(after, before, algebra)
        )
    if slip := _slip_among_others(state, matcher, after):
        return slip
    if is_equal:
        note = "another expression, which happens to have the same value"
        return Diagnosis("unjustified", note, next_step(algebra.task, before))
    return Diagnosis(
        "miscopied", _difference(algebra, state, matcher.value), next_step(algebra.task, before)
    )


def compare_written(
    algebra: Algebra, before: Expr, after: Expr, *, had_brackets: bool = True
) -> Diagnosis:
    """Return the verdict on `after` as the step that follows `before`, leniently.

    Unlike `compare`, this allows for rounding, and for side arithmetic in a list task.
    """
    one = algebra.evaluate(before)
    if one is None:
        return Diagnosis("unread")
    other = algebra.evaluate(after)
    if one != other and _is_rounded(one, other):
        return ON_THE_WAY
    if algebra.borrowed:
        if one == other and (
            algebra.uses_outside_arithmetic(before) or algebra.uses_outside_arithmetic(after)
        ):
            return Diagnosis("valid")
        if one != other and _is_on_the_way(algebra, before, after):
            return ON_THE_WAY
    return compare(algebra, before, after, had_brackets=had_brackets or bool(algebra.borrowed))


def _is_on_the_way(algebra: Algebra, before: Expr, after: Expr) -> bool:
    """Return whether two sides differ only by a list operator's final `mod 10` or rounding down.

    That is so in `SM(8, 7) = 8 + 7` and `8 + 7 → 5`, and in `MED(1, 4) = 2.5` and `5 / 2 → 2`.
    """
    one, other = algebra.evaluate(before), algebra.evaluate(after)
    if before.head == "SM" or before.head == "MED":
        one, other = other, one
    if one is None or isinstance(one, str):
        return False
    if isinstance(one, Fraction):
        return before.head != "SM" and one // 1 == other
    return before.head != "MED" and one > 9 and one % 10 == other


def _is_rounded(one: Value | None, other: Value | None) -> bool:
    """Return whether two numbers differ only by rounding, as in `10 / 3 = 3.33`.

    They must be less than 0.05 apart, and at least one must have no finite decimal form.
    """
    if isinstance(one, str) or isinstance(other, str) or one is None or other is None:
        return False
    is_endless = not (is_decimal(one) and is_decimal(other))
    return is_endless and absolute(one - other) < Fraction(1, 20)


def next_step(task: Task, before: Expr) -> Expr | None:
    """Return the reference proof's next step after `before`, or None if it cannot be evaluated."""
    algebra = algebra_of(task)
    if (
        algebra.uses_outside_arithmetic(before)
        or algebra.evaluate(before) is None
        or task.try_evaluate(before) is None
    ):
        return None
    return next(reference_steps(task, before), before)


def shown(algebra: Algebra, value: Value | None) -> str:
    """Return a value as short text for a message, or "nothing" for None."""
    return "nothing" if value is None else excerpt(algebra.task.show_value(value))


def _is_masked(mismatches: list[Mismatch]) -> bool:
    """Return whether two expressions differ in just one wrong number, and not merely its sign.

    Such an error may leave the total unchanged, as in `0 * x`.
    """
    if len(mismatches) != 1 or mismatches[0].written.args:
        return False
    written, part, _ = mismatches[0]
    return written.head not in (part.value, negative(part.value))


def _slip(algebra: Algebra, mismatch: Mismatch) -> str:
    """Return a note that describes a miscalculation, such as "2 + 3 is 5, not 6"."""
    written, part, sign = mismatch
    text = excerpt(algebra.show(part.expr))
    if part.value is None:
        return f"{text} has no value"
    said = signed(written.head, sign)
    return f"{text} is {shown(algebra, part.value)}, not {shown(algebra, said)}"


def _difference(algebra: Algebra, state: State, value: Value | None) -> str:
    """Return a note that a step changed the expression's value, giving both values."""
    was, now = shown(algebra, state.whole.value), shown(algebra, value)
    return f"another expression, with another value: {now}, not {was}"


def _mended(after: Expr, before: Expr, algebra: Algebra) -> Expr:
    """Return `after` with its wrong values corrected from `before`, which has the same shape."""
    made: list[Expr] = []
    pending = [(after, before, 1, False)]
    while pending:
        written, source, sign, is_ready = pending.pop()
        count = len(written.args)
        if is_ready:
            made[-count:] = [Expr(written.head, tuple(made[-count:]))]
        elif not count:
            value = signed(algebra.evaluate(source), sign)
            made.append(source if value is None else Expr(value))
        else:
            last = sign if written.head == source.head else -sign
            signs = [*[sign] * (count - 1), last]
            pairs = list(zip(written.args, source.args, signs, [False] * count, strict=True))
            pending += [(written, source, sign, True), *reversed(pairs)]
    return made[0]


def _slip_among_others(state: State, matcher: Matcher, after: Expr) -> Diagnosis | None:
    """Diagnose one wrong number in a step that also reorders or regroups, or else return None.

    An example is the step from `1 + 2 + 3` to `1 + 6`.
    """
    algebra = state.algebra
    if algebra.is_bounded or after.size > 16 or matcher.value is None:
        return None
    heads = {
        each.head for tree in (state.whole.expr, after) for each in postorder(tree) if each.args
    }
    if len({algebra.run_of.get(each, each) for each in heads}) > 1:
        return None
    held: set[Value | None] = {each.head for each in postorder(state.whole.expr)}
    held |= {each.value for each in state.parts()}
    unexplained_values = [
        each.head
        for each in postorder(after)
        if not each.args and not {each.head, negative(each.head)} & held
    ]
    if len(unexplained_values) != 1 or after.size >= state.whole.expr.size:
        return None
    note = f"{shown(algebra, unexplained_values[0])} does not follow: the value was "
    note += f"{shown(algebra, state.whole.value)}, and is now {shown(algebra, matcher.value)}"
    return Diagnosis("miscalculated", note, next_step(algebra.task, state.whole.expr))
