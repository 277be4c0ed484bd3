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
        """Return the names of server limitations that are suspected but not yet confirmed.

        An example is "no prefill". One is confirmed when a request that works around it succeeds.
        """
        return (*self._supposed, *self._guessed)

    def learn(self, fact: str, notice: str = "") -> None:
        """Save something learnt about the model's server, such as "no prefill", for later runs.

        If `fact` is new, the message `notice` is shown to the user.
        """
        if fact not in self._facts:
            # Another process may have learnt something meanwhile.
            self._memory.set(self._name, (self._memory.get(self._name) or {}) | {fact: notice})
            self._facts[fact] = notice
            if notice:
                self._notify(notice)

    def suppose(self, fact: str, notice: str = "") -> None:
        """Assume for the rest of this run that the server has a limitation, such as "no prefill".

        It is not saved for later runs until `confirm` is called, which also shows `notice` to the
        user. Use this for what the server's error has stated explicitly.
        """
        if fact not in self:
            self._supposed[fact] = notice

    def guessing(self, guess: Guess) -> Self:
        """Return a copy of this record of server limitations, with the guessed ones added.

        The guesses, such as a refused parameter, are tested on one call and do not affect the
        original. All that is already known stays shared with it.
        """
        guessing = copy.copy(self)
        guessing._guessed = guess
        return guessing

    def confirm(self, facts: Iterable[str]) -> None:
        """Save these suspected server limitations, such as "no prefill", as confirmed.

        Later runs will load them. The message that goes with each new one is shown to the user.
        """
        for fact in facts:
            self.learn(fact, self._guessed.get(fact) or self._supposed.pop(fact, ""))

    def set_aside(self, start: str) -> None:
        """Ignore in this run the saved server behaviours whose names begin with `start`.

        A name is a short phrase such as "no prefill". They stay saved for later runs.
        """
        for fact in [each for each in self._facts if each.startswith(start)]:
            del self._facts[fact]

    def forget(self, fact: str) -> None:
        """Delete a saved server behaviour, such as "no prefill", so later runs do not load it."""
        stored = self._memory.get(self._name) or {}
        if stored.pop(fact, None) is not None:
            self._memory.set(self._name, stored)

    def remind(self) -> None:
        """Show the user the saved message about each known limitation of the model's server.

        An example is "the model refused top_p, so it is left out."
        """
        for notice in filter(None, self._facts.values()):
            self._notify(notice)
