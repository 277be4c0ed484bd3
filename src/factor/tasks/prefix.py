"""This module defines notations that put the operator first: Polish `+~10`, and `[MAX 2 9 ]`."""

from collections.abc import Iterable, Mapping, Sequence

from factor.tasks.notation import Notation, Operator, TokenError, interleave
from factor.tasks.tree import Expr, Value


class Polish(Notation):
    """A parser and printer of Polish (prefix) notation, which has no brackets.

    It prints no spaces either, if every value is a digit and every operator is a single symbol.
    """

    def __init__(
        self, operators: Iterable[Operator], spellings: Mapping[Value, Sequence[str]]
    ) -> None:
        operators = list(operators)
        digits = all(len(texts[0]) == 1 and texts[0].isdigit() for texts in spellings.values())
        signs = all(len(op.symbol) == 1 and not op.symbol.isalnum() for op in operators)
        self._gap = "" if digits and signs else " "
        if not self._gap:
            self.number_pattern = r"[0-9]"
        super().__init__(operators, spellings)

    def read(self, tokens: list[str]) -> Expr:
        """Parse tokens in prefix order into an expression tree, or raise `TokenError`."""
        unfinished: list[tuple[Operator, list[Expr]]] = []
        for index, token in enumerate(tokens):
            if token in self._spelled:
                unfinished.append((self._spelled[token][0], []))
                continue
            done = self.leaf(token)
            if done is None:
                raise TokenError(index, "expected a value or an operator")
            while unfinished:
                operator, args = unfinished[-1]
                args.append(done)
                if len(args) != operator.arity:
                    break
                done = Expr(operator.name, tuple(args))
                unfinished.pop()
            if not unfinished:
                if index + 1 < len(tokens):
                    raise TokenError(index + 1, "there is extra text after the expression")
                return done
        raise TokenError(len(tokens), "expected a value")

    def layout(self, node: Expr) -> Sequence[str | Expr]:
        """Return a node's pieces for printing: its operator's symbol, and then its arguments."""
        return interleave(
            self.operators[str(node.head)].symbol + self._gap, node.args, self._gap, ""
        )

    def group(self, text: str) -> str:
        """Return `text` with a space on each side, for inserting into a larger expression.

        Prefix notation needs no parentheses.
        """
        return f" {text} "


class Lists(Notation):
    """A parser and printer of ListOps notation, such as `[MAX 2 9 [MIN 4 7 ] 0 ]`.

    Round brackets and commas are ignored.
    """

    def read(self, tokens: list[str]) -> Expr:
        """Parse the tokens of nested lists into an expression tree, or raise `TokenError`."""
        open_lists: list[tuple[str, list[Expr]]] = [("", [])]
        stream = ((index, token) for index, token in enumerate(tokens) if token not in "(),")
        for index, token in stream:
            if len(open_lists) == 1 and open_lists[0][1]:
                raise TokenError(index, "there is extra text after the expression")
            if token == "[":
                index, name = next(stream, (len(tokens), ""))
                if name not in self._spelled:
                    raise TokenError(index, f"expected one of {', '.join(self.operators)}")
                open_lists.append((self._spelled[name][0].name, []))
            elif token == "]" and open_lists[-1][1]:
                name, args = open_lists.pop()
                open_lists[-1][1].append(Expr(name, tuple(args)))
            elif (leaf := self.leaf(token)) is not None:
                open_lists[-1][1].append(leaf)
            else:
                raise TokenError(index, "expected a value or a list")
        if len(open_lists) > 1 or not open_lists[0][1]:
            raise TokenError(len(tokens), "expected a value or a closing ]")
        return open_lists[0][1][0]

    def layout(self, node: Expr) -> Sequence[str | Expr]:
        """Return a node's pieces for printing: its operator and arguments, in square brackets."""
        return interleave(f"[{self.operators[str(node.head)].symbol} ", node.args, " ", " ]")
