"""This module parses a model's formulas with Python's parser, and never executes them."""

import ast
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from factor.lookup.documents.dates import DATE, readings_of
from factor.lookup.documents.numbers import SCALES
from factor.lookup.words import key_of, words_of
from factor.lookup.worksheet.values import PERCENT, Amount, BadLine, Value
from factor.tasks.numbers import NUMBER, Number, read_number, simplest

FUNCTIONS = (
    "min",
    "max",
    "abs",
    "round",
    "floor",
    "ceil",
    "sum",
    "average",
    "days",
    "days_between",
    "if",
)
_OTHER_NAMES = {"avg": "average", "mean": "average"}
_LONGEST = 400  # characters, which also bounds how deep a tree can be
_WORD = r"[^\W\d_][\w'’]*(?:-[A-Z]\w*)?"
_NAME = rf"(?:\d+_)?{_WORD}(?: (?:{_WORD}|\d+\b))*"
_NUMBER = (
    rf"(?P<number>(?<![\w.])(?:{NUMBER}|\.\d+)(?!\d*_))"
    rf"(?: ?(?P<percent>%(?! ?[\w(]))| (?P<scale>{'|'.join(SCALES)})\b)?"
)
_CALL = rf"\b(?P<call>(?i:{'|'.join([*FUNCTIONS, *_OTHER_NAMES])})) ?\("
_KEYWORD = re.compile(r"(\b(?:if|else|and|or|not)\b(?!\())")
_CONNECTIVE = re.compile(r"(\b(?:and|or)\b|[()])", re.IGNORECASE)
_LINKING = re.compile(r"(?:the|is|are|not)", re.IGNORECASE)
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_SIGNS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-"} | dict.fromkeys("$€£¥`", ""))
_EQUALS = re.compile(r"(?<![<>=!])=(?!=)")
_ALLOWED = (
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.FloorDiv, ast.Mod),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.And, ast.Or, ast.IfExp, ast.Call),
    *(ast.Compare, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq, ast.Name, ast.Load),
)


class Name(NamedTuple):
    """A reference, inside a formula, to another quantity by its name."""

    text: str


class Equation(NamedTuple):
    """A parsed `name = formula` line, whose syntax tree has placeholders for names and values."""

    name: str  # as it was first written
    written: str  # its right side
    tree: ast.expr  # each leaf is a key of `terms`
    terms: dict[str, Name | Value]

    @property
    def text(self) -> str:
        """Return the equation as the text `name = formula`."""
        return f"{self.name} = {self.written}"

    @property
    def names(self) -> list[str]:
        """Return the distinct names of the quantities that the right-hand side refers to."""
        return list(dict.fromkeys(e.text for e in self.terms.values() if isinstance(e, Name)))

    @property
    def numbers(self) -> list[Number]:
        """Return the numbers that are written in the right-hand side."""
        return [each.value for each in self.terms.values() if isinstance(each, Amount)]


def constant(name: str, written: str, value: Value) -> Equation:
    """Build an equation that sets `name` to a fixed value. `written` is its text for display."""
    return Equation(name, written, ast.Name("q0"), {"q0": value})


def right_side(name: str, reply: str) -> str:
    """Return the formula that a model wrote when it was asked to complete the line `name =`.

    A repeated `name =`, a trailing comment and a trailing `= result` are removed.
    """
    line = next((line for line in reply.splitlines() if line.strip(" `")), "")
    line = re.split(r"(?:^|\s)(?:#|// [A-Za-z])", line.replace("`", ""))[0]
    sides = [side.strip(" *").rstrip(" .;*") for side in _EQUALS.split(line)]
    return sides[1] if len(sides) > 1 and key_of(sides[0]) in ("", key_of(name)) else sides[0]


