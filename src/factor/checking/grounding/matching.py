"""Matches a written expression to a subexpression, even if reordered or partly worked out."""

from collections.abc import Generator, Iterator, Sequence
from itertools import chain, combinations

from factor.checking.algebra import signed
from factor.checking.grounding.fits import Fit, Given, Used
from factor.checking.grounding.parts import Operand, Part, Rewrite
from factor.checking.grounding.state import State
from factor.tasks.tree import Expr, Value

_MOST_TO_COMBINE = 8  # operands of a run among which every subset is tried
_LAWS_IN_A_ROW = 2  # the limit for a small expression, which could match by chance


_Found = tuple["Given | Used | _Found", ...]  # nested, so that no level copies those below it
_Goal = tuple[Expr, Part, int, int]  # with the sign between them, and the laws just applied
_Search = Generator[_Goal, _Found | None, _Found | None]
_Written = tuple[int, Expr]  # an operand of a written run, with its sign


class Matcher:
    """Searches for the ways in which one written expression matches the problem's subexpressions.

    Unless `is_lenient`, a written value must equal the one that the reply currently has for that
    subexpression, right or wrong.
    """

    def __init__(self, state: State, tree: Expr, *, is_lenient: bool = False) -> None:
        self._state = state
        self._algebra = state.algebra
        self._tree = tree
        self._is_lenient = is_lenient
        self._uses_laws = True
        self._known: dict[tuple[int, Part, int], _Found | None] = {}
        self._values: dict[int, Value | None] = {}
        order = [tree]
        for node in order:
            order += node.args
        for node in reversed(order):
            values = [self._values[id(arg)] for arg in node.args]
            self._values[id(node)] = self._algebra.apply(node.head, values) if values else node.head
        self.value = self._values[id(tree)]

    def fit(self, part: Part, sign: int = 1, *, laws: bool = True) -> Fit | None:
        """Match the written expression to the subexpression `part`, or return None if that fails.

        The result lists the values and rewrites that the match implies. With a `sign` of -1, match
        the negative of `part`. `laws` allows algebraic laws to be applied.
        """
        if laws != self._uses_laws:
            self._uses_laws, self._known = laws, {}
        if not part.may_be(self._signed(self._tree, sign)):
            return None
        return self._driven(self._search(self._tree, part, sign, 0))

    def fit_among(self, part: Part) -> tuple[Part, Fit] | None:
        """Match the expression to some operands of a chain, as `2 + 3` is to `1 + 2 + 3`.

        Return those operands as one subexpression, with the values and rewrites that the match
        implies; or None if there is no match.
        """
        run = self._algebra.run_of.get(self._tree.head)
        if run is None or run != self._algebra.run_of.get(part.head):
            return None
        self._uses_laws = False
        groups: list[Part] = []
        for sign in (1, -1) if run == "+" and self._algebra.is_signed else (1,):
            fit = self._driven(self._runs(self._tree, part, sign, groups))
            if fit is not None:
                return groups[-1], fit
        return None

    def _driven(self, first: _Search) -> Fit | None:
        """Run a generator-based search to its end, and return the match or None.

        Subgoals are memoised, and kept on an explicit stack, since trees may be 10,000 deep.
        """
        state, known = self._state, self._known
        stack: list[tuple[tuple[int, Part, int] | None, _Search]] = [(None, first)]
        found: _Found | None = None
        while stack:
            try:
                written, part, sign, laws = stack[-1][1].send(found)
            except StopIteration as done:
                key, found = stack.pop()[0], done.value
                if key is not None:
                    known[key] = found
                continue
            key = (id(written), part, sign)
            found = known.get(key)
            state.allowance -= 1
            if (
                key not in known
                and state.allowance > 0
                and part.may_be(self._signed(written, sign))
            ):
                known[key] = None  # forms that lead back to each other end here
                stack.append((key, self._search(written, part, sign, laws)))
        return None if found is None else _flattened(found)

    def _signed(self, written: Expr, sign: int) -> Value | None:
        """Return the value of a node of the written expression, negated if `sign` is -1."""
        return signed(self._values[id(written)], sign)

    def _is_value_of(self, part: Part, value: Value | None) -> bool:
        """Return whether `value` is the subexpression's current value.

        A lenient matcher also accepts its true value, and the value computed from its operands.
        """
        return part.may_be(value) if self._is_lenient else value == part.value

    def _search(self, written: Expr, part: Part, sign: int, laws: int) -> _Search:
        """Match a written node to a subexpression: directly, by an earlier rewrite, or by a law.

        This generator yields subgoals, and returns the match or None. `laws` counts the laws
        applied in a row.
        """
        if not written.args:
            value = self._signed(written, sign)
            is_fit = value is not None and self._is_value_of(part, value)
            return (Given(part, value),) if is_fit and value is not None else None
        if written.head == "neg" and self._algebra.is_signed:
            return (yield written.args[0], part, -sign, laws)
        if not part.args:
            return None
        for form in part.forms:
            if (found := (yield written, form.part, sign, laws)) is not None:
                return (Used(part, form), found)
        found = yield from self._operation(written, part, sign, laws)
        if found is not None:
            return (Used(part, None), found) if part.forms else found
        if self._uses_laws and (laws < _LAWS_IN_A_ROW or written.depth > 1):
            known: dict[int, Part] = {}
            view = self._state.view(part, known)
            self._state.allowance -= len(known)
            for rewritten in list(self._algebra.task.laws(view)):
                # To multiply out and work the result at once would explain almost anything.
                is_multiplied_out = len(view.args) == 2 and rewritten.size > view.size
                if is_multiplied_out and self._algebra.is_bounded and written.size <= view.size:
                    continue
                form = self._state.form_of(part, rewritten, known)
                if (found := (yield written, form.part, sign, laws + 1)) is not None:
                    return (Used(part, form), found)
        return None

    def _operation(self, written: Expr, part: Part, sign: int, laws: int) -> _Search:
        """Match a written operation to a subexpression by matching their operands.

        Operands may be reordered or regrouped if the operator allows it. This generator yields
        subgoals, and returns the match or None.
        """
        algebra = self._algebra
        if part.head == "neg" and algebra.is_signed:
            return (yield written, part.args[0], -sign, laws)
        run = algebra.run_of.get(part.head)
        # The signs in a product or quotient may move, since the values have been compared.
        signs = (1, -1) if algebra.is_signed and part.head in ("*", "/") else (sign,)
        is_alike = written.head == part.head and len(written.args) == len(part.args)
        if is_alike and (sign > 0 or run == "+" or len(signs) > 1):
            found = []
            for pair in zip(written.args, part.args, strict=True):
                for each in signs:
                    if (inner := (yield (*pair, each, 0))) is not None:
                        found.append(inner)
                        break
                else:
                    break
            else:
                return tuple(found)
        if run is not None and run == algebra.run_of.get(written.head):
            return (yield from self._runs(written, part, sign, None))
        if is_alike and part.head in algebra.commutative:
            operands = [(1, each) for each in part.args]
            paired = yield from self._paired([(1, each) for each in written.args], operands, None)
            return None if paired is None else paired[0]
        return None

    def _runs(self, written: Expr, part: Part, sign: int, groups: list[Part] | None) -> _Search:
        """Match two chains of one associative operator, allowing reordering and regrouping.

        If `groups` is a list, the written chain may cover only some operands, and their group is
        appended to it. This generator yields subgoals, and returns the match or None.
        """
        state, run = self._state, self._algebra.run_of[part.head]
        terms = self._terms(written, run, sign if run == "+" else 1)
        dropped: list[Part] = []
        # A piece that took some operands from within brackets would match by chance too often.
        current = state.operands(part, run, dropped, into_brackets=groups is None)
        original = state.operands(part, run, into_brackets=groups is None)
        for operands in (current, original) if current != original else (current,):
            if operands is None or len(terms) + (groups is not None) > len(operands):
                continue
            paired = yield from self._paired(terms, operands, run)
            if paired is None:
                continue
            found, taken = paired
            free = sorted(set(range(len(operands))).difference(*taken))
            left_out = list(dropped) if operands is current else []
            if groups is None and not self._absorbed(terms, operands, taken, free, run):
                continue
            if self._algebra.is_bounded and not _is_plain(
                taken, len(operands), is_whole=groups is None
            ):
                continue
            regrouped, given = self._regrouped(operands, taken, run)
            rest = [(at, operands[at]) for at in free]
            if groups is not None:
                groups.append(state.joined(run, [each for _, each in regrouped]))
                regrouped = sorted([(regrouped[0][0], (1, groups[-1])), *rest], key=_place)
            elif rest:  # they come to nothing, as 0 in a sum
                nothing = state.joined(run, [each for _, each in rest])
                given += _as_it_stands(nothing)
                left_out.append(nothing)
            if groups is None and len(regrouped) == len(operands):
                return found
            form = Rewrite(state.joined(run, [each for _, each in regrouped]), tuple(left_out))
            return (Used(part, form), found, *given)
        return None

    def _terms(self, written: Expr, run: str, sign: int) -> list[_Written]:
        """Flatten a written chain of the operator `run` into a list of (sign, operand) pairs."""
        algebra, terms = self._algebra, []
        pending = [(sign, written)]
        while pending:
            sign, node = pending.pop()
            if node.args and algebra.run_of.get(node.head) == run:
                last = -sign if node.head == "-" and algebra.is_signed else sign
                pending += [(last, node.args[-1]), *((sign, each) for each in node.args[-2::-1])]
            elif run == "+" and node.head == "neg" and algebra.is_signed:
                pending.append((-sign, node.args[0]))
            else:
                terms.append((sign, node))
        self._state.allowance -= len(terms)
        return terms

    def _paired(
        self, terms: Sequence[_Written], operands: Sequence[Operand], run: str | None
    ) -> Generator[_Goal, _Found | None, tuple[_Found, list[list[int]]] | None]:
        """Assign each written term to the operand or operands that it stands for.

        This generator yields subgoals. It returns the match and each term's operand indices, or
        None if some term matches nothing.
        """
        algebra = self._algebra
        signs = (1, -1) if run == "*" and algebra.is_signed else (1,)
        free = dict(enumerate(operands))
        taken: list[list[int]] = [[] for _ in terms]
        found: list[_Found] = []
        # Operations choose first, since a value would take any operand that comes to it.
        for index in sorted(range(len(terms)), key=lambda at: not terms[at][1].args):
            own_sign, term = terms[index]
            start = taken[index - 1][-1] if index and taken[index - 1] else -1
            self._state.allowance -= len(free) // 4
            order = sorted(free, key=lambda at: at < start)
            if not (algebra.is_bounded or term.args):  # a number is likelier copied than worked out
                order.sort(key=lambda at: not free[at][1].is_given)
            for at in order:
                for sign in signs:
                    goal = (term, free[at][1], own_sign * free[at][0] * sign, 0)
                    if (inner := (yield goal)) is not None:
                        break
                if inner is not None:
                    found.append(inner)
                    taken[index] = [at]
                    del free[at]
                    break
            if not taken[index] and (term.args or algebra.is_bounded or run is None):
                return None
        for index, (own_sign, term) in enumerate(terms):
            if not taken[index] and run is not None:
                wanted = {self._signed(term, own_sign * sign) for sign in signs}
                places = self._coming_to(wanted, free, run)
                if places is None:
                    return None
                taken[index] = list(places)
                free = {at: each for at, each in free.items() if at not in places}
        return tuple(found), taken

    def _coming_to(
        self, wanted: set[Value | None], free: dict[int, Operand], run: str
    ) -> Sequence[int] | None:
        """Return the indices of unmatched operands that combine to a wanted value, or None.

        `run` is the operator that combines them. Adjacent operands are tried first.
        """
        places = list(free)
        stretches = (places[a:b] for a in range(len(places)) for b in range(a + 2, len(places) + 1))
        subsets: Iterator[Sequence[int]] = iter(())
        if len(places) <= _MOST_TO_COMBINE:
            sizes = range(2, len(places))
            subsets = (each for size in sizes for each in combinations(places, size))
        for chosen in chain(stretches, subsets):
            if self._state.allowance < 0:
                break
            if self._total([free[at] for at in chosen], run) in wanted:
                return chosen
        return None

    def _total(self, operands: Sequence[Operand], run: str) -> Value | None:
        """Return the value of the signed operands, combined with the operator `run`."""
        self._state.allowance -= 1 + len(operands) // 2
        total, *rest = (signed(part.value, sign) for sign, part in operands)
        for value in rest:
            total = self._algebra.apply(run, [total, value])
        return total

    def _absorbed(
        self,
        terms: Sequence[_Written],
        operands: Sequence[Operand],
        taken: list[list[int]],
        free: list[int],
        run: str,
    ) -> bool:
        """Return whether the operands that a reply's formula omits (`free`) make no difference.

        An operand that leaves a written value unchanged is moved from `free` to that value's list
        in `taken`. The rest must combine to the identity, such as 0 in a sum.
        """
        values = [places for (_, term), places in zip(terms, taken, strict=True) if not term.args]
        for at in (*free, *reversed(free)):
            self._state.allowance -= len(values)
            if at in free and self._state.allowance > 0:
                for places in values:
                    if at + 1 in places or at - 1 in places or not self._algebra.is_bounded:
                        own = [operands[each] for each in places]
                        if self._total([*own, operands[at]], run) == self._total(own, run):
                            places[:] = sorted((*places, at))
                            free.remove(at)
                            break
        rest = [operands[at] for at in free]
        return not rest or self._total(rest, run) == self._algebra.identity.get(run, ())

    def _regrouped(
        self, operands: Sequence[Operand], taken: list[list[int]], run: str
    ) -> tuple[list[tuple[int, Operand]], list[Given]]:
        """Merge each group of operands in `taken` into one operand.

        Return the (index, operand) pairs in order, and the values of the merged groups.
        """
        regrouped, given = [], []
        for places in taken:
            operand = operands[places[0]]
            if len(places) > 1:
                operand = (1, self._state.joined(run, [operands[at] for at in places]))
                given += _as_it_stands(operand[1])
            regrouped.append((places[0], operand))
        return sorted(regrouped, key=_place), given


def _place(entry: tuple[int, Operand]) -> int:
    """Return the index of an (index, operand) pair, as a sort key."""
    return entry[0]


def _as_it_stands(part: Part) -> list[Given]:
    """Return a one-item list with the subexpression's current value, or [] if it has none."""
    return [] if part.value is None else [Given(part, part.value)]


def _is_plain(taken: list[list[int]], operands: int, *, is_whole: bool) -> bool:
    """Return whether a reply's formula keeps the problem's operand order, or only reorders.

    It is false if the formula both reorders operands and merges some into one value. `taken` holds
    each written term's operand indices. With `is_whole`, a reordering must also use all operands.
    In a task with few values, to reorder and merge at once would explain almost anything.
    """
    places = [at for each in taken for at in each]
    if places == sorted(places):
        return True
    return len(places) == len(taken) and (not is_whole or len(places) == operands)


def _flattened(found: _Found) -> Fit:
    """Return the nested results of a search as one flat list."""
    fit: Fit = []
    pending: list[Given | Used | _Found] = [found]
    while pending:
        item = pending.pop()
        if isinstance(item, Given | Used):
            fit.append(item)
        else:
            pending += reversed(item)
    return fit
