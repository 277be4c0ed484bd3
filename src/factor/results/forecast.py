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
    prefix_tokens: int = 0  # of tokens_in: instructions and examples that an earlier call had too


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
    # Of `--shot-seed each`: the same run, if all problems shared one set of examples.
    with_one_set: "Forecast | None" = None

    @property
    def new_tokens_in(self) -> int:
        """The tokens in that no prefix cache can hold."""
        return sum(row.tokens_in - row.prefix_tokens for row in self.rows)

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
        totals = ("calls_to_send", "new_tokens_in", "cost", "worst_cost")
        shared = self.with_one_set
        return (
            {name: getattr(self, name) for name in totals}
            | asdict(self)
            | {"with_one_set": shared and {name: getattr(shared, name) for name in totals}}
        )
