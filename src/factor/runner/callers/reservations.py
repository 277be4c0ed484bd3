"""Holds one call's reservation of the budget, from its first request to its last retry."""

from collections.abc import Callable

from factor.runner.budget import Budget
from factor.runner.tallies import CallTally


class BudgetReservation:
    def __init__(self, budget: Budget, tally: CallTally, worst: Callable[[], float | None]) -> None:
        """Start with nothing reserved.

        `worst` returns the most that one request could cost. Under `--max-cost`, that is always
        known.
        """
        self.held: float | None = None
        self._budget = budget
        self._tally = tally
        self._worst = worst

    async def reserve(self) -> None:
        """Reserve one request's worst-case cost, unless it is already held or there is no limit."""
        if self._budget.limit is not None and self.held is None:
            worst = self._worst() or 0.0
            await self._budget.reserve(worst)
            self.held = worst

    def mark_possibly_billed(self) -> None:
        """Count a failed request's worst-case cost as possibly billed, and end the reservation."""
        self._tally.mark_possibly_billed(self._worst() if self.held is None else self.held)
        if self.held is not None:
            self._budget.possibly_billed += self.held
        self.settle(0.0)

    def settle(self, cost: float | None) -> None:
        """Release any reservation, and charge `cost` dollars (the whole amount if None)."""
        held, self.held = self.held, None
        if held is not None:
            self._budget.release(held, cost)
