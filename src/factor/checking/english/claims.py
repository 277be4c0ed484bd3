"""Defines what a reply says about a story's quantities, and the base class that parses it.

A reader sees the story, but none of its computed values.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from factor.checking.english.statements import Statement
from factor.checking.reading.formulas import KEY
from factor.checking.reading.retractions import AssertedLine, Assertion
from factor.records import Span
from factor.tasks.stories.story import Story
from factor.tasks.tree import Expr, Value

_DIGITS_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


class QuantityClaim(NamedTuple):
    """One equation in a reply, with the story's quantity that it is about."""

    name: str | None  # None for an equation that gives no quantity a value
    sides: tuple[Expr, ...] = ()  # each said to equal the one before; none if it is not read
    value: Value | None = None  # the last side, if that is a value and not a rule or an open sum
    is_asserted: bool = True
    is_aside: bool = False  # a calculation that neither gives nor checks any quantity

    @property
    def assertion(self) -> Assertion:
        """Return what this statement is about and the value that it gives, as a pair.

        Such pairs are compared to decide which statements the reply later retracts.
        """
        return Assertion((self.name or self.sides[0]) if self.sides else None, self.value)


UNREAD = QuantityClaim(None)
UNASSERTED = QuantityClaim(None, is_asserted=False)


@dataclass(slots=True, kw_only=True)
class StoryLine(AssertedLine):
    """A statement of the reply that contains claims, and so is shown as a step."""

    text: str
    span: Span | None
    claims: list[QuantityClaim]


class ClaimReader(ABC):
    """Parses a reply's statements in order, since each may depend on those before."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self.said: dict[str, Value] = {}  # the last value that the reply gave each quantity
        self.topic: str | None = None  # what the reply has set out to find

    @abstractmethod
    def read(self, statement: Statement, following: str) -> list[QuantityClaim]:
        """Return the values and equations that one sentence or table row of a reply asserts.

        `following` is the text of the next one.
        """

    @abstractmethod
    def names_in(self, text: str) -> list[str]:
        """Return the names of the word problem's quantities that the text mentions."""

    @cached_property
    def needed(self) -> set[str]:
        """Return the names of the quantities that the word problem's question depends on."""
        return set(self.story.below(self.story.goal))

    def known_value(self, name: str) -> Value | None:
        """Return a quantity's value as the reply last gave it or the problem states it, or None."""
        if name in self.said or not self.story.is_given(name):
            return self.said.get(name)
        return self.story.formulas[name].head

    def claim(self, name: str | None, sides: Iterable[Expr]) -> QuantityClaim:
        """Build the record of an equation that sets quantity `name` equal to each of `sides`.

        If the last side is a plain value, it is also remembered as the quantity's value.
        """
        sides = tuple(sides)
        is_value = not sides[-1].args and sides[-1].head not in self.story.formulas
        if name is not None and is_value:
            self.said[name] = sides[-1].head
        return QuantityClaim(name, sides, sides[-1].head if is_value else None)

    def reopen(self, name: str) -> None:
        """Forget the value of a quantity that the reply retracted, so that it can give a new one.

        The quantity becomes the one that later sentences are assumed to be about.
        """
        self.said.pop(name, None)
        self.topic = name


def keys_of(names: Iterable[Value]) -> dict[str, str]:
    """Return a one-word placeholder (key) for each name, since a name may hold spaces or digits."""
    return {str(name): KEY + as_letters(at) for at, name in enumerate(names)}


def as_letters(number: int) -> str:
    """Return the number with its digits written as the letters a to j: 12 becomes "bc"."""
    return str(number).translate(_DIGITS_AS_LETTERS)
