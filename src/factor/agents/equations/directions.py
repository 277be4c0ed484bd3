"""Asks which way a difference runs, unless its sentence says "more" or "less" to match the sign.

A small model that has to turn "thicker by 14" into a sign often takes the wrong one, though it can
say that thicker is more.
"""

import re

from factor.agents.context import Context
from factor.agents.equations.formulas import Equation, read_equation
from factor.checking.thinking import part_thinking
from factor.tasks.numbers import show_number

_PLAIN = {
    "+": re.compile(r"\b(?:more|plus)\b|[+=]", re.IGNORECASE),
    "-": re.compile(r"\b(?:less|fewer|minus)\b|[=−]| - ", re.IGNORECASE),
}
_WAY = re.compile(r"\b(more|less)\b", re.IGNORECASE)


def needs_direction(equation: Equation, sentence: str) -> bool:
    """If it adds a number to a name, or takes one away, and no plain word bears that out."""
    formula = equation.formula
    if formula.head not in ("+", "-") or any(operand.args for operand in formula.args):
        return False
    is_from_a_number = formula.head == "-" and not isinstance(formula.args[0].head, str)
    is_a_difference = len(equation.names) == len(equation.numbers) == 1 and not is_from_a_number
    return is_a_difference and not _PLAIN[str(formula.head)].search(sentence)


async def with_direction(equation: Equation, sentence: str, ctx: Context) -> Equation:
    """Unchanged, unless the model says that the difference runs the other way."""
    (other,), (gap,) = equation.names, equation.numbers
    reply = await ctx.generate("direction", role="split", sentence=sentence, name=equation.name)
    way = _WAY.search(part_thinking(reply).visible)
    if way is None or (sign := "+" if way[1].lower() == "more" else "-") == equation.formula.head:
        return equation
    return read_equation(equation.name, f"{other} {sign} {show_number(gap)}", is_logic=False)
