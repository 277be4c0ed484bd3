"""This module defines a story: a graph of named quantities, with a sentence for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random

from factor.tasks.graph import Graph, Values
from factor.tasks.programs import program_of, renamed
from factor.tasks.tree import Expr, Value


class Setting(ABC):
    """A style in which a graph's quantities are written out, in words or in symbols."""

    noun = "story"

    @abstractmethod
    def sentence(self, name: str, formula: Expr, rng: Random | None = None) -> str:
        """Return the sentence that defines the quantity `name` by `formula`.

        `rng` chooses among the sentence templates; without it, the first is used.
        """

    @abstractmethod
    def question(self, name: str) -> str:
        """Return the question that asks for the value of the quantity `name`."""

    @abstractmethod
    def worked(self, name: str, formula: Expr, values: Values) -> str:
        """Return the line of a solution that computes the quantity `name`, using `values`."""

    def text(self, sentences: Iterable[str], goal: str) -> str:
        """Return a problem's full text: its sentences, and then the question about `goal`."""
        return " ".join([*sentences, self.question(goal)])


class StorySetting(Setting):
    """A story theme, such as marbles or a factory, that generates and parses its sentences."""

    @abstractmethod
    def names(self, rng: Random, count: int) -> list[str]:
        """Return names for quantities in random order: at least `count`, if there are that many."""

    @abstractmethod
    def formula(self, expr: Expr, named: Callable[[Expr], Expr], rng: Random) -> Expr:
        """Return the outermost operations of `expr` as a formula that fits in one sentence.

        Deeper subexpressions are passed to the callback `named`, which makes each a new quantity
        and returns a leaf with its name.
        """

    @abstractmethod
    def needless(self, others: list[str], rng: Random) -> Expr:
        """Return a random formula for an irrelevant sentence to add to a word problem.

        It may use the names in `others`. Its value must make sense in the word problem.
        """

    @abstractmethod
    def read_sentence(self, sentence: str) -> tuple[str, Expr] | None:
        """Parse a sentence into the (name, formula) that it defines, or return None on failure."""

    @abstractmethod
    def read_question(self, sentence: str) -> str | None:
        """Return the quantity that a question asks for, or None if it does not parse as one."""


@dataclass(frozen=True, eq=False)
class Story(Graph):
    """A graph of named quantities, with the sentence that defines each one."""

    setting: Setting
    sentences: Mapping[Value, str]  # by name, in the order of `formulas`

    @cached_property
    def text(self) -> str:
        """Return the word problem as a model sees it: all its sentences, and then its question."""
        return self.setting.text(self.sentences.values(), self.goal)

    @cached_property
    def expr(self) -> Expr:
        """Return the expression that computes the word problem's answer.

        Irrelevant sentences are left out. The result is a plain tree, unless some computed quantity
        is used twice. Then it is a list of definitions.
        """
        return self.program if self.shared else self.trees[self.goal]

    @cached_property
    def program(self) -> Expr:
        """Return the definitions needed for the answer, encoded as one expression.

        The quantities are renamed q1, q2 and so on, in dependency order.
        """
        names: dict[Value, str] = {old: f"q{n}" for n, old in enumerate(self.below(self.goal), 1)}
        return program_of(renamed(self, names))

    @cached_property
    def _places(self) -> dict[Value, int]:
        """Return a map from each quantity's name to the index of the sentence that defines it."""
        return {name: place for place, name in enumerate(self.formulas)}

    def about(self, name: str, known: Values | None = None) -> "Story":
        """Return a smaller word problem that asks for `name`, with only the sentences it needs.

        The quantities in `known` are stated as constants.
        """
        known = known or {}
        formulas: dict[Value, Expr] = {}
        sentences: dict[Value, str] = {}
        for other in sorted(self.below(name, known=known), key=self._places.__getitem__):
            if other in known:
                formulas[other] = Expr(known[other])
                sentences[other] = self.setting.sentence(other, formulas[other])
            else:
                formulas[other], sentences[other] = self.formulas[other], self.sentences[other]
        return Story(formulas, name, self.setting, sentences)

    def worked(self, name: str, values: Values) -> str:
        """Return the line of a solution that computes the quantity `name`, using `values`."""
        return self.setting.worked(name, self.formulas[name], values)
