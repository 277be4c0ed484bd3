"""Checks the sign of a difference with a second model call, unless its sentence makes it plain.

A small model that has to turn "thicker by 14" into a sign often picks the wrong one, though it can
say that thicker means more. If its two replies disagree, the answer is disputed.
"""

import ast
import re

from factor.agents.context import Context
from factor.checking.thinking import split_thinking
from factor.lookup.worksheet.formulas import Equation, Name, read_formula
from factor.tasks.numbers import show_number

_PLAIN = {
    "+": re.compile(r"\b(?:more|plus)\b|[+=]", re.IGNORECASE),
    "-": re.compile(r"\b(?:less|fewer|minus)\b|[=−]| - ", re.IGNORECASE),
}
_WAY = re.compile(r"\b(more|less)\b", re.IGNORECASE)


def needs_direction(equation: Equation, sentence: str) -> bool:
    """Return whether the sign in an equation such as `a = b + 14` needs a second check.

    It does if the sentence has no plain word for that sign, such as "more" or "fewer".
    """
    sign = _sign_of(equation)
    return sign is not None and not _PLAIN[sign].search(sentence)


async def turned(equation: Equation, sentence: str, ctx: Context) -> Equation | None:
    """Ask the model whether the sentence means "more" or "less", to check an equation's sign.

    Return the equation with its sign reversed if the reply contradicts it, and otherwise None.
    """
    (other,), (gap,) = equation.names, equation.numbers
    reply = await ctx.generate("direction", role="split", sentence=sentence, name=equation.name)
    way = _WAY.search(split_thinking(reply).visible)
    if way is None or (sign := "+" if way[1].lower() == "more" else "-") == _sign_of(equation):
        return None
    return read_formula(equation.name, f"{other} {sign} {show_number(gap)}")


def _sign_of(equation: Equation) -> str | None:
    """Return "+" for a name plus a number, "-" for a name minus a number, and otherwise None."""
    if len(equation.names) == len(equation.numbers) == 1:
        match equation.tree:
            case ast.BinOp(ast.Name(), ast.Add(), ast.Name()):
                return "+"
            case ast.BinOp(ast.Name(left), ast.Sub(), ast.Name()):
                return "-" if isinstance(equation.terms[left], Name) else None
    return None
