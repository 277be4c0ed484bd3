"""The few-shot examples of one agent, seed and depth."""

from collections.abc import Callable, Hashable
from functools import cache

from factor.checking.reading.follow_up_questions import squashed
from factor.kinds import kind_of
from factor.kinds.interfaces.poser import Shot, Stored
from factor.records import Agent
from factor.tasks.solved import Need, Solved
from factor.tasks.task import Task


class Examples:
    def __init__(self, task: Task, agent: Agent, stored: Callable[[str], Stored]) -> None:
        """`stored` gives those that the plan has for a form."""
        self._kind = kind_of(task)
        self._agent = agent
        self._stored = stored
        self._solutions = cache(
            lambda need: self._kind.poser.solutions(stored("work"), agent, need)
        )

    def shots(self, form: str, without: Hashable = None) -> list[Shot]:
        """Return examples for this form, leaving out the question whose identity is `without`."""
        return self._kind.poser.shots(form, self._stored(form), self._agent, without)

    def solved(self, text: str, need: Need) -> list[Solved]:
        """k of them with their whole solutions, and never the problem that has this text."""
        own = squashed(text)
        others = [solved for solved in self._solutions(need) if squashed(solved.text) != own]
        return others[: self._agent.k]
