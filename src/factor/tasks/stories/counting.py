"""This module writes and parses arithmetic stories, about how many things each person has."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice, permutations
from random import Random

from factor.errors import FactorError, excerpt
from factor.tasks.graph import Values, with_values
from factor.tasks.numbers import NUMBER, Number, read_number, show_number
from factor.tasks.stories.story import StorySetting
from factor.tasks.stories.wording import Sentences, Wording
from factor.tasks.tree import Expr

NAME = r"[^\W\d_]+"
_FULL_NAME = rf"{NAME}(?: (?-i:[A-Z]){NAME}(?:-{NAME})?)?"
KINDS = {
    "given": "x n",
    "more": "x n a",
    "fewer": "x n a",
    "times": "x times a",
    "share": "x share a",
    "sum": "x a b",
    "difference": "x a b",
    "question": "x",
    "worked": "x sum n",
}
PRODUCT = {"product": "x a b"}  # an optional kind of sentence
TIMES = {2: "twice", 3: "three times", 4: "four times", 5: "five times"}
SHARES = {2: "half", 3: "a third", 4: "a quarter", 5: "a fifth"}
_WITH_NUMBER = {"+": "more", "-": "fewer", "*": "times", "/": "share"}
_WITH_NAME = {"+": "sum", "-": "difference", "*": "product"}
_OPERATORS = {kind: name for kinds in (_WITH_NUMBER, _WITH_NAME) for name, kind in kinds.items()}
_NUMBERS = {words: number for each in (TIMES, SHARES) for number, words in each.items()}


class CountSetting(StorySetting):
    """A theme for arithmetic stories, in which people have counts of things such as marbles."""

    def __init__(
        self,
        sentences: Sentences,
        names: Sequence[str],
        surnames: Sequence[str],
        words: Mapping[str, str],
        show: Callable[[Expr], str],
    ) -> None:
        self._show = show
        self.words = words
        self._names = names
        self._surnames = surnames
        self._wording = Wording(
            sentences,
            {key: re.escape(text) for key, text in words.items()}
            | dict.fromkeys("xab", _FULL_NAME if surnames else NAME)
            | {
                "things": f"{re.escape(words['things'])}|{re.escape(words['thing'])}",
                "n": rf"-?(?:{NUMBER})",
                "times": "|".join([*TIMES.values(), r"\d{1,9} times"]),
                "share": "|".join(SHARES.values()),
            },
        )

    def names(self, rng: Random, count: int) -> list[str]:
        """Return distinct people's names in random order: at least `count`, if there are enough.

        Either all have surnames or none has, so that "Anna" is never ambiguous.
        """
        first_names = rng.sample(self._names, len(self._names))
        if count <= len(first_names) or not self._surnames:
            return first_names
        single = rng.sample(self._surnames, len(self._surnames))
        double = (f"{a}-{b}" for a, b in permutations(single, 2))
        surnames = list(
            islice(chain(single, double), max(len(single), count // len(first_names) + 1))
        )
        # Each first name cycles through all the surnames, from its own random offset.
        starts = [rng.randrange(len(single)) for _ in first_names]
        people = (
            f"{first} {surnames[(start + turn) % len(single) if turn < len(single) else turn]}"
            for turn in range(len(surnames))
            for first, start in zip(first_names, starts, strict=True)
        )
        return list(islice(people, count))

    def formula(self, expr: Expr, named: Callable[[Expr], Expr], rng: Random) -> Expr:
        """Return the top operation of `expr` as a formula that one sentence can state.

        `named` turns an operand into a named quantity. A constant is returned as it is. Raise
        `FactorError` if no sentence can state the operation.
        """
        if not expr.args:
            return expr
        left, right = expr.args[0], expr.args[-1]
        if expr.head == "*" and right.args:
            left, right = right, left
        is_count = isinstance(right.head, int) and right.head > 0
        if expr.head in ("+", "-"):
            is_named = not is_count or rng.random() < 0.2
            return Expr(expr.head, (named(left), named(right) if is_named else right))
        if (expr.head == "*" and is_count) or (expr.head == "/" and right.head in SHARES):
            return Expr(expr.head, (named(left), right))
        raise FactorError(
            f"No sentence can tell {excerpt(self._show(expr))}. A story adds, subtracts, "
            f"multiplies by a whole number, and divides by {min(SHARES)} to {max(SHARES)}."
        )

    def needless(self, others: list[str], rng: Random) -> Expr:
        """Return a random formula, for an irrelevant sentence, that may use names in `others`."""
        return needless_sum(others, rng)

    def sentence(self, name: str, formula: Expr, rng: Random | None = None) -> str:
        """Return the sentence that defines how many things the person `name` has, by `formula`.

        `rng` chooses among the sentence templates; without it, the first is used.
        """
        if not formula.args:
            return self._wording.write("given", self._fields(name, formula), rng)
        left, right = formula.args
        fields = {"a": str(left.head), "b": str(right.head)}
        if isinstance(right.head, str):
            kind, fields = _WITH_NAME[str(formula.head)], self._fields(name) | fields
        else:
            kind, fields = _WITH_NUMBER[str(formula.head)], self._fields(name, right) | fields
            fields["times"] = TIMES.get(int(right.head), f"{right.head} times")
            fields["share"] = SHARES.get(int(right.head), "")
        return self._wording.write(kind, fields, rng)

    def question(self, name: str) -> str:
        """Return the question that asks how many things the named person has."""
        return self._wording.write("question", self._fields(name))

    def worked(self, name: str, formula: Expr, values: Values) -> str:
        """Return the line of a solution that computes a person's count, with `values` filled in."""
        fields = self._fields(name, Expr(values[name]))
        fields["sum"] = self._show(with_values(formula, values))
        return self._wording.write("worked", fields)

    def read_sentence(self, sentence: str) -> tuple[str, Expr] | None:
        """Parse a sentence into the (name, formula) that it defines, or return None on failure."""
        kind, fields = self._wording.read(sentence) or ("question", {})
        if kind == "question":
            return None
        if kind in _WITH_NAME.values():
            right = Expr(fields["b"])
        else:
            right = Expr(_number(fields.get("n") or fields[kind]))
        formula = right if kind == "given" else Expr(_OPERATORS[kind], (Expr(fields["a"]), right))
        return fields["x"], formula

    def read_question(self, sentence: str) -> str | None:
        """Return the person that a question asks about, or None if it does not parse as one."""
        kind, fields = self._wording.read(sentence) or ("", {})
        return fields["x"] if kind == "question" else None

    def _fields(self, name: str, number: Expr | None = None) -> dict[str, str]:
        """Return the values to fill a sentence template with: the name, nouns and any number."""
        fields = {**self.words, "x": name}
        if number is not None and not isinstance(number.head, str):
            fields["n"] = show_number(number.head)
            fields["things"] = self.words["thing" if number.head == 1 else "things"]
        return fields


def needless_sum(others: list[str], rng: Random) -> Expr:
    """Return a random arithmetic formula for an irrelevant sentence in a word problem.

    It may use the quantities named in `others`. Its value is a positive whole number, as theirs
    are.
    """
    other, second = map(Expr, rng.sample(others, 2))
    number = Expr(rng.randint(2, 9))
    doubled = Expr("*", (other, Expr(2)))
    return rng.choice([number, Expr("+", (other, number)), Expr("+", (other, second)), doubled])


def _number(text: str) -> Number:
    """Parse the number in a phrase such as "-12", "7 times", "twice" or "a third" (which is 3)."""
    if text.lower() in _NUMBERS:
        return _NUMBERS[text.lower()]
    size = read_number(text.split()[0].removeprefix("-"))
    return -size if text.startswith("-") else size
