"""What a model has shown about itself: what it refuses, and whether it thinks."""

from collections.abc import Callable

from factor.models.base import Memory


class Quirks:
    """Named facts, kept in the store so that no later run pays to learn them again."""

    def __init__(self, memory: Memory, name: str, notify: Callable[[str], None]) -> None:
        self._memory = memory
        self._name = name
        self._notify = notify
        self._facts: dict[str, str] = memory.get(name) or {}  # each with its notice

    def __contains__(self, fact: str) -> bool:
        return fact in self._facts

    def learn(self, fact: str, notice: str = "") -> None:
        if fact not in self._facts:
            # Another process may have learnt something meanwhile.
            self._memory.set(self._name, (self._memory.get(self._name) or {}) | {fact: notice})
            self._facts[fact] = notice
            if notice:
                self._notify(notice)

    def remind(self) -> None:
        for notice in filter(None, self._facts.values()):
            self._notify(notice)
