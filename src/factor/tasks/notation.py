"""This module holds what all notations share: the vocabulary, the tokenizer and the printer."""

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from factor.errors import FactorError, excerpt
from factor.tasks.limits import MAX_DIGITS, MAX_OPERATIONS, require_size
from factor.tasks.tree import Expr, Value

NAME = r"[^\W\d]\w*+"  # of a variable
_WORD = r"[^\W\d_][^\W_]*"
# Trees this small are printed by recursion and cached, since successive proof steps share most of
# them.
_SMALL_TREE = 32
_SHORT_TEXT = 120
_MOST_TOKENS = 8 * MAX_OPERATIONS


class ParseError(FactorError):
    """The text cannot be parsed as an expression or a problem of the task."""


class TokenError(Exception):
    """A syntax error at a token index, which `parse` turns into a message with a position."""

    def __init__(self, index: int, problem: str) -> None:
        self.index = index
        self.problem = problem


@dataclass(frozen=True, slots=True)
class Operator:
    """The syntax of one operator: how it is spelled, its arity and its precedence."""

    name: str  # the head of its nodes
    symbol: str  # how it is printed
    arity: int | None = 2  # None: any number of arguments
    precedence: int = 1  # higher binds tighter; unary operators bind tightest of all
    reads: tuple[str, ...] = ()  # other spellings that are understood
    call: bool = False  # written `symbol(a, b)` in infix


