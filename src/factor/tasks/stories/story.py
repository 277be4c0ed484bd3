"""A story: a graph of quantities, with a sentence for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random

from factor.tasks.graph import Graph, Values
from factor.tasks.programs import program_of, renamed
from factor.tasks.tree import Expr, Value


class Setting(ABC):
    """Writes a graph's quantities, in words or in symbols."""

    noun = "story"

    @abstractmethod
    def sentence(self, name: str, formula: Expr, rng: Random | None = None) -> str:
        """Without `rng`, in the first wording."""

    @abstractmethod
    def question(self, name: str) -> str: ...

    @abstractmethod
    def worked(self, name: str, formula: Expr, values: Values) -> str:
        """The line of a solution that gives this quantity its value."""

    def text(self, sentences: Iterable[str], goal: str) -> str:
        return " ".join([*sentences, self.question(goal)])


class StorySetting(Setting):
    """Also makes up and reads back the sentences of one setting, such as marbles or a factory."""

    @abstractmethod
    def names(self, rng: Random, count: int) -> list[str]:
        """In random order: at least `count`, if there are that many."""

    @abstractmethod
    def formula(self, expr: Expr, named: Callable[[Expr], Expr], rng: Random) -> Expr:
        """As much of the top of `expr` as one sentence tells. `named` makes a quantity."""

    @abstractmethod
    def needless(self, others: list[str], rng: Random) -> Expr:
        """A formula on some of `others`, for a distractor. Its value must be sensible."""

    @abstractmethod
    def read_sentence(self, sentence: str) -> tuple[str, Expr] | None: ...

    @abstractmethod
    def read_question(self, sentence: str) -> str | None: ...


@dataclass(frozen=True, eq=False)
class Story(Graph):
    setting: Setting
    sentences: Mapping[Value, str]  # by name, in the order of `formulas`

    @cached_property
    def text(self) -> str:
        return self.setting.text(self.sentences.values(), self.goal)

    @cached_property
    def expr(self) -> Expr:
        """What is needed of it, in symbols: a tree, unless some quantity is used twice."""
        return self.program if self.shared else self.trees[self.goal]

    @cached_property
    def program(self) -> Expr:
        names: dict[Value, str] = {old: f"q{n}" for n, old in enumerate(self.below(self.goal), 1)}
        return program_of(renamed(self, names))

    @cached_property
    def _places(self) -> dict[Value, int]:
        return {name: place for place, name in enumerate(self.formulas)}

    def about(self, name: str, known: Values | None = None) -> "Story":
        """Only the sentences that this quantity needs, with the `known` ones stated outright."""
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
        """The line of a solution that gives this quantity its value."""
        return self.setting.worked(name, self.formulas[name], values)
