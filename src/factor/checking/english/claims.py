"""What a sentence of a reply says about a story's quantities."""

from typing import NamedTuple, Protocol

from factor.checking.reading.sentences import Sentence
from factor.tasks.tree import Expr


class QuantityClaim(NamedTuple):
    name: str | None  # None where it cannot be told whom this is about
    sides: tuple[Expr, ...] = ()  # each said to equal the one before; none if they are unreadable
    is_sure: bool = True  # false if the name is inferred: the claim may then be credited, no more


UNREAD = QuantityClaim(None)


class ClaimReader(Protocol):
    """Reads one reply's sentences in order, since a sentence may lean on the one before."""

    def read(self, sentence: Sentence) -> list[QuantityClaim]: ...

    def names_in(self, text: str) -> list[str]: ...
