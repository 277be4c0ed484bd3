"""Everything that decides what a run asks. It is stored whole, so that replay needs no file."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, product
from typing import Any, Literal, get_args

from factor.records.calls import Model, Role
from factor.records.notices import Notice

Filler = Literal["dots", "spaces", "counting", "question"]
# What a sweep may vary beside an agent's own settings. A model's `extra.FIELD` will also do.
MODEL_KEYS = ("reasoning_effort", "format", "dtype", "revision")
TELLING_KEYS = ("distractors", "position")  # a task's settings that change how a problem is told
EACH = "each"  # as a shot seed: every problem draws its own examples


def is_model_key(key: str) -> bool:
    return key in MODEL_KEYS or key.startswith("extra.")


def value_text(value: Any) -> str:
    return (
        f"{value:g}"
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


def sweep_text(swept: Mapping[str, Any]) -> str:
    return ",".join(f"{key}={value_text(value)}" for key, value in swept.items())


def tellings_of(sweep: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Return each combination of a sweep's values of the task's own settings."""
    keys = [key for key in TELLING_KEYS if key in sweep]
    return [dict(zip(keys, each, strict=True)) for each in product(*(sweep[key] for key in keys))]


@dataclass(frozen=True)
class Traits:
    """What a strategy declares about itself. `factor.traits` describes each."""

    roles: tuple[str, ...] = get_args(Role)
    shows_working: bool = True
    builds_tree: bool = False
    recurses: bool = False
    continues: bool = False
    needs_parser: bool = False
    own_prompts: bool = False
    reads_words: bool = False
    revision: int = 1
    reads_evidence: bool = False
    brief_templates: tuple[str, ...] = ()

    @property
    def takes_any_role(self) -> bool:
        """It has not said which roles it asks."""
        return self.roles == get_args(Role)


IMPORTED = Traits(roles=())  # of replies that were recorded elsewhere: no model is asked


@dataclass(frozen=True)
class Agent:
    """The keys of an agent's TOML file."""

    name: str
    strategy: str
    description: str = ""
    templates: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # by default, the model under test
    working: bool = False  # ask for the working, and not for the answer alone
    chunk: int = 0
    filler: Filler | None = None
    filler_tokens: int | None = None  # a fixed length, instead of the working's
    filler_in: Literal["reply", "user"] | None = None  # by default, the reply if the model allows
    votes: int = 0  # the margin by which an answer must lead
    max_votes: int | None = None
    retries: int = 0
    k: int = 8
    shot_depth: int | None = None
    examples: Literal["problems", "pieces"] = "problems"
    temperature: float = 0.0
    top_p: float = 1.0
    presence_penalty: float = 0.0
    max_tokens: int | None = None
    thinking: bool | None = None  # by default: off, unless the agent asks for the working
    thinking_budget: int | None = None  # in tokens
    logprobs: bool = False
    departures: tuple[str, ...] = ()  # where a published protocol was changed
    options: dict[str, Any] = field(default_factory=dict)  # for a strategy of the user's own
    traits: Traits = Traits()  # stored, so that results need no plugin to be read
    # Bounds on a strategy that sends its own prompts. None leaves each to the strategy.
    max_depth: int | None = None
    max_calls: int | None = None
    rounds: int | None = None
    evidence_tokens: int | None = None  # the most of the documents that one call is shown
    code: str = ""  # of a strategy in the user's own file: tells that very file, unchanged
    check: str = ""  # the user's own function, by the name under which it was handed over
    swept_from: str = ""  # in a sweep, the name that it shares with its other variants...
    swept: dict[str, Any] = field(default_factory=dict)  # ...and its own value of each key

    @property
    def plain_name(self) -> str:
        """Without the values that a sweep adds."""
        return self.swept_from or self.name

    @property
    def telling(self) -> dict[str, Any]:
        """Its own value of each swept setting of the task."""
        return {key: self.swept[key] for key in TELLING_KEYS if key in self.swept}

    def variant_of(self, model: str) -> str:
        """The label of what it asks, where that model is under test."""
        own = {key: value for key, value in self.swept.items() if is_model_key(key)}
        return f"{model}:{sweep_text(own)}" if own else model

    @property
    def asks_for_thinking(self) -> bool:
        return bool(self.thinking if self.thinking_budget is None else self.thinking_budget)

    @property
    def known_k(self) -> int | None:
        return None if self.is_imported else self.k

    @property
    def is_imported(self) -> bool:
        """Its replies came from a file, so how they were asked for is not known."""
        return not self.traits.roles

    @property
    def shows_working(self) -> bool:
        return self.working or self.traits.shows_working

    @property
    def asked_roles(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*map(self.role_for, self.traits.roles), *self.roles)))

    def role_for(self, role: str) -> str:
        """With `working`, a strategy that only asks for an answer gets it through `work`."""
        return "work" if self.working and self.traits.roles == (role,) == ("answer",) else role

    def form_of(self, role: str) -> str:
        """What a reply in this role is to hold."""
        if role == "answer" or role == "combine":
            return "work" if self.working else "answer"
        return role

    def example_depth(self, form: str, depth: int) -> int:
        chosen = self.shot_depth or max(1, min(depth, 3))
        # At depth 1 there is often nothing to split.
        return max(2, chosen) if form == "split" and self.shot_depth is None else chosen


@dataclass(frozen=True)
class PlannedModel:
    label: str
    model: Model
    identity: dict[str, Any] = field(default_factory=dict)  # part of every cache key
    simulated: bool = False
    tested: bool = True  # False if it only plays a role for other models
    replicas: tuple[str, ...] = ()  # each stores its replies as it would alone
    is_variant: bool = False  # a tested model, with the settings of one place in a sweep
    is_pinned: bool = False  # its identity covers its weights, so no stored reply is out of date