def read_formula(name: str, written: str, known: Sequence[str] = ()) -> Equation:
    """Parse the formula `written`, and return the equation `name = formula`.

    Raise `BadLine` if it cannot be parsed. `known` lists the names that the model's other equations
    define. They are matched first, so they may contain any symbol or word.
    """
    terms: dict[str, Name | Value] = {}
    spelled = sorted((each for each in known if not each.isidentifier()), key=len, reverse=True)
    own = "|".join(rf"(?<!\w){re.escape(each)}(?!\w| [^\W\d])" for each in spelled) or "(?!)"
    token = re.compile(
        rf'(?P<own>{own})|"?(?P<date>(?i:{DATE.pattern}))"?|"(?P<quote>[^"]*)"|{_CALL}|{_NUMBER}'
        rf"|(?P<name>{_NAME})"
    )

    def symbol(found: re.Match[str]) -> str:
        """Replace a token with a Python identifier, and record a name or value in `terms`."""
        if call := (found["call"] or "").lower():
            return f"{_OTHER_NAMES.get(call, call)}_("
        term, word = _term(found), found[0].strip('"').lower()
        is_a_truth = has_conditions and word in _TRUTHS and word not in map(str.lower, known)
        terms[key := f"q{len(terms)}"] = _TRUTHS[word] if is_a_truth else term
        return f" {key} "

    text = written.translate(_SIGNS).replace("^", "**") if len(written) <= _LONGEST else ""
    # "and" is part of a name, unless there are conditions for it to join.
    has_conditions = re.search(r"[<>]|[=!]=|\belse\b|\bif\(", text) is not None
    pieces = _KEYWORD.split(text) if has_conditions else [text]
    pieces[::2] = (token.sub(symbol, piece) for piece in pieces[::2])
    return Equation(name, written, _parsed(" ".join(pieces), terms, "+ - * /"), terms)


def read_condition(name: str, written: str) -> Equation:
    """Parse a Boolean formula in English into an equation for `name`, or raise `BadLine`.

    An example is "the tram is not late and the road is wet".
    """
    written = _as_a_formula(name, written)
    terms: dict[str, Name | Value] = {}

    def symbol(words: str) -> str:
        """Replace a clause with a placeholder in `terms`, negated if the clause says "not"."""
        # "The tram is not late" is the negation of "tram late".
        stated = " ".join(word for word in words.split() if not _LINKING.fullmatch(word))
        key = f"q{len(terms)}" if stated else ""
        if stated:
            terms[key] = _TRUTHS.get(stated.lower(), Name(stated))
        return "not " * words.lower().split().count("not") + key

    pieces = _CONNECTIVE.split(written if len(written) <= _LONGEST else "")
    pieces[::2], pieces[1::2] = map(symbol, pieces[::2]), map(str.lower, pieces[1::2])
    return Equation(name, written, _parsed(" ".join(pieces), terms, "and, or, not"), terms)


def _term(found: re.Match[str]) -> Name | Value:
    """Convert a matched token to a date, a quoted string, a quantity's name or a number."""
    if found["date"]:
        if len(days := readings_of(found["date"])) != 1:
            raise BadLine(f"Write the date {found['date']} as YYYY-MM-DD.")
        return days.pop()
    if found["quote"] is not None:
        return str(found["quote"])
    if not found["number"]:
        return Name(found[0])
    scale = PERCENT if found["percent"] else SCALES.get(found["scale"], 1)
    number = read_number(re.sub(r"^\.", "0.", found["number"]))
    return Amount(simplest(number * scale), scale, written=found[0])


def _parsed(text: str, terms: dict[str, Name | Value], signs: str) -> ast.expr:
    """Parse text as a Python expression, allowing only known operators, functions and `terms`.

    Anything else raises `BadLine`, whose message tells the model to use the operators in `signs`.
    """
    fault = BadLine(f"Write a formula with only names, numbers and {signs}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        raise fault from None
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        names = [f"{each}_" for each in FUNCTIONS] if id(node) in called else terms
        is_known = isinstance(node, ast.Name) and node.id in names
        if not (
            is_known if id(node) in called or type(node) is ast.Name else type(node) in _ALLOWED
        ):
            raise fault
    return tree


def _as_a_formula(name: str, written: str) -> str:
    """Convert a sentence such as "X if Y" to the Boolean formula for X, which is called `name`.

    For the name "open", "not open if the road is wet" becomes "not (the road is wet)". Any other
    kind of text is returned unchanged. Small models write such sentences, because they are better
    at copying than at negating.
    """
    state, _, conditions = re.sub(r"(?i) ?\(or both\)|[,;].*", "", written).partition(" if ")
    words = set(words_of(state))
    if not words - {"not"} or not words <= {"the", "is", "not", *words_of(name)}:
        return written
    if not conditions:
        return "no" if "not" in words else "yes"
    return f"not ({conditions})" if "not" in words else conditions
