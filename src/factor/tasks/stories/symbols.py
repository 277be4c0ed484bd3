"""A graph told in symbols: each sentence is a definition."""

from collections.abc import Iterable
from random import Random

from factor.tasks.graph import Values, with_values
from factor.tasks.notation import Notation
from factor.tasks.stories.story import Setting
from factor.tasks.tree import Expr


class SymbolSetting(Setting):
    noun = "problem"

    def __init__(self, notation: Notation) -> None:
        self.notation = notation

    def sentence(self, name: str, formula: Expr, rng: Random | None = None) -> str:
        return f"{name} = {self.notation.show(formula)}"

    def question(self, name: str) -> str:
        return f"What is {name}?"

    def worked(self, name: str, formula: Expr, values: Values) -> str:
        value = self.notation.show_value(values[name])
        if not formula.args:
            return f"{name} = {value}"
        return f"{self.sentence(name, with_values(formula, values))} = {value}"

    def text(self, sentences: Iterable[str], goal: str) -> str:
        return "; ".join([*sentences, goal])