@dataclass(frozen=True)
class Plan:
    task: str
    task_settings: dict[str, Any]
    models: tuple[PlannedModel, ...]
    agents: tuple[Agent, ...]
    counts: dict[int, int]  # problems at each depth
    seed: int = 0
    shot_seeds: tuple[int, ...] = (0,)
    repeats: int = 1
    source: str | None = None  # where the problems came from, if they were not generated
    templates: dict[str, str] = field(default_factory=dict)
    # By "SHOT_SEED DEPTH": each example's definitions, and then its expression. Those of
    # questions have depth 0, and are a question, its working and its answer.
    examples: dict[str, list[list[str]]] = field(default_factory=dict)
    # By "MODEL AGENT ROLE": the label of a second model that plays the role.
    role_models: dict[str, str] = field(default_factory=dict)
    baselines: dict[int, dict[str, float]] = field(default_factory=dict)  # accuracy by depth
    own_files: tuple[str, ...] = ()  # the user's files that were read
    notices: tuple[Notice, ...] = ()
    # By "MODEL AGENT": the attempts at each depth, where they do not all have every problem.
    planned: dict[str, dict[int, int]] | None = None
    has_depths: bool = True  # false for questions
    by: str | None = None  # the field that groups problems, whose numbers then stand for depths...
    groups: dict[int, str] = field(default_factory=dict)  # ...and its value for each number
    name: str | None = None  # the user's, for the run
    # In a sweep over seeds: how many problems each drew. They follow one another in this order.
    problems_by_seed: dict[int, int] = field(default_factory=dict)
    shots_follow_seed: bool = False  # each of those seeds chooses its own examples too
    split: str | None = None  # train or test, if the problems are of one alone
    sweep: dict[str, list[Any]] = field(default_factory=dict)
    # Every problem draws its own examples. They are drawn again for a replay, and not stored; but
    # for questions, `examples` holds all those that they are drawn from.
    shots_per_problem: bool = False

    @cached_property
    def tellings(self) -> list[dict[str, Any]]:
        """All the problems are stored once for each of these ways of telling them."""
        return tellings_of(self.sweep)

    @property
    def is_by_depth(self) -> bool:
        """Whether its rows are depths, and not the groups of `--by`."""
        return self.has_depths and self.by is None

    @property
    def example_seeds(self) -> list[int]:
        return self.seeds if self.shots_follow_seed else list(self.shot_seeds)

    def positions_of(self, agent: Agent) -> range:
        count = sum(self.counts.values())
        first = count * self.tellings.index(agent.telling)
        return range(first, first + count)

    def label_asked(self, model: str, agent: Agent, role: str) -> str:
        """Of the model that plays the role, where `model` is under test."""
        return self.role_models.get(f"{model} {agent.name} {role}") or agent.variant_of(model)

    @property
    def seeds(self) -> list[int]:
        return list(self.problems_by_seed) or [self.seed]

    def seed_at(self, position: int) -> int:
        """The seed that drew this problem."""
        if not self.problems_by_seed:
            return self.seed
        seeds, starts = self._seed_starts
        return seeds[bisect_right(starts, position % starts[-1]) - 1]

    @cached_property
    def _seed_starts(self) -> tuple[list[int], list[int]]:
        return self.seeds, [0, *accumulate(self.problems_by_seed.values())]

    @cached_property
    def _agents_by_name(self) -> dict[str, Agent]:
        return {agent.name: agent for agent in self.agents}

    def agent_named(self, name: str) -> Agent:
        return self._agents_by_name[name]

    def depth_name(self, depth: int | None) -> str:
        """Such as "depth 3" or "topic algebra". Empty for questions that are in no group."""
        if self.is_by_depth:
            return "all depths" if depth is None else f"depth {depth:,}"
        return "all" if depth is None else f"{self.by} {self.groups[depth]}" if self.by else ""

    def attempts_by_depth(self, model: str, agent: str) -> dict[int, int]:
        if self.planned is None:
            return {depth: count * self.tries for depth, count in self.counts.items()}
        return dict(sorted(self.planned.get(f"{model} {agent}", {}).items()))

    @property
    def tested(self) -> list[str]:
        return [each.label for each in self.models if each.tested]

    @property
    def tries(self) -> int:
        """Attempts at each problem, by each model and agent."""
        return len(self.shot_seeds) * self.repeats

    @property
    def attempts(self) -> int:
        return sum(self.counts.values()) * self.tries * len(self.agents) * len(self.tested)


@dataclass(slots=True)
class Traffic:
    """What one model and agent asked at one depth."""

    model: str
    agent: str
    depth: int | None  # None: all depths together
    distinct: int | None = None  # different replies; unknown if the run was killed
    sent: int = 0  # calls that reached the model in this invocation...
    spent: float | None = 0.0  # ...and their cost
    lost: int = 0  # requests that failed after they may have been billed...
    lost_cost: float | None = 0.0  # ...and the most that they could cost


@dataclass(frozen=True)
class Run:
    """A stored run, without its problems and attempts."""

    id: str
    kind: str  # run, solve, ask, score or frontier
    status: str  # running, done, incomplete, interrupted or stopped
    started: float
    plan: Plan
    version: str  # of factor
    seconds: float | None = None
    served: dict[str, dict[str, str]] = field(default_factory=dict)  # versions, by model
    traffic: tuple[Traffic, ...] = ()
    notices: tuple[Notice, ...] = ()
