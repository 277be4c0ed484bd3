"""Parses one formula as people write it: `[2 + 3] × 4`, `34(9)`, `MAX(2, 9)`, `A and not B`."""

import re
from collections.abc import Container
from functools import lru_cache

from factor.checking.reading.markup import BULLET, FILL
from factor.errors import FactorError
from factor.tasks.families.arithmetic import OPERATORS
from factor.tasks.infix import Infix
from factor.tasks.notation import Notation, Operator, TokenError
from factor.tasks.numbers import NUMBER, UNGROUPED, read_number
from factor.tasks.prefix import Lists, Polish
from factor.tasks.tree import Expr, Value, postorder

NAME_MARK = "$"  # begins the head of a leaf that is a name, such as A, and not yet a value
KEY = "ǂ"  # prefix of the placeholder for a story's quantity; no real word starts with it

_SPOKEN = {
    "plus": "+",
    "minus": "-",
    "negative": "-",
    "times": "*",
    "multiplied by": "*",
    "divided by": "/",
    "modulo": "mod",
}
_LIST_WORDS = {"maximum": "max", "minimum": "min", "median": "med", "sum_mod": "sm"}
_ROUND = {"[": "(", "{": "(", "]": ")", "}": ")"}
# A letter, perhaps numbered. Before a word, "a", "A" and "I" are English.
_NAME = (
    rf"{KEY}[a-z]+|"
    r"(?-i:(?<![\w\\'#])(?:[A-Za-z]_?[0-9]{1,3}|[B-HJ-Zb-z]"
    r"|[AIa](?! +(?!(?:and|or|is|equals|by)\b)[a-z\d]))(?!\w|'[a-z]))"
)
# Signs that no task has. They stay in a formula, so that `2^3 + 1` is never read as `3 + 1`.
_FOREIGN = r"[\^²³√π%/|&~±×·*+]|-(?!-?>)|\\[a-zA-Z]+"


_MIXED = re.compile(r"\d+ \d+ / \d+")
_OPERAND_FOLLOWS = re.compile(r"[ \x1f]*[\d(]")


class _Lenient(Infix):
    """An infix parser for a task's operators that also accepts variable names.

    If the task's values are numbers, it accepts any number.
    """

    def read_mod_last(self, *spellings: str) -> None:
        """Give these spellings of modulo the lowest precedence.

        Unlike in Python, `8 + 7 mod 10` then means `(8 + 7) mod 10`.
        """
        for text in spellings:
            self._binary[text] = Operator("%", text, precedence=0)
            self._spelled[text] = [self._binary[text]]

    def leaf(self, token: str) -> Expr | None:
        """Return the leaf node for a name, number or value token, or None for any other token."""
        if token.startswith(NAME_MARK):
            return Expr(token)
        if self.integers and "0" <= token[0] <= "9":
            return Expr(read_number(token))
        return self._leaves.get(token)


