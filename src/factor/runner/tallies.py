"""The count of what each row of results asked."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product

from factor.records import Plan, Traffic, add_costs


@dataclass(slots=True, eq=False)
class CallTally:
    """The calls of one model and agent at one depth."""

    model: str
    agent: str
    depth: int
    replies: set[int] = field(default_factory=set)
    sent: int = 0
    spent: float | None = 0.0
    lost: int = 0
    lost_cost: float | None = 0.0

    def charge(self, cost: float | None) -> None:
        self.sent += 1
        self.spent = add_costs((self.spent, cost))

    def mark_possibly_billed(self, worst: float | None) -> None:
        self.lost += 1
        self.lost_cost = add_costs((self.lost_cost, worst))


def traffic_of(plan: Plan, tallies: Iterable[CallTally]) -> tuple[Traffic, ...]:
    """For each model and agent, at each depth and then at all of them."""
    by_row: dict[tuple[str, str, int | None], list[CallTally]] = defaultdict(list)
    depths = {*plan.counts}
    for each in tallies:
        depths.add(each.depth)
        for depth in (each.depth, None):
            by_row[each.model, each.agent, depth].append(each)
    asking = [each.name for each in plan.agents if not each.is_imported]
    rows = product(plan.tested, asking, (*sorted(depths), None))
    return tuple(_total(*row, by_row[row]) for row in rows)


def _total(model: str, agent: str, depth: int | None, tallies: list[CallTally]) -> Traffic:
    distinct = len(set().union(*(each.replies for each in tallies)))
    sent, spent = sum(each.sent for each in tallies), add_costs(each.spent for each in tallies)
    lost = sum(each.lost for each in tallies), add_costs(each.lost_cost for each in tallies)
    return Traffic(model, agent, depth, distinct, sent, spent, *lost)
