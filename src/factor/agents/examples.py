"""Provides the few-shot examples for one agent, seed and depth."""

from collections.abc import Callable, Hashable
from functools import cache

from factor.checking.reading.follow_up_questions import squashed
from factor.kinds import kind_of
from factor.kinds.interfaces.poser import Shot, Stored
from factor.records import Agent
from factor.tasks.solved import Need, Solved
from factor.tasks.task import Task


class Examples:
    """The few-shot examples of one agent, built from the examples in the run's plan."""

    def __init__(self, task: Task, agent: Agent, stored: Callable[[str], Stored]) -> None:
        """Take `stored`, a function that returns the plan's examples for a form of reply."""
        self._kind = kind_of(task)
        self._agent = agent
        self._stored = stored
        self._solutions = cache(
            lambda need: self._kind.poser.solutions(stored("work"), agent, need)
        )

    def shots(self, form: str, without: Hashable = None) -> list[Shot]:
        """Return the few-shot examples for one kind of reply (`form`), such as "answer".

        `without` identifies a question to leave out, so that it is not shown as its own example.
        """
        return self._kind.poser.shots(form, self._stored(form), self._agent, without)

    def solved(self, text: str, need: Need) -> list[Solved]:
        """Return up to k fully solved examples, never including the problem with this text.

        `need` names the field that each example must have: "answer", "steps" or "parts".
        """
        own = squashed(text)
        others = [solved for solved in self._solutions(need) if squashed(solved.text) != own]
        return others[: self._agent.k]
