"""Remembers what has been learnt about a model: what it refuses, and whether it thinks."""

import copy
from collections.abc import Callable, Iterable
from typing import Self

from factor.models.base import Memory

Guess = dict[str, str]  # facts to try, each with its notice


class Quirks:
    """Named facts about a model, such as "no prefill", stored so that later runs need not relearn.

    A rejection may have another cause than it seems to. So the fact that it suggests is at first
    only assumed, and is stored once a request that was changed for it has succeeded.
    """

    def __init__(self, memory: Memory, name: str, notify: Callable[[str], None]) -> None:
        self._memory = memory
        self._name = name
        self._notify = notify
        self._facts: dict[str, str] = memory.get(name) or {}  # each with its notice
        self._supposed: dict[str, str] = {}  # for the rest of this run
        self._guessed: Guess = {}  # for one call

    def __contains__(self, fact: str) -> bool:
        """Return whether the fact is confirmed, assumed for this run, or guessed for this call."""
        return fact in self._facts or fact in self._supposed or fact in self._guessed

    @property
    def unproved(self) -> tuple[str, ...]:
        """Return the facts that are assumed or guessed, but not yet confirmed."""
        return (*self._supposed, *self._guessed)

    def learn(self, fact: str, notice: str = "") -> None:
        """Store a fact permanently, and show its notice to the user if the fact is new."""
        if fact not in self._facts:
            # Another process may have learnt something meanwhile.
            self._memory.set(self._name, (self._memory.get(self._name) or {}) | {fact: notice})
            self._facts[fact] = notice
            if notice:
                self._notify(notice)

    def suppose(self, fact: str, notice: str = "") -> None:
        """Assume a fact for the rest of this run, without storing it until it is confirmed.

        Use this for what the server has stated explicitly.
        """
        if fact not in self:
            self._supposed[fact] = notice

    def guessing(self, guess: Guess) -> Self:
        """Return a copy that shares all known facts, and also holds one call's guessed facts."""
        guessing = copy.copy(self)
        guessing._guessed = guess
        return guessing

    def confirm(self, facts: Iterable[str]) -> None:
        """Store these assumed or guessed facts permanently, and show their notices."""
        for fact in facts:
            self.learn(fact, self._guessed.get(fact) or self._supposed.pop(fact, ""))

    def set_aside(self, start: str) -> None:
        """Ignore, for this run only, the stored facts whose names begin with `start`."""
        for fact in [each for each in self._facts if each.startswith(start)]:
            del self._facts[fact]

    def forget(self, fact: str) -> None:
        """Delete a fact from the store, so that later runs do not load it."""
        stored = self._memory.get(self._name) or {}
        if stored.pop(fact, None) is not None:
            self._memory.set(self._name, stored)

    def remind(self) -> None:
        """Show the user the notices of all stored facts."""
        for notice in filter(None, self._facts.values()):
            self._notify(notice)
