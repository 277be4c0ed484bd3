"""Asks which way a difference runs, unless its sentence says "more" or "less" to match the sign.

A small model that has to turn "thicker by 14" into a sign often takes the wrong one, though it can
say that thicker is more. Where its two replies differ, the answer is disputed.
"""

import ast
import re

from factor.agents.context import Context
from factor.checking.thinking import part_thinking
from factor.lookup.worksheet.formulas import Equation, Name, read_formula
from factor.tasks.numbers import show_number

_PLAIN = {
    "+": re.compile(r"\b(?:more|plus)\b|[+=]", re.IGNORECASE),
    "-": re.compile(r"\b(?:less|fewer|minus)\b|[=−]| - ", re.IGNORECASE),
}
_WAY = re.compile(r"\b(more|less)\b", re.IGNORECASE)


def needs_direction(equation: Equation, sentence: str) -> bool:
    """Return whether it adds a number to a name, or takes one away, with no plain word for that."""
    sign = _sign_of(equation)
    return sign is not None and not _PLAIN[sign].search(sentence)


async def turned(equation: Equation, sentence: str, ctx: Context) -> Equation | None:
    """Return the equation with the other sign, if the model now says that it runs the other way."""
    (other,), (gap,) = equation.names, equation.numbers
    reply = await ctx.generate("direction", role="split", sentence=sentence, name=equation.name)
    way = _WAY.search(part_thinking(reply).visible)
    if way is None or (sign := "+" if way[1].lower() == "more" else "-") == _sign_of(equation):
        return None
    return read_formula(equation.name, f"{other} {sign} {show_number(gap)}")


def _sign_of(equation: Equation) -> str | None:
    if len(equation.names) == len(equation.numbers) == 1:
        match equation.tree:
            case ast.BinOp(ast.Name(), ast.Add(), ast.Name()):
                return "+"
            case ast.BinOp(ast.Name(left), ast.Sub(), ast.Name()):
                return "-" if isinstance(equation.terms[left], Name) else None
    return None
