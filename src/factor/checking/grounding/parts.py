"""Defines `Part`: a subexpression of a problem, with what a reply has said about it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from factor.tasks.tree import Expr, Value

UNSOUND = 10**12  # the debt of a form that does not follow from its part: no work pays it off


class Part:
    """A subexpression of the problem, or a single value. Equal expressions share one part."""

    __slots__ = (
        *("args", "basis", "computed", "expr", "forms", "head"),
        *("is_given", "is_slip", "true", "users", "value"),
    )

    def __init__(self, expr: Expr, args: tuple["Part", ...], value: Value | None) -> None:
        self.expr = expr
        self.head = expr.head
        self.args = args
        self.value = value  # as the reply has it: given, or what its given parts lead to
        self.computed = value  # from the values of its arguments
        self.true = value
        self.is_given = not args
        self.is_slip = False  # its given value does not follow from its arguments
        # Once it has been worked out soundly: the given parts on which that rested.
        self.basis: tuple[Part, ...] | None = None if args else ()
        self.forms: tuple[
            Rewrite, ...
        ] = ()  # other ways in which it has been written, latest first
        self.users: list[Part] = []

    def may_be(self, value: Value | None) -> bool:
        """Return whether `value` is a value that the reply could be using for this subexpression.

        That is its current value, its true value, or the result of its operands' current values.
        """
        return value is not None and value in (self.value, self.computed, self.true)


class Rewrite(NamedTuple):
    """Another form in which the reply has written a subexpression."""

    part: Part
    dropped: tuple[Part, ...] = ()  # left out for their values, as the 1 in `1*x`
    debt: int = 0  # operations that were skipped on the way to it
    is_explained: bool = True  # by regrouping or by laws, and not only equal in value


Operand = tuple[int, Part]  # with its sign


def made_of(part: Part) -> Sequence[Part]:
    """Return the reply's rewritten versions of a subexpression, followed by its operands."""
    return [*(form.part for form in part.forms), *part.args] if part.forms else part.args


def below(top: Part, inner: Callable[[Part], Sequence[Part]] = made_of) -> Iterator[Part]:
    """Yield `top` and each operation within it, once each and children first. Leaves are skipped.

    `inner` returns the children of a subexpression.
    """
    seen = {top}
    stack = [(top, iter(inner(top)))]
    while stack:
        part, rest = stack[-1]
        for each in rest:
            if each.args and each not in seen:
                seen.add(each)
                stack.append((each, iter(inner(each))))
                break
        else:
            stack.pop()
            if part.args:
                yield part
