"""This module defines a dry run's result: the calls, tokens and cost that a run would need."""

from dataclasses import asdict, dataclass
from typing import Any

from factor.records import add_costs


@dataclass
class ForecastRow:
    """The predicted calls, tokens and cost of one model and agent at one depth."""

    task: str
    depth: int
    model: str
    agent: str
    calls: int = 0  # asked, cached or not
    calls_to_send: int = 0  # not cached; the fields below count only these calls
    tokens_in: int = 0
    tokens_out: int = 0  # of right replies, with no thinking
    tokens_estimated: bool = False
    cost: float | None = 0.0
    worst_cost: float | None = 0.0  # with all the calls that it may make, each to its token cap
    prefix_tokens: int = 0  # of tokens_in: instructions and examples that an earlier call had too


@dataclass(frozen=True)
class SamplePrompt:
    """One prompt that a dry run would send, kept to show to the user."""

    model: str
    agent: str
    role: str
    text: str


@dataclass(frozen=True)
class Forecast:
    """The result of a dry run: predicted calls, tokens and cost, with sample prompts."""

    rows: list[ForecastRow]
    prompts: list[SamplePrompt]  # the first of each model, agent and role
    cached: int  # stored replies that would be used
    # With `--shot-seed each`: the forecast for the same run, if all problems shared one set of
    # examples.
    with_one_set: "Forecast | None" = None

    @property
    def new_tokens_in(self) -> int:
        """Return the total number of input tokens that a prefix cache could not serve."""
        return sum(row.tokens_in - row.prefix_tokens for row in self.rows)

    @property
    def calls_to_send(self) -> int:
        """Return the total number of calls that are not cached, and so would reach a model."""
        return sum(row.calls_to_send for row in self.rows)

    @property
    def cost(self) -> float | None:
        """Return the expected total cost in dollars, or None if any price is unknown."""
        return add_costs(row.cost for row in self.rows)

    @property
    def worst_cost(self) -> float | None:
        """Return the cost if every possible call ran to its token cap, or None if it is unknown."""
        return add_costs(row.worst_cost for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        """Return the forecast and its totals as the dict that `--dry-run --json` prints."""
        totals = ("calls_to_send", "new_tokens_in", "cost", "worst_cost")
        shared = self.with_one_set
        return (
            {name: getattr(self, name) for name in totals}
            | asdict(self)
            | {"with_one_set": shared and {name: getattr(shared, name) for name in totals}}
        )
