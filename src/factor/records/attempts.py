"""This module defines the records of an agent's attempt at a problem, and of its verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from factor.records.calls import Finish
from factor.records.outcomes import Outcome
from factor.records.problems import Problem
from factor.records.sources import Candidate, Source
from factor.records.working import Step, Working

# How an attempt shows its reasoning: not at all, in one reply, a step a call, in a call tree, or in
# replies to its strategy's own prompts.
Method = Literal["answer", "proof", "steps", "tree", "calls"]
CallVerdict = Literal["right", "local", "inherited"]
Status = Literal["checked", "unchecked", "disputed", "not_found", "failed"]
Blame = Literal["split", "leaf", "recombination"]
# One attempt's value of a metric. A pair is (count, total), and None means that the metric does not
# apply.
Measure = bool | float | tuple[int, int] | None

# Sources of a node that are not models.
PARSER = "parser"
ORACLE = "oracle"
REUSED = "reused"
COMPUTED = "computed"
WHOLE = "the whole problem"  # see `Node.about`


@dataclass(slots=True)
class Node:
    """One question and its answer in an attempt's trace, which lists parents before children."""

    id: int
    parent: int | None
    role: str
    source: str  # a model's label, PARSER, ORACLE, REUSED or COMPUTED
    question: str | None  # None for a large part that the parser split, to keep traces linear
    # Which placeholder of the parent's frame it fills; None for the whole frame.
    part: int | None = None
    reply: str = ""  # the one that was used, after any votes and retries
    finish: Finish | None = "stop"  # None where the service failed
    worked: bool = False  # the model was asked to show its steps
    value: str | None = None  # what was read: a value or a step. For a split, what it led to
    frame: str | None = None  # of a split: the question, with {} for each part
    same_as: int | None = None  # of a REUSED node: the node that answered this before
    calls: tuple[str, ...] = ()  # the cache key of every call behind it
    rejected: tuple[str, ...] = ()  # what the checker sent back, under `retries`
    failure: str | None = None  # why the attempt could not go on from here
    # The judge's part.
    verdict: CallVerdict | None = None
    expected: str | None = None  # what it should have been, unless it is right
    steps: tuple[Step, ...] = ()  # the checked steps, if the reply had several
    thinking: str = ""  # what the model wrote before the reply, and apart from it
    text: str | None = None  # what the model saw: a piece of a story, or a strategy's own prompt
    template: str | None = None  # the name of that prompt's template
    about: str | None = None  # what that prompt asks for: a part, or WHOLE. None if it does not say
    equation: str | None = None  # the equation that its value was computed from
    sources: tuple[Source, ...] = ()  # the sentences or passages that it rests on
    remark: str | None = None  # what was corrected or assumed in its equation


@dataclass(slots=True)
class Usage:
    """The calls, tokens and cost of all requests, whether or not the cache answered them."""

    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_thinking: int = 0
    cost: float | None = 0.0  # None if that of any call is unknown

    def add(self, other: "Usage") -> None:
        """Add another record's calls, tokens and cost to this one, in place."""
        self.calls += other.calls
        self.tokens_in += other.tokens_in
        self.tokens_out += other.tokens_out
        self.tokens_thinking += other.tokens_thinking
        self.cost = add_costs((self.cost, other.cost))


def add_costs(costs: Iterable[float | None]) -> float | None:
    """Return the sum of the costs, or None if any of them is unknown (None)."""
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return total


@dataclass(slots=True)
class Attempt:
    """One try at one problem by a model and an agent: its calls, its answer and its verdict."""

    problem: Problem
    model: str
    agent: str
    position: int = 0  # of the problem in its run
    shot_seed: int = 0
    repeat: int = 0
    method: Method = "answer"
    nodes: tuple[Node, ...] = ()
    given: tuple[str, ...] = ()  # working that the model was handed, and went on from
    listed_steps: tuple[str, ...] = ()  # of a transcript that lists its own steps
    origin: str | None = None  # of a transcript: its file and line
    predicted: str | None = None
    stopped: Outcome | None = None  # set where the attempt ended without an answer...
    reason: str | None = None  # ...and why
    usage: Usage = field(default_factory=Usage)
    flags: tuple[str, ...] = ()
    # The judge's part.
    answer: str = ""
    outcome: Outcome = "error"
    working: Working | None = None
    blame: Blame | None = None
    blamed: int | None = None  # the node where the failure began
    # For each role in a call tree: the number of calls, of wrong ones, and of unusable ones.
    call_errors: dict[str, tuple[int, int, int]] | None = None
    thinking: Working | None = None  # the thinking behind a single reply, checked apart from it
    checker: int = 1  # the version of the checker that judged it
    answered_by: int | None = None  # the node whose reply gave the answer, where that is not plain
    f1: float | None = None  # the answer's token F1, where a question's label is text
    status: Status | None = None  # the verdict of the checks that need no label, if there is one
    logprobs: dict[str, float | None] | None = None  # of each possible answer
    unseen: float = 0.0  # the most probability that answers with no known logprob can have
    p_correct: float | None = None
    candidates: tuple[Candidate, ...] = ()  # each answer that was given, the best supported first

    @property
    def sources(self) -> list[Source]:
        """Return the sentences and table cells that support the attempt's answer."""
        if self.candidates:
            return list(self.candidates[0].sources)
        cited = (source for node in self.nodes for source in node.sources)
        return list(dict.fromkeys(cited)) if self.predicted is not None else []


@dataclass(slots=True)
class Score:
    """An attempt without its text: all that tables need, and small enough to keep a million."""

    position: int
    problem: str  # its id
    depth: int
    model: str
    agent: str
    shot_seed: int
    repeat: int
    outcome: Outcome
    measures: dict[str, Measure]  # by each metric's key
    steps: int
    wrong_steps: int
    usage: Usage
    flags: tuple[str, ...]
    reason: str | None
    blame: Blame | None
    call_errors: dict[str, tuple[int, int, int]] | None
    is_looping: bool = False  # the last step had been written before
    checker: int = 1
    passage: str = ""  # equal for questions about the same passage, which form one cluster
    predicted: str | None = None
