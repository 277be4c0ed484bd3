"""This module parses and prints infix notation: `~(1+0)`, `True and not False`, `2 * f(3)`."""

from collections.abc import Iterable, Mapping, Sequence

from factor.tasks.notation import Notation, Operator, TokenError, interleave
from factor.tasks.tree import Expr, Value

# An open bracket: its position, how many operands were waiting when it opened, and its function.
_Bracket = tuple[int, int, Operator | None]


class Infix(Notation):
    """A parser and printer of infix expressions, whose binary operators are left-associative.

    `bracketed` prints brackets round every binary operation, not only where precedence needs them.
    """

    def __init__(
        self,
        operators: Iterable[Operator],
        spellings: Mapping[Value, Sequence[str]] | None = None,
        *,
        integers: bool = False,
        bracketed: bool = False,
        spaced: bool = True,
    ) -> None:
        super().__init__(operators, spellings, integers=integers)
        self._bracketed = bracketed
        self._spaced = spaced
        spelled = [(text, op) for text, operators in self._spelled.items() for op in operators]
        self._binary = {text: op for text, op in spelled if op.arity == 2 and not op.call}
        # The commonest leaves are built in advance, to save a call while parsing.
        tokens = (*self._leaves, *map(str, range(100 if integers else 0)))
        self._known = {token: self.leaf(token) for token in tokens}
        self._leading = {text: op for text, op in spelled if op.arity != 2 or op.call}

    def read(self, tokens: list[str]) -> Expr:
        """Parse tokens into an expression tree by operator precedence, or raise `TokenError`.

        Every step of every reply passes through here, so for speed it is one loop with few calls.
        """
        operands: list[Expr] = []
        waiting: list[Operator | _Bracket] = []
        binary, known, leaf = self._binary, self._known, self.leaf
        wants_operand, index, end = True, 0, len(tokens)
        while index < end or not wants_operand:
            token = tokens[index] if index < end else ""
            if not wants_operand:
                operator = binary.get(token)
                # Apply the waiting operators, back to an open bracket or to one that binds less
                # tightly than this one.
                while waiting and type(top := waiting[-1]) is Operator:
                    if top.arity == 1:
                        operands[-1] = Expr(top.name, (operands[-1],))
                    elif operator is None or top.precedence >= operator.precedence:
                        right = operands.pop()
                        operands[-1] = Expr(top.name, (operands[-1], right))
                    else:
                        break
                    waiting.pop()
                if operator is not None:
                    waiting.append(operator)
                elif index == end:
                    break
                elif token == ")":
                    _close_bracket(index, operands, waiting)
                elif token != "," or not _inside_call(waiting):
                    raise TokenError(index, "expected an operator")
                wants_operand = token != ")"
            elif token == "(":
                waiting.append((index, len(operands), None))
            elif (value := known.get(token) or leaf(token)) is not None:
                operands.append(value)
                wants_operand = False
            elif (operator := self._leading.get(token)) is None:
                raise TokenError(index, "expected a value")
            elif operator.call or operator.arity != 1:
                index += 1
                if tokens[index : index + 1] != ["("]:
                    raise TokenError(index, f"expected a bracket after {operator.symbol}")
                waiting.append((index, len(operands), operator))
            elif self._is_sign(operator) and (value := self._negated(tokens, index + 1)):
                operands.append(value)
                wants_operand, index = False, index + 1
            else:
                waiting.append(operator)
            index += 1
        if wants_operand:
            raise TokenError(end, "expected a value")
        if waiting and isinstance(bracket := waiting[-1], tuple):
            raise TokenError(bracket[0], "a bracket is never closed")
        return operands[0]

    def _is_sign(self, operator: Operator) -> bool:
        """Return whether the operator is a minus that can be the sign of a negative number."""
        return self.integers and operator.symbol == "-"

    def _negated(self, tokens: list[str], index: int) -> Expr | None:
        """Return the negative of the number at `tokens[index]`, or None if that is no number."""
        leaf = self.leaf(tokens[index]) if index < len(tokens) else None
        if leaf is None or leaf.args or isinstance(leaf.head, str):
            return None
        return Expr(-leaf.head)

    def layout(self, node: Expr) -> Sequence[str | Expr]:
        """Return a node's arguments in printing order, with its operator and brackets as text."""
        operator = self.operators[str(node.head)]
        symbol = operator.symbol
        gap = " " if symbol[-1].isalnum() else ""
        if operator.call or operator.arity not in (1, 2):
            return interleave(f"{symbol}(", node.args, ", ", ")")
        if operator.arity == 1:
            (arg,) = node.args
            # `-3` is a value, so the negation of 3 is written `-(3)`.
            if self._is_sign(operator) or self._binds_less_than(arg, float("inf")):
                return [f"{symbol}(", arg, ")"]
            return [symbol + gap, arg]
        left, right = node.args
        middle = f" {symbol} " if self._spaced or gap else symbol
        if self._bracketed:
            return ["(", left, middle, right, ")"]
        return [
            *self._operand(left, operator.precedence),
            middle,
            *self._operand(right, operator.precedence + 1),
        ]

    def _operand(self, arg: Expr, precedence: int) -> list[str | Expr]:
        """Return an operand's pieces for printing, in brackets if its precedence is too low."""
        return ["(", arg, ")"] if self._binds_less_than(arg, precedence) else [arg]

    def _binds_less_than(self, arg: Expr, precedence: float) -> bool:
        """Return whether `arg` is a binary operation of lower precedence, and so needs brackets.

        It is always false in `bracketed` style, where each operation prints its own brackets.
        """
        if self._bracketed or len(arg.args) != 2:
            return False
        operator = self.operators[str(arg.head)]
        return not operator.call and operator.precedence < precedence


def _close_bracket(index: int, operands: list[Expr], waiting: list[Operator | _Bracket]) -> None:
    """Handle the `)` at token `index`, by popping its opening bracket from the parser's stack.

    If the bracket opened a function call, its arguments on `operands` are replaced by the call.
    """
    bracket = waiting.pop() if waiting else None
    if not isinstance(bracket, tuple):
        raise TokenError(index, "a bracket closes that was never opened")
    _, height, call = bracket
    if call is not None:
        args = tuple(operands[height:])
        if call.arity not in (None, len(args)):
            raise TokenError(index, f"{call.symbol} takes {call.arity} argument(s)")
        operands[height:] = [Expr(call.name, args)]


def _inside_call(waiting: list[Operator | _Bracket]) -> bool:
    """Return whether the top of the parser's stack is the opening bracket of a function call."""
    return bool(waiting) and isinstance(waiting[-1], tuple) and waiting[-1][2] is not None
