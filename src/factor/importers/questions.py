"""Finds the problem among the words round it: `Q: not True is`, or a whole few-shot prompt."""

import re

from factor.symbolic.dressing import FULL_WIDTH, LIST_MARK, undress, without_latex
from factor.symbolic.families.functions import FunctionTask
from factor.symbolic.prose_equalities import Side, chains
from factor.symbolic.task import Item, Task

_QUESTION = re.compile(r"^[ \t*]*(?:Q|Question|Problem|Input|Expression)\b[ \d*]*:", re.I | re.M)
_DEFINITION = re.compile(
    r"\b([a-z]\w{0,30}) ?\( ?[a-z]\w{0,30} ?\) ?=[^\n;,.=]+?(?=[\n;,.]| and |$)", re.IGNORECASE
)
_WRAPPED = re.compile(r"(?<=[-+*(\[]) ?\n *(?=[\d(\[~])|(?<=[\d)\]]) ?\n *(?=[+*)\]]|- [\d(])")
_ASIDE = re.compile(r"\(?(?:\w+ or \w+|\w+/\w+|\d+-\d+)\)?", re.IGNORECASE)  # "True or False?"
_ASKED = re.compile(r" *(?:is\b|=)")
_TYPOGRAPHY = (
    str.maketrans(
        dict.fromkeys("−–‐‑", "-")
        | dict.fromkeys("\u00a0\u202f\u2009\u3000", " ")
        | dict.fromkeys("\u200b\u2060\u200e\u200f", "")
    )
    | FULL_WIDTH
)


def find_problem(task: Task, text: str) -> tuple[Item, str]:
    """The last problem that the text asks, and its expression as it was written.

    An expression with a fault in it is an error, never a reason to take a part of it.
    """
    text = text.translate(_TYPOGRAPHY).strip()
    if task.try_parse(text) is not None:
        return task.read_problem(text), " ".join(text.split())
    text = without_latex(text)
    question = _QUESTION.split(text)[-1]
    definitions: list[str] = []
    if isinstance(task, FunctionTask):
        found = list(_DEFINITION.finditer(question)) or list(_DEFINITION.finditer(text))
        for match in found:  # a name defined again begins the next example's definitions
            is_again = any(each.startswith(match[1] + "(") for each in definitions)
            definitions = [*([] if is_again else definitions), match[0]]
        question = _DEFINITION.sub(";", question)
    scope = task.scoped(task.split_definitions(";".join([*definitions, "0"]))[0])
    side = _last_expression(scope, question)
    if side is None or not side.sure:
        scope.parse(undress(question))  # says what is wrong with it
        return _read(task, definitions, undress(question))
    return _read(task, definitions, side.text)


def _read(task: Task, definitions: list[str], expression: str) -> tuple[Item, str]:
    return task.read_problem(";".join([*definitions, expression])), " ".join(expression.split())


def _last_expression(task: Task, question: str) -> Side | None:
    notation = task.notation
    candidates: list[Side] = []
    asides: list[Side] = []
    for line in LIST_MARK.sub("", _WRAPPED.sub(" ", question)).split("\n"):
        for chain in chains(notation, line, frozenset(), asides=False):
            for side in chain.sides:
                text = undress(side.text) if task.try_parse(side.text) is None else side.text
                tokens = notation.tokens(text)
                operands = sum(notation.is_value(each) or each.isdigit() for each in tokens)
                if operands and (operands > 1 or any(map(notation.is_operator, tokens))):
                    found = Side(text, side.start, side.sure)
                    (asides if _is_aside(task, line, found) else candidates).append(found)
                    # In `1+0 = 1*1`, what follows the sign is working, not the problem.
                    break
    return next(reversed(candidates or asides), None)


def _is_aside(task: Task, line: str, side: Side) -> bool:
    """Instructions hold things like problems: "Answer True or False, in 1-2 words"."""
    if _ASIDE.fullmatch(side.text) is None or (side.text[0] == "(" and task.values is None):
        return False
    return line.strip() != side.text and not _ASKED.match(line, side.start + len(side.text))
