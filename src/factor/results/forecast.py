"""What a dry run finds."""

from dataclasses import asdict, dataclass
from typing import Any

from factor.records import add_costs


@dataclass
class ForecastRow:
    task: str
    depth: int
    model: str
    agent: str
    calls: int = 0  # asked, cached or not
    calls_to_send: int = 0  # the rest are of these alone
    tokens_in: int = 0
    tokens_out: int = 0  # of right replies, with no thinking
    tokens_estimated: bool = False
    cost: float | None = 0.0
    worst_cost: float | None = 0.0  # with all the calls that it may make, each to its token cap


@dataclass(frozen=True)
class SamplePrompt:
    model: str
    agent: str
    role: str
    text: str


@dataclass(frozen=True)
class Forecast:
    rows: list[ForecastRow]
    prompts: list[SamplePrompt]  # the first of each model, agent and role
    cached: int  # stored replies that would be used

    @property
    def calls_to_send(self) -> int:
        return sum(row.calls_to_send for row in self.rows)

    @property
    def cost(self) -> float | None:
        return add_costs(row.cost for row in self.rows)

    @property
    def worst_cost(self) -> float | None:
        return add_costs(row.worst_cost for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        """What `--dry-run --json` prints."""
        totals = {name: getattr(self, name) for name in ("calls_to_send", "cost", "worst_cost")}
        return totals | asdict(self)
