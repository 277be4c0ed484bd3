"""What a model has shown about itself: what it refuses, and whether it thinks."""

import copy
from collections.abc import Callable, Iterable
from typing import Self

from factor.models.base import Memory

Guess = dict[str, str]  # facts to try, each with its notice


class Quirks:
    """Named facts, kept in the store so that no later run pays to learn them again.

    A refusal may have another cause than it seems to. So what it suggests is only supposed, and is
    stored once a request that was changed for it has worked.
    """

    def __init__(self, memory: Memory, name: str, notify: Callable[[str], None]) -> None:
        self._memory = memory
        self._name = name
        self._notify = notify
        self._facts: dict[str, str] = memory.get(name) or {}  # each with its notice
        self._supposed: dict[str, str] = {}  # for the rest of this run
        self._guessed: Guess = {}  # for one call

    def __contains__(self, fact: str) -> bool:
        return fact in self._facts or fact in self._supposed or fact in self._guessed

    @property
    def unproved(self) -> tuple[str, ...]:
        return (*self._supposed, *self._guessed)

    def learn(self, fact: str, notice: str = "") -> None:
        if fact not in self._facts:
            # Another process may have learnt something meanwhile.
            self._memory.set(self._name, (self._memory.get(self._name) or {}) | {fact: notice})
            self._facts[fact] = notice
            if notice:
                self._notify(notice)

    def suppose(self, fact: str, notice: str = "") -> None:
        """For what the server has said in so many words."""
        if fact not in self:
            self._supposed[fact] = notice

    def guessing(self, guess: Guess) -> Self:
        """The same, with a guess that no other call shares."""
        guessing = copy.copy(self)
        guessing._guessed = guess
        return guessing

    def confirm(self, facts: Iterable[str]) -> None:
        for fact in facts:
            self.learn(fact, self._guessed.get(fact) or self._supposed.pop(fact, ""))

    def set_aside(self, start: str) -> None:
        """For this run, set aside the stored facts that begin so."""
        for fact in [each for each in self._facts if each.startswith(start)]:
            del self._facts[fact]

    def forget(self, fact: str) -> None:
        stored = self._memory.get(self._name) or {}
        if stored.pop(fact, None) is not None:
            self._memory.set(self._name, stored)

    def remind(self) -> None:
        for notice in filter(None, self._facts.values()):
            self._notify(notice)