class Notation(ABC):
    """The base of parsers and printers of expressions. Letter case and spaces never matter.

    `spellings` gives each value's spellings, the printed one first. With `integers`, any whole
    number is a value too.
    """

    number_pattern = r"[0-9]+"
    _has_names = False

    def __init__(
        self,
        operators: Iterable[Operator],
        spellings: Mapping[Value, Sequence[str]] | None = None,
        *,
        integers: bool = False,
    ) -> None:
        spellings = spellings or {}
        self.operators = {operator.name: operator for operator in operators}
        self.integers = integers
        self._printed = {value: texts[0] for value, texts in spellings.items()}
        self._leaves = {
            text.lower(): Expr(value) for value, texts in spellings.items() for text in texts
        }
        self._spelled: dict[str, list[Operator]] = {}
        for operator in self.operators.values():
            for text in {each.lower() for each in (operator.symbol, *operator.reads)}:
                self._spelled.setdefault(text, []).append(operator)
        self._token = self._compile_tokenizer(_WORD)
        self._parse_short = lru_cache(maxsize=512)(self._parse)
        self._show_small = lru_cache(maxsize=8192)(self._show_by_recursion)

    @abstractmethod
    def read(self, tokens: list[str]) -> Expr:
        """Parse a list of tokens into an expression tree, or raise `TokenError`."""

    @abstractmethod
    def layout(self, node: Expr) -> Sequence[str | Expr]:
        """Return a node's arguments in printing order, with the text around and between them."""

    @cached_property
    def with_names(self) -> "Notation":
        """Return a case-sensitive copy of the notation that parses unknown words as variables."""

        def leaf(token: str) -> Expr | None:
            """Return the leaf for a token that is a value or a variable name, or else None."""
            is_name = re.fullmatch(NAME, token) and not self.is_operator(token)
            return self.leaf(token) or (Expr(token) if is_name else None)

        named = copy.copy(self)
        vars(named)["leaf"] = leaf
        named._has_names = True
        named._token = self._compile_tokenizer(NAME)
        named._parse_short = lru_cache(maxsize=512)(named._parse)
        return named

    def group(self, text: str) -> str:
        """Return `text` in parentheses, so that it can be inserted into a larger expression."""
        return f"({text})"

    def parse(self, text: str) -> Expr:
        """Parse text into an expression tree, or raise `ParseError`. Short texts are cached."""
        return self._parse_short(text) if len(text) <= _SHORT_TEXT else self._parse(text)

    def show(self, expr: Expr) -> str:
        """Return an expression as text in this notation."""
        if expr.size <= _SMALL_TREE:
            return self._show_small(expr)
        pieces = []
        pending: list[str | Expr] = [expr]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                pieces.append(item)
            elif item.size <= _SMALL_TREE:
                pieces.append(self._show_small(item))
            else:
                pending.extend(reversed(self.layout(item)))
        return "".join(pieces)

    def show_value(self, value: Value) -> str:
        """Return a value's preferred spelling in this notation."""
        return self._printed.get(value) or str(value)

    def tokens(self, text: str) -> list[str]:
        """Split text into tokens, in lower case unless this notation has variable names."""
        return self._token.findall(text if self._has_names else text.lower())

    def leaf(self, token: str) -> Expr | None:
        """Return the leaf for the value that a token spells, or None if it spells no value."""
        if self.integers and token.isascii() and token.isdigit():
            if len(token) > MAX_DIGITS:
                raise ParseError(
                    f"A number has {len(token):,} digits; the limit is {MAX_DIGITS:,}."
                )
            return Expr(int(token))
        return self._leaves.get(token)

    def is_value(self, token: str) -> bool:
        """Return whether the token spells a value, such as a truth value or a number."""
        return token in self._leaves or (self.integers and token[:1].isdigit())

    def spelled_values(self) -> dict[str, Value]:
        """Return a mapping from each declared spelling of a value, in lower case, to the value."""
        return {text: leaf.head for text, leaf in self._leaves.items()}

    def is_operator(self, token: str) -> bool:
        """Return whether the token is a spelling of one of this notation's operators."""
        return token in self._spelled

    def _compile_tokenizer(self, word: str) -> re.Pattern[str]:
        """Return the regular expression that matches one token. `word` is the pattern of a word."""
        known = sorted((*self._spelled, *self._leaves), key=len, reverse=True)
        signs = [re.escape(text) for text in known if len(text) > 1 and not text.isalnum()]
        return re.compile("|".join([*signs, self.number_pattern, word, r"\S"]))

    def _parse(self, text: str) -> Expr:
        """Parse text without the cache, raising a `ParseError` that gives the error's position."""
        if len(text) > MAX_OPERATIONS:
            self._require_few_signs(text)
        tokens = self.tokens(text)
        if not tokens:
            raise ParseError("The expression is empty.")
        try:
            return self.read(tokens)
        except TokenError as error:
            found = next(islice(self._token.finditer(text.lower()), error.index, None), None)
            where = "at its end"
            if found is not None:
                where = f"at character {found.start() + 1} ({excerpt(found[0], 20)!r})"
            raise ParseError(f"Cannot read {excerpt(text)!r}: {error.problem} {where}.") from None

    def _require_few_signs(self, text: str) -> None:
        """Raise `LimitError` if the text has too many operators or tokens.

        It counts them without building the tree, and stops as soon as they pass the limit.
        """
        operations, follows_value = 0, False
        for count, found in enumerate(self._token.finditer(text.lower())):
            token = found[0]
            # A minus that follows no value may be part of a number.
            is_sign = self.integers and not follows_value and self._is_minus(token)
            operations += token in self._spelled and not is_sign
            follows_value = token in ")]" or self.is_value(token)
            if operations > MAX_OPERATIONS or count > _MOST_TOKENS:
                require_size(0, MAX_OPERATIONS + 1, "This expression")

    def _is_minus(self, token: str) -> bool:
        """Return whether the token is any spelling of the minus sign."""
        return any(each.symbol == "-" for each in self._spelled.get(token, ()))

    def _show_by_recursion(self, expr: Expr) -> str:
        """Return a small expression as text, printing its subexpressions through the cache."""
        if not expr.args:
            return self.show_value(expr.head)
        text = ""
        for item in self.layout(expr):
            if isinstance(item, str):
                text += item
            else:
                text += self._show_small(item) if item.args else self.show_value(item.head)
        return text


def interleave(opening: str, args: Sequence[Expr], between: str, closing: str) -> list[str | Expr]:
    """Return the list of `opening`, the `args` with `between` separating them, and `closing`."""
    items: list[str | Expr] = [opening]
    for arg in args:
        items += [arg, between]
    items[-1] = closing
    return items
