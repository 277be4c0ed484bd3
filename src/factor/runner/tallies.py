"""Counts the calls and the cost behind each row of results."""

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
    has_old_replies: bool = False

    def charge(self, cost: float | None) -> None:
        """Count one sent request and its cost in dollars, which is None if unknown."""
        self.sent += 1
        self.spent = add_costs((self.spent, cost))

    def mark_possibly_billed(self, worst: float | None) -> None:
        """Count one failed request that may have been billed, for up to `worst` dollars."""
        self.lost += 1
        self.lost_cost = add_costs((self.lost_cost, worst))


def traffic_of(plan: Plan, tallies: Iterable[CallTally]) -> tuple[Traffic, ...]:
    """Return the call counts and costs of each model and agent, at each depth and in total."""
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
    """Sum the tallies into one `Traffic` record. A `depth` of None stands for all depths."""
    distinct = len(set().union(*(each.replies for each in tallies)))
    sent, spent = sum(each.sent for each in tallies), add_costs(each.spent for each in tallies)
    lost = sum(each.lost for each in tallies), add_costs(each.lost_cost for each in tallies)
    has_old_replies = any(each.has_old_replies for each in tallies)
    return Traffic(model, agent, depth, distinct, sent, spent, *lost, has_old_replies)
