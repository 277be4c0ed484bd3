"""Keeps a reply from earning coverage with calculations that match the problem by chance.

There are few small calculations, so any true one matches some subexpression sooner or later, and a
long enough list of facts would prove anything. A true calculation cannot be called an error. So
useless ones count against those that follow them, and if they are many, against all of them.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from factor.checking.grounding.parts import Part, below
from factor.checking.reading.claims import Claim
from factor.tasks.tree import Expr, postorder

_IDLE_ALLOWED = 2  # and one more for every few sums that did something
_USEFUL_PER_IDLE = 5
_SKIPS_ALLOWED = 2
_FEWEST_LISTED = 3  # different sums of no use; or as many as there are useful ones
_SHORTEST_TABLE = 4
_SMALL = 2  # the most operations in a calculation that could match by chance
_IN_TABLES = range(-99, 100)


@dataclass(slots=True)
class ChanceMatches:
    """Counts a reply's useful and useless small calculations, to limit credit due to chance."""

    whole: Part
    is_bounded: bool
    useful: int = 0  # small sums that did something new
    asides: int = 0  # those that fit nothing
    repeats: int = 0  # in a task with few values: those that only repeat earlier work
    skips: int = 0  # those that left an operand unworked
    sums: dict[int, Expr] = field(default_factory=dict)  # all small ones, by their offsets
    used: set[Expr] = field(default_factory=set)
    _copies: Counter[Part] = field(default_factory=Counter)

    def could_fit(self, tree: Expr) -> bool:
        """Return whether a calculation is small enough to match a subexpression by chance."""
        if self.is_bounded or tree.size > _SMALL:
            return tree.size <= _SMALL
        numbers = (node.head for node in postorder(tree) if not node.args)
        return all(isinstance(number, int) and number in _IN_TABLES for number in numbers)

    @property
    def misses(self) -> int:
        """Return how many small calculations matched nothing, or only repeated earlier work."""
        return self.asides + self.repeats

    @property
    def may_advance(self) -> bool:
        """Return whether the reply's next small calculation may still earn credit.

        It may not once too many of its calculations were useless, since a match with the problem is
        then probably chance.
        """
        if self.is_bounded:
            return self.misses <= _IDLE_ALLOWED + self.useful // _USEFUL_PER_IDLE
        return self.misses <= 2 * (_IDLE_ALLOWED + self.useful)

    @property
    def may_skip(self) -> bool:
        """Return whether a small calculation may use operands that the reply never worked out."""
        is_rationed = self.is_bounded and self.skips >= _SKIPS_ALLOWED + self.useful // 4
        return not self.misses and not is_rationed

    def listed_sums(self) -> Iterable[int]:
        """Return the offsets of small calculations that should earn no credit, as likely guesses.

        These are all of them, if so many are useless that the useful ones probably matched the
        problem by chance, as when a reply recites a table. Otherwise the result is empty.
        """
        useless = len(set(self.sums.values()) - self.used)
        only_lists_facts = (
            useless >= min(_FEWEST_LISTED, len(self.used))
            if self.is_bounded
            else not self.may_advance
        )
        return self.sums if only_lists_facts and self.used else ()

    def is_another_copy(self, part: Part) -> bool:
        """Count off one occurrence of a subexpression, and return whether the problem has another.

        If it does, evaluating the subexpression again is not a useless repeat.
        """
        if not self._copies:
            self._copies[self.whole] = 1
            for each in reversed(list(below(self.whole, lambda part: part.args))):
                for arg in each.args:
                    self._copies[arg] += self._copies[each]
        self._copies[part] -= 1
        return self._copies[part] > 0


def truth_tables(text: str, claims: Sequence[Claim]) -> set[int]:
    """Return the offsets of the formulas that are rows of a truth table.

    A table applies one operator to all combinations of operands, in order. If the reply says "truth
    table", any order will do.
    """
    sums = [(each, each.tree) for each in claims if each.tree is not None and each.tree.args]
    is_announced = "truth table" in text.lower()
    starts: set[int] = set()
    negations: set[int] = set()
    for _, group in groupby(sums, lambda each: each[1].size == 1 and each[1].head):
        rows = list(group)
        operands = [[str(arg.head) for arg in tree.args] for _, tree in rows]
        if len(rows) == 2 and len(operands[0]) == 1 and operands[0] != operands[1]:
            negations |= {claim.start for claim, _ in rows}
        if rows[0][1].size == 1:
            for at in range(len(rows) - _SHORTEST_TABLE + 1):
                table = operands[at : at + _SHORTEST_TABLE]
                is_in_order = is_announced or table in (sorted(table), sorted(table)[::-1])
                if is_in_order and len({*map(tuple, table)}) == len(table):
                    starts |= {claim.start for claim, _ in rows[at : at + _SHORTEST_TABLE]}
    return starts and starts | negations