class Vocabulary:
    """Tokenizes and parses formulas in free text, using the words and signs of one task.

    An *atom* is one token: a number, name, operator or bracket.
    """

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self.is_lists, self.is_prefix = isinstance(notation, Lists), isinstance(notation, Polish)
        self.has_numbers = notation.integers or self.is_lists
        self.list_joints = (
            ("and", ", and", *([","] if self.is_lists else [])) if self.has_numbers else ()
        )
        operators = list(notation.operators.values())
        self.has_calls = any(
            each.arity not in (1, 2) or (each.call and each.arity != 1) for each in operators
        )
        # With functions of one number, `9x` and `2f(4)` are products.
        functions = [each.symbol for each in operators if each.call and each.arity == 1]
        self._factors = [*functions, "x"] if functions and notation.integers else []
        if self.is_lists:
            operators = [Operator(each.name, each.symbol, None, call=True) for each in operators]
            operators += OPERATORS
        self.values = notation.spelled_values()
        spellings: dict[Value, list[str]] = {value: [] for value in self.values.values()}
        for text, value in self.values.items():
            spellings[value].append(text)
        self._infix = _Lenient(operators, spellings, integers=self.has_numbers)
        if self.has_numbers and self._infix.is_operator("%"):
            self._infix.read_mod_last("mod", *(["%"] if self.is_lists else []))
        self._synonyms = dict(_LIST_WORDS) if self.is_lists else {}
        if self.has_numbers:
            self._synonyms |= {k: v for k, v in _SPOKEN.items() if self._infix.is_operator(v)}
        self._leading = {
            text.lower()
            for each in operators
            if each.arity != 2 or each.call
            for text in (each.symbol, *each.reads)
        }
        self._multiplies = self.has_numbers and self._infix.is_operator("*")
        self.is_arithmetic = self._multiplies and not self.is_lists
        known = {text.lower() for each in operators for text in (each.symbol, *each.reads)}
        known |= {*self.values, *self._synonyms, *self._synonyms.values()}
        self._compile(sorted((text for text in known if not text.isdigit()), key=len, reverse=True))

    def _compile(self, known: list[str]) -> None:
        """Build the regular expressions that find tokens and formulas in text.

        `known` lists the spellings of the task's operators and values, longest first.
        """
        words = "|".join(re.escape(text) for text in known if text[0].isalnum()) or "(?!)"
        signs = "|".join(
            re.escape(text)
            + ("(?![a-z])" if text[-1].isalpha() else "(?!-?[=>])" if text in "!-" else "")
            for text in known
            if not text[0].isalnum()
        )
        digits = NUMBER if self.has_numbers and not self.has_calls else UNGROUPED
        factor = rf"(?:{'|'.join(map(re.escape, self._factors))})\b" if self._factors else "(?!)"
        ends = rf"(?={factor})|(?![a-wyz\d]|\.\d+e|x(?! ?[\d(]))"
        self.number = rf"(?<![\w#.])(?>{digits})(?:{ends})"
        if self.is_arithmetic:  # .5 and 20%, unlike 17 % 5
            self.number = rf"(?:{self.number}|(?<![\w.)])\.[0-9]+)(?: ?%(?![ \x1f]*+-?[\d(]))?"
        times = r"(?:(?<=[\d)])|(?<=[\d)][ \x1f]))x(?=[ \x1f]?-?[\d(])|" if self._multiplies else ""
        times += rf"(?<=\d){factor}|"
        self.value_word = "|".join(re.escape(text) for text in self.values) or "(?!)"
        atom = (
            rf"{self.number}|(?<=\dx)[0-9]+|{times}[()\[\]{{}}]|{signs or '(?!)'}|{_FOREIGN}"
            rf"|(?<![\w#])(?<!\w')(?:{words})(?!\w|'[a-z]|-[a-z])|{_NAME}"
        )
        if self.has_calls:
            atom += r"|,|\bof(?=[ \x1f]*[\d(\[{])"
        self._atom = re.compile(atom, re.IGNORECASE)
        self.stretch = re.compile(rf"(?:{atom})(?:[ \t\x1f]*+(?:{atom}))*+", re.IGNORECASE)
        self._trace = re.compile(
            rf"[0-9={KEY}]|\b(?:{self.value_word}|(?-i:[B-HJ-Z]))\b", re.IGNORECASE
        )
        own = {each for text in (*known, *self.values) for each in text + text.upper()}
        own |= set("0123456789()= \t" + ("[]" if self.is_lists else ""))
        # A line with any other character is not purely in the task's notation.
        self.foreign = re.compile(
            f"[^{re.escape(''.join(sorted(own)))}{FILL}{BULLET}]|[a-z]{{6}}|=>|->"
        )
        self._mentions = re.compile(rf"{self.number}|\b(?:{self.value_word})\b", re.IGNORECASE)

    @property
    def has_functions(self) -> bool:
        """Return whether the task has functions of one number, such as `f(4)`."""
        return bool(self._factors)

    def atoms(self, text: str, start: int, end: int) -> list[re.Match[str]]:
        """Return a regex match for each formula token in `text[start:end]`."""
        return list(self._atom.finditer(text, start, end))

    def may_hold_formula(self, text: str, start: int, end: int) -> bool:
        """Return whether `text[start:end]` could contain a formula.

        This is a quick filter, which most lines of prose do not pass.
        """
        return self._trace.search(text, start, end) is not None

    def mentions_value(self, text: str) -> bool:
        """Return whether the text contains a number, or a word for a value such as "True"."""
        return self._mentions.search(text) is not None

    def is_operator(self, atom: str) -> bool:
        """Return whether the token is one of the task's infix operators, or a synonym for one."""
        token = atom.lower()
        return self._infix.is_operator(self._synonyms.get(token, token))

    def is_operand(self, atom: str) -> bool:
        """Return whether the token is a value or a variable name."""
        return (
            (atom[0].isalnum() or atom[0] == ".")
            and atom.lower() not in ("of", "²", "³")
            and not self.is_operator(atom)
        )

    def may_begin(self, atom: str) -> bool:
        """Return whether a formula can begin with this token."""
        token = atom.lower()
        is_sign = self.has_numbers and token == "+"
        return (
            self.is_operand(atom)
            or atom in "([{"
            or is_sign
            or self._synonyms.get(token, token) in self._leading
            or (self.is_prefix and self.is_operator(atom))
        )

    def read(self, atoms: list[re.Match[str]], names: Container[str] = ()) -> Expr | None:
        """Parse tokens into an expression tree, or return None if they do not form an expression.

        `names` are letters to treat as variables, although they usually spell values, such as F.
        """
        try:
            if self.is_prefix and atoms:
                text = atoms[0].string[atoms[0].start() : atoms[-1].end()]
                if (tree := self.read_own(text)) is not None:
                    return tree
            tokens = self._tokens(atoms, names)
            return self._infix.read(self._as_calls(tokens) if self.is_lists else tokens)
        except (TokenError, FactorError):
            return None

    def read_own(self, text: str) -> Expr | None:
        """Parse text strictly in the task's own notation, or return None if that fails."""
        try:
            return self.notation.parse(text)
        except FactorError:
            return None

    def read_text(self, text: str) -> Expr | None:
        """Parse plain text that is exactly one formula without variables, or else return None."""
        if (tree := self.read_own(text)) is not None:
            return tree
        atoms = self.atoms(text, 0, len(text))
        if len("".join("".join(each[0] for each in atoms).split())) != len("".join(text.split())):
            return None
        tree = self.read(atoms) if atoms else None
        return None if tree is None or has_names(tree) else tree

    def _tokens(self, atoms: list[re.Match[str]], names: Container[str]) -> list[str]:
        """Return the matched tokens in the form that the infix parser expects.

        Synonyms and brackets are normalised, variable names are marked, and an implied `*` is
        inserted.
        """
        tokens: list[str] = []
        after_operand, end = False, 0
        for atom in atoms:
            written = atom[0]
            token = f"0{written}" if written[0] == "." else written.lower()
            token = self._synonyms.get(token) or _ROUND.get(token) or token
            if token == "x" and after_operand and self._multiplies:
                is_variable = self._factors and not _OPERAND_FOLLOWS.match(atom.string, atom.end())
                token = "x" if is_variable else "*"
            is_factor = token in self._factors
            is_operand = token[0].isalnum() and token != "of" and not self._infix.is_operator(token)
            if is_operand and token[0].isalpha() and (token not in self.values or written in names):
                token = NAME_MARK + written
            if self._multiplies and after_operand and not self.is_lists:
                touches = not atom.string[end : atom.start()].strip(FILL)
                is_bracketed = token == "(" and (touches or tokens[-1] == ")")
                if is_bracketed or is_factor or (touches and tokens[-1] == ")" and is_operand):
                    tokens.append("*")
            if token == "+" and self.has_numbers and not after_operand:
                continue  # the sign of +5
            if token != "of":
                tokens.append(token)
            after_operand, end = is_operand or token == ")", atom.end()
        return _with_shares(tokens) if self.is_arithmetic else tokens

    def _as_calls(self, tokens: list[str]) -> list[str]:
        """Return the tokens with `[MAX 2 9]`, `MAX 2, 9` or `MAX[2 9]` rewritten as `MAX(2, 9)`."""
        calls: list[str] = []
        unbracketed: list[int] = []  # how deep each call stands that has no bracket of its own
        depth = 0
        for at, token in enumerate(tokens):
            is_call = token in self._leading and token != "-"
            follows_operand = bool(calls) and (calls[-1] == ")" or calls[-1][-1].isdigit())
            if follows_operand and (is_call or token == "(" or token[0].isdigit()):
                calls.append(",")
            while token == ")" and unbracketed and unbracketed[-1] == depth:
                calls.append(")")
                unbracketed.pop()
            calls.append(token)
            depth += (token == "(") - (token == ")")
            # In `[MAX [MIN 4 7] 2]`, the bracket after MAX is that of its first argument.
            opens_list = len(calls) > 1 and calls[-2] == "(" and tokens[at - 1] == "("
            opens_list = opens_list and (len(calls) < 3 or calls[-3] not in self._leading)
            if is_call and (opens_list or tokens[at + 1 : at + 2] != ["("]):
                calls.append("(")
                unbracketed.append(depth)
        return calls + [")"] * len(unbracketed)


def _with_shares(tokens: list[str]) -> list[str]:
    """Return the tokens with `20%` as `(20 / 100)`, and `1 1/2` as `(1 + 1 / 2)`."""
    written, at = [], 0
    while at < len(tokens):
        token = tokens[at]
        if token[-1] == "%" and token != "%":
            written += ["(", token[:-1].rstrip(), "/", "100", ")"]
        elif tokens[at + 2 : at + 3] == ["/"] and _MIXED.fullmatch(" ".join(tokens[at : at + 4])):
            written += ["(", token, "+", *tokens[at + 1 : at + 4], ")"]
            at += 3
        else:
            written.append(token)
        at += 1
    return written


def name_of(tree: Expr | None) -> str | None:
    """Return the variable name, with its `$` mark, if the tree is only a name; otherwise None."""
    head = None if tree is None or tree.args else tree.head
    return head if isinstance(head, str) and head.startswith(NAME_MARK) else None


def has_names(tree: Expr) -> bool:
    """Return whether the expression contains a variable name."""
    return any(map(name_of, postorder(tree)))


vocabulary_of = lru_cache(maxsize=256)(Vocabulary)
