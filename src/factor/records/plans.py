"""This module defines the plan of a run: everything that decides what the run asks.

The plan is stored whole, so that a replay needs no other file.
"""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, product
from typing import Any, Literal, get_args

from factor.records.calls import Model, Role
from factor.records.notices import Notice

Filler = Literal["dots", "spaces", "counting", "question"]
# The model settings that a sweep may vary, in addition to any `extra.FIELD` and an agent's own
# settings.
MODEL_KEYS = ("reasoning_effort", "format", "dtype", "revision")
TELLING_KEYS = ("distractors", "position")  # a task's settings that change how a problem is told
EACH = "each"  # as a shot seed: every problem draws its own examples


def is_model_key(key: str) -> bool:
    """Return whether a sweep key names a setting of the model, rather than of an agent or task."""
    return key in MODEL_KEYS or key.startswith("extra.")


def value_text(value: Any) -> str:
    """Format a setting's value for use in a name, such as "0.5" for 0.50 or "true" for True."""
    return (
        f"{value:g}"
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


def sweep_text(swept: Mapping[str, Any]) -> str:
    """Return the values of one point in a sweep as text, such as `k=4,temperature=0.7`."""
    return ",".join(f"{key}={value_text(value)}" for key, value in swept.items())


def task_variants_of(sweep: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Return every combination of the `distractors` and `position` values in a parameter sweep.

    These two settings give the number of irrelevant sentences in a word problem, and where the
    needed sentences go. If neither is swept, the result is `[{}]`.
    """
    keys = [key for key in TELLING_KEYS if key in sweep]
    return [dict(zip(keys, each, strict=True)) for each in product(*(sweep[key] for key in keys))]


@dataclass(frozen=True)
class Traits:
    """The properties that a strategy declares about itself. `factor.traits` describes each."""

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
        """Return whether the strategy may make every kind of model call, which is the default.

        The kinds, called roles, are "answer", "work", "step", "split" and "combine".
        """
        return self.roles == get_args(Role)


IMPORTED = Traits(roles=())  # of replies that were recorded elsewhere: no model is asked


@dataclass(frozen=True)
class Agent:
    """A prompting strategy with its settings. The fields are the keys of an agent's TOML file."""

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
    code: str = ""  # for a strategy in the user's own file: the fingerprint of that file
    check: str = ""  # the name under which the user's own checking function was passed in
    swept_from: str = ""  # in a sweep, the name that it shares with its other variants...
    swept: dict[str, Any] = field(default_factory=dict)  # ...and its own value of each key

    @property
    def plain_name(self) -> str:
        """Return the agent's base name, without the suffix (like `k=4`) that a sweep adds."""
        return self.swept_from or self.name

    @property
    def telling(self) -> dict[str, Any]:
        """Return the `distractors` and `position` values that a parameter sweep gave this agent.

        They set the number of irrelevant sentences in a word problem, and where the needed
        sentences go. A setting that is not swept is left out.
        """
        return {key: self.swept[key] for key in TELLING_KEYS if key in self.swept}

    def variant_of(self, model: str) -> str:
        """Return the model's label, with any model settings that a sweep gave this agent.

        The result is `model:key=value`, or just `model` if no setting of the model is swept.
        """
        own = {key: value for key, value in self.swept.items() if is_model_key(key)}
        return f"{model}:{sweep_text(own)}" if own else model

    @property
    def asks_for_thinking(self) -> bool:
        """Return whether the agent's settings turn on the model's thinking (reasoning) mode.

        If `thinking_budget` is set, it decides, and 0 means off. Otherwise `thinking` decides.
        """
        return bool(self.thinking if self.thinking_budget is None else self.thinking_budget)

    @property
    def known_k(self) -> int | None:
        """Return the number of few-shot examples, or None if the replies were imported."""
        return None if self.is_imported else self.k

    @property
    def is_imported(self) -> bool:
        """Return whether the replies came from a file, so that their prompts are not known."""
        return not self.traits.roles

    @property
    def shows_working(self) -> bool:
        """Return whether the agent's attempts include steps that can be checked."""
        return self.working or self.traits.shows_working

    @property
    def asked_roles(self) -> tuple[str, ...]:
        """Return the kinds of call, such as "answer" or "split", that this agent may make."""
        return tuple(dict.fromkeys((*map(self.role_for, self.traits.roles), *self.roles)))

    def role_for(self, role: str) -> str:
        """Return the kind of call to make when the agent's strategy requests the kind `role`.

        This is `role` itself, with one exception. If the agent is set to show its steps
        (`working`), and its strategy makes only "answer" calls, the result is "work": a
        step-by-step solution.
        """
        return "work" if self.working and self.traits.roles == (role,) == ("answer",) else role

    def form_of(self, role: str) -> str:
        """Return the reply format to ask for in a call of the kind `role`.

        An "answer" or "combine" call gets "work" (all the steps) if the agent is set to show its
        steps, and otherwise "answer" (the answer alone). For any other call, return `role` itself.
        """
        if role == "answer" or role == "combine":
            return "work" if self.working else "answer"
        return role

    def example_depth(self, form: str, depth: int) -> int:
        """Return the depth of the few-shot examples to show with a problem of this depth.

        It is `shot_depth` if that is set. Otherwise it is the problem's depth, capped at 3, and at
        least 2 when `form`, the kind of reply, is "split".
        """
        chosen = self.shot_depth or max(1, min(depth, 3))
        # At depth 1 there is often nothing to split.
        return max(2, chosen) if form == "split" and self.shot_depth is None else chosen


@dataclass(frozen=True)
class PlannedModel:
    """A model that takes part in a run, with its label and its identity for the cache."""

    label: str
    model: Model
    identity: dict[str, Any] = field(default_factory=dict)  # part of every cache key
    simulated: bool = False
    tested: bool = True  # False if it only plays a role for other models
    replicas: tuple[str, ...] = ()  # each stores its replies as it would alone
    is_variant: bool = False  # a tested model, with the settings of one point in a sweep
    is_pinned: bool = False  # its identity covers its weights, so no stored reply is out of date


@dataclass(frozen=True)
class Plan:
    """The task, models, agents, problem counts, seeds and prompts of a run."""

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
    by: str | None = None  # the field that groups problems; group numbers then replace depths
    groups: dict[int, str] = field(default_factory=dict)  # that field's value for each group number
    name: str | None = None  # the name that the user gave to the run
    # In a sweep over seeds: how many problems each drew. They follow one another in this order.
    problems_by_seed: dict[int, int] = field(default_factory=dict)
    shots_follow_seed: bool = False  # each of those seeds chooses its own examples too
    split: str | None = None  # "train" or "test", if all problems come from that split
    sweep: dict[str, list[Any]] = field(default_factory=dict)
    # Every problem draws its own examples. They are drawn again for a replay, and not stored; but
    # for questions, `examples` holds all those that they are drawn from.
    shots_per_problem: bool = False

    @cached_property
    def tellings(self) -> list[dict[str, Any]]:
        """Return every combination of the `distractors` and `position` values in the sweep.

        These two settings give the number of irrelevant sentences in a word problem, and where the
        needed sentences go. All the problems are stored once for each combination.
        """
        return task_variants_of(self.sweep)

    @property
    def is_by_depth(self) -> bool:
        """Return whether the run's results are grouped by problem depth.

        They are not if the problems have no depth, as with users' questions, or if `--by` groups
        them.
        """
        return self.has_depths and self.by is None

    @property
    def example_seeds(self) -> list[int]:
        """Return the seeds that choose the sets of few-shot examples."""
        return self.seeds if self.shots_follow_seed else list(self.shot_seeds)

    def positions_of(self, agent: Agent) -> range:
        """Return the positions of this agent's problems in the run's list of problems."""
        count = sum(self.counts.values())
        first = count * self.tellings.index(agent.telling)
        return range(first, first + count)

    def label_asked(self, model: str, agent: Agent, role: str) -> str:
        """Return the label of the model that gets one kind of call, when `model` is under test.

        `role` is the kind of call, such as "split". It goes to `model` itself, unless the agent
        assigns that kind to another model.
        """
        return self.role_models.get(f"{model} {agent.name} {role}") or agent.variant_of(model)

    @property
    def seeds(self) -> list[int]:
        """Return the seeds that generated the problems. There are several only in a seed sweep."""
        return list(self.problems_by_seed) or [self.seed]

    def seed_at(self, position: int) -> int:
        """Return the seed that generated the problem at this position in the run."""
        if not self.problems_by_seed:
            return self.seed
        seeds, starts = self._seed_starts
        return seeds[bisect_right(starts, position % starts[-1]) - 1]

    @cached_property
    def _seed_starts(self) -> tuple[list[int], list[int]]:
        """Return the run's seeds, and the index at which each seed's problems start.

        The second list has one more entry at its end: the total number of problems.
        """
        return self.seeds, [0, *accumulate(self.problems_by_seed.values())]

    @cached_property
    def _agents_by_name(self) -> dict[str, Agent]:
        """Return a dict of the run's agents, keyed by name."""
        return {agent.name: agent for agent in self.agents}

    def agent_named(self, name: str) -> Agent:
        """Return the run's agent that has this name, or raise `KeyError` if there is none."""
        return self._agents_by_name[name]

    def depth_name(self, depth: int | None) -> str:
        """Return the label of a result row, such as "depth 3" or "topic algebra".

        A depth of None gives the label of the total. Ungrouped questions have an empty label.
        """
        if self.is_by_depth:
            return "all depths" if depth is None else f"depth {depth:,}"
        return "all" if depth is None else f"{self.by} {self.groups[depth]}" if self.by else ""

    def attempts_by_depth(self, model: str, agent: str) -> dict[int, int]:
        """Return the number of attempts planned for this model and agent at each depth."""
        if self.planned is None:
            return {depth: count * self.tries for depth, count in self.counts.items()}
        return dict(sorted(self.planned.get(f"{model} {agent}", {}).items()))

    @property
    def tested(self) -> list[str]:
        """Return the labels of the models under test, omitting those that only assist others."""
        return [each.label for each in self.models if each.tested]

    @property
    def tries(self) -> int:
        """Return the number of attempts that each model and agent makes at each problem."""
        return len(self.shot_seeds) * self.repeats

    @property
    def attempts(self) -> int:
        """Return the total number of attempts, if every model and agent gets every problem."""
        return sum(self.counts.values()) * self.tries * len(self.agents) * len(self.tested)


@dataclass(slots=True)
class Traffic:
    """The requests that one model and agent sent at one depth, and what they cost."""

    model: str
    agent: str
    depth: int | None  # None: all depths together
    distinct: int | None = None  # different replies; unknown if the run was killed
    sent: int = 0  # calls that reached the model in this invocation...
    spent: float | None = 0.0  # ...and their cost
    lost: int = 0  # requests that failed after they may have been billed...
    lost_cost: float | None = 0.0  # ...and the most that they could cost
    has_old_replies: bool = False  # it used replies that were cached before the run began


@dataclass(frozen=True)
class Run:
    """The record of a stored run, without its problems and attempts."""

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
