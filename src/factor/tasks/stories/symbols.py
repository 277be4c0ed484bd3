"""This module writes a graph of quantities in symbols, with a definition for each sentence."""

from collections.abc import Iterable
from random import Random

from factor.tasks.graph import Values, with_values
from factor.tasks.notation import Notation
from factor.tasks.stories.story import Setting
from factor.tasks.tree import Expr


class SymbolSetting(Setting):
    """A style that writes a problem as definitions in symbols: `a = 3; b = a + 4; b`."""

    noun = "problem"

    def __init__(self, notation: Notation) -> None:
        self.notation = notation

    def sentence(self, name: str, formula: Expr, rng: Random | None = None) -> str:
        """Return the definition of a quantity as text, such as `b = a + 4`."""
        return f"{name} = {self.notation.show(formula)}"

    def question(self, name: str) -> str:
        """Return the question that asks for a quantity, such as "What is b?"."""
        return f"What is {name}?"

    def worked(self, name: str, formula: Expr, values: Values) -> str:
        """Return the line of a solution that computes a quantity, such as `b = 3 + 4 = 7`."""
        value = self.notation.show_value(values[name])
        if not formula.args:
            return f"{name} = {value}"
        return f"{self.sentence(name, with_values(formula, values))} = {value}"

    def text(self, sentences: Iterable[str], goal: str) -> str:
        """Return a problem's full text: its definitions and its goal, joined by semicolons."""
        return "; ".join([*sentences, goal])
