"""Keeps a reply from earning coverage by luck.

Where values are few, so are the sums: any true one fits some part sooner or later, and a truth
table recited often enough would prove anything. So sums that fit nothing, or nothing new, count
against those that follow them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from factor.checking.grounding.parts import Part, below
from factor.checking.reading.claims import Claim

_IDLE_ALLOWED = 2  # and one more for every few sums that did something
_USEFUL_PER_IDLE = 5
_SKIPS_ALLOWED = 2
_VAGUE_ALLOWED = 3
_SHORTEST_TABLE = 4


@dataclass(slots=True)
class Luck:
    whole: Part
    useful: int = 0  # small sums that did something new
    repeats: int = 0
    asides: int = 0
    skips: int = 0  # small sums that left an operand unworked
    vague: int = 0  # results that name their operator, and not its operands
    _copies: Counter[Part] = field(default_factory=Counter)

    @property
    def may_advance(self) -> bool:
        return self.repeats + self.asides <= _IDLE_ALLOWED + self.useful // _USEFUL_PER_IDLE

    @property
    def may_skip(self) -> bool:
        """Whether a small sum may stand for a part whose operands it leaves unsaid."""
        return not (self.asides or self.repeats) and self.skips < _SKIPS_ALLOWED + self.useful // 4

    @property
    def may_be_vague(self) -> bool:
        return self.vague < _VAGUE_ALLOWED and self.may_advance

    def is_another_copy(self, part: Part) -> bool:
        """Whether the problem holds a worked part again, so that to work it again is no repeat."""
        if not self._copies:
            self._copies[self.whole] = 1
            for each in reversed(list(below(self.whole, lambda part: part.args))):
                for arg in each.args:
                    self._copies[arg] += self._copies[each]
        self._copies[part] -= 1
        return self._copies[part] > 0


def recited(claims: Sequence[Claim]) -> set[int]:
    """Where the rows of a truth table begin: one operator, on all its operands in their order."""
    sums = [(each, each.tree) for each in claims if each.tree is not None and each.tree.args]
    starts = set()
    for _, group in groupby(sums, lambda each: each[1].size == 1 and each[1].head):
        rows = list(group)
        operands = [[str(arg.head) for arg in tree.args] for _, tree in rows]
        for at in range(len(rows) - _SHORTEST_TABLE + 1) if rows[0][1].size == 1 else ():
            table = operands[at : at + _SHORTEST_TABLE]
            if table in (sorted(table), sorted(table)[::-1]) and len({*map(tuple, table)}) == len(
                table
            ):
                starts |= {claim.start for claim, _ in rows[at : at + _SHORTEST_TABLE]}
    return starts
