"""One call's claim on the budget, from its first request to its last."""

from collections.abc import Callable

from factor.runner.budget import Budget
from factor.runner.tallies import CallTally


class BudgetReservation:
    def __init__(self, budget: Budget, tally: CallTally, worst: Callable[[], float | None]) -> None:
        """`worst` is the most that one request could cost. Under a cap, that is always known."""
        self.held: float | None = None
        self._budget = budget
        self._tally = tally
        self._worst = worst

    async def reserve(self) -> None:
        if self._budget.limit is not None and self.held is None:
            worst = self._worst() or 0.0
            await self._budget.reserve(worst)
            self.held = worst

    def mark_possibly_billed(self) -> None:
        self._tally.mark_possibly_billed(self._worst() if self.held is None else self.held)
        if self.held is not None:
            self._budget.possibly_billed += self.held
        self.settle(0.0)

    def settle(self, cost: float | None) -> None:
        held, self.held = self.held, None
        if held is not None:
            self._budget.release(held, cost)
