"""Tracks the problem's subexpressions, with the values that a reply has given them so far.

Nothing is ever removed, since a reply may go back to any part, in any form that it has had.
"""

from collections.abc import Sequence

from factor.checking.algebra import Algebra
from factor.checking.grounding.parts import UNSOUND, Operand, Part, Rewrite, below
from factor.tasks.tree import Expr, Value, fold

_MOST_FORMS = 4  # kept for each part, beside its own


class State:
    """Holds the problem's subexpressions (parts), with the reply's values and rewrites for each."""

    def __init__(self, algebra: Algebra, question: Expr, allowance: int) -> None:
        self.algebra = algebra
        # Work that searches may still do. It grows with the reply, which keeps the time linear.
        self.allowance = allowance
        self.has_slips = False
        self._parts: dict[object, Part] = {}
        self.calls: dict[Expr, Part] = {}  # function calls, once worked
        # Functions that the reply has put in a closed form, with the parts on which that rested.
        self.simplified: dict[Value, tuple[Part, ...]] = {}
        self.leaps: list[Part] = []  # parts whose values were stated with steps skipped
        self._listed: list[Part] | None = None
        self.whole = self.part_of(question)

    def part_of(self, tree: Expr) -> Part:
        """Return the shared `Part` node for an expression, creating any nodes that are missing."""
        if tree.size > 64:
            return fold(tree, self.leaf, self.branch)
        if not tree.args:
            return self.leaf(tree.head, tree)
        return self.branch(tree.head, [*map(self.part_of, tree.args)], tree)

    def leaf(self, value: Value, expr: Expr | None = None) -> Part:
        """Return the shared `Part` node for a single value, creating it if needed."""
        part = self._parts.get(value)
        if part is None:
            part = self._parts[value] = Part(expr or Expr(value), (), value)
        return part

    def branch(self, head: Value, args: Sequence[Part], expr: Expr | None = None) -> Part:
        """Return the shared `Part` node for the operator `head` on `args`, created if needed."""
        key = (head, *args)
        part = self._parts.get(key)
        if part is None:
            apply = self.algebra.apply
            expr = expr or Expr(head, tuple([arg.expr for arg in args]))
            part = Part(expr, tuple(args), apply(head, [arg.value for arg in args]))
            self._parts[key] = part
            if self.has_slips:
                part.true = apply(head, [arg.true for arg in args])
            for arg in args:
                if arg.args:
                    arg.users.append(part)
        return part

    def release(self) -> None:
        """Break the reference cycles between subexpressions, so that they are freed quickly."""
        for part in self._parts.values():
            part.users.clear()

    def joined(self, run: str, operands: Sequence[Operand]) -> Part:
        """Return the subexpression that combines the signed operands with the operator `run`."""
        (sign, part), *rest = operands
        if sign < 0:
            part = self.branch("neg", [part])
        for sign, operand in rest:
            part = self.branch("-" if sign < 0 else run, [part, operand])
        return part

    def parts(self) -> list[Part]:
        """Return every operation of the problem, including rewritten forms, innermost first."""
        if self._listed is None:
            self._listed = list(below(self.whole))
            self.allowance -= len(self._listed) // 4
        return self._listed

    def rewrite(self, part: Part, form: Rewrite) -> None:
        """Record `form` as the way in which the reply now writes the subexpression."""
        if form.part is part or not part.args:
            return
        if form not in part.forms:
            self._listed = None
            form.part.users.append(part)
        part.forms = (form, *(each for each in part.forms if each != form))[:_MOST_FORMS]
        if form.debt and form.part.value != part.value:
            part.is_given = False
            self.change(part, form.part.value)

    def return_to(self, part: Part) -> None:
        """Discard the reply's wrong copies of a subexpression, once it uses the right one again."""
        if part.forms and part.forms[0].debt >= UNSOUND:
            part.forms = tuple(each for each in part.forms if each.debt < UNSOUND)
            self._listed = None
            if not part.is_given:
                self.change(part, part.computed)

    def slip(self, part: Part, value: Value) -> None:
        """Record a wrong value for a subexpression, so that later steps are judged against it."""
        if part.args:
            part.is_given = part.is_slip = True
            self.change(part, value)

    def standing(self, top: Part) -> Expr:
        """Return a subexpression as the reply now has it, with its values and rewrites put in."""
        made: dict[Part, Expr] = {}

        def inner(part: Part) -> Sequence[Part]:
            """Return the rewrite or operands to visit, or nothing if the value is stated."""
            return () if part.is_given else [part.forms[0].part] if part.forms else part.args

        for part in below(top, inner):
            self.allowance -= 1
            pieces = [made.get(each) or each.expr for each in inner(part)]
            if part.is_given and part.value is not None:
                made[part] = Expr(part.value)
            else:
                made[part] = pieces[0] if part.forms else Expr(part.head, tuple(pieces))
        return made.get(top) or top.expr

    def operands(
        self, top: Part, run: str, dropped: list[Part] | None = None, *, into_brackets: bool = True
    ) -> list[Operand] | None:
        """Flatten a chain of the operator `run`, such as `a + b - c`, into (sign, operand) pairs.

        Return None if the search budget runs out. If `dropped` is a list, the reply's values and
        rewrites are followed, and what the rewrites left out is added to it. Otherwise the chain is
        as the problem wrote it. `into_brackets` also flattens bracketed later operands.
        """
        run_of, found = self.algebra.run_of, []
        pending = [(1, top, True)]
        seen = set()
        while pending:
            sign, part, is_open = pending.pop()
            self.allowance -= 1
            if self.allowance < 0:
                return None
            if not is_open or (dropped is not None and part.is_given and part is not top):
                found.append((sign, part))
            elif dropped is not None and part.forms and part not in seen:
                seen.add(part)
                if part.forms[0].debt or not part.forms[0].is_explained:
                    found.append((sign, part))
                else:
                    dropped += part.forms[0].dropped
                    pending.append((sign, part.forms[0].part, True))
            elif part.args and run_of.get(part.head) == run:
                last = -sign if part.head == "-" and self.algebra.is_signed else sign
                # Only brackets can put a run in the place of a later operand.
                pending.append((last, part.args[-1], into_brackets))
                pending += [(sign, each, True) for each in part.args[-2::-1]]
            elif run == "+" and part.head == "neg" and self.algebra.is_signed:
                pending.append((-sign, part.args[0], into_brackets))
            else:
                found.append((sign, part))
        return found

    def view(self, part: Part, known: dict[int, Part], depth: int = 3) -> Expr:
        """Return a subexpression with the reply's values put into its top `depth` levels.

        `known` is filled with a map from the `id` of each resulting node to its `Part`.
        """
        expr = part.expr
        if depth and part.args:
            pieces = []
            for arg in part.args:
                value = arg.value if arg.is_given else None
                pieces.append(self.view(arg, known, depth - 1) if value is None else Expr(value))
                known[id(pieces[-1])] = arg
            expr = Expr(part.head, tuple(pieces))
        return expr

    def form_of(self, whole: Part, tree: Expr, known: dict[int, Part]) -> Rewrite:
        """Build the record that an algebraic law rewrote the subexpression `whole` as `tree`.

        `known` maps the `id` of each node that the law left unchanged to its `Part`.
        """
        made: list[Part] = []
        used: set[Part] = set()
        pending = [(tree, False)]
        while pending:
            piece, is_ready = pending.pop()
            if is_ready:
                made[-len(piece.args) :] = [self.branch(piece.head, made[-len(piece.args) :])]
            elif (part := known.get(id(piece))) is not None:
                made.append(part)
                used.add(part)
            elif piece.args:
                pending += [(piece, True), *((arg, False) for arg in reversed(piece.args))]
            else:
                made.append(self.leaf(piece.head))
        given = (each for each in whole.args if each.args and each.is_given)
        return Rewrite(made[0], tuple(each for each in given if each not in used))

    def change(self, part: Part, value: Value | None) -> None:
        """Set a subexpression's value, and recompute every expression that contains it."""
        self.has_slips = True
        part.value = value
        pending = list(part.users)
        while pending and self.allowance > 0:
            user = pending.pop()
            self.allowance -= 1
            computed = self.algebra.apply(user.head, [arg.value for arg in user.args])
            # A part that has been rewritten goes by that form, unless its own arguments changed.
            form = user.forms[0] if user.forms else None
            goes_by_form = form and (form.debt >= UNSOUND or computed == user.computed)
            now = form.part.value if form and goes_by_form else computed
            user.computed = computed
            if user is not part and now != user.value:
                # Its working no longer leads to its value, so that has to be shown again.
                user.value, user.is_given, user.is_slip, user.basis = now, False, False, None
                pending += user.users
