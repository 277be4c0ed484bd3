"""This module writes and parses logic stories, in which each thing is or is not in a state."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from random import Random
from typing import NamedTuple

from factor.errors import FactorError
from factor.tasks.graph import Values
from factor.tasks.stories.story import StorySetting
from factor.tasks.stories.wording import Sentences, Wording
from factor.tasks.tree import Expr, Value

NO, YES = "0", "1"
KINDS = {
    "given": "x",
    "and": "x a b",
    "or": "x a b",
    "not-and": "x a b",
    "not-or": "x a b",
    "question": "thing state",
    "worked": "x a b",
}
_CLAUSE = r"the [\w -]{1,60}? is (?:not )?[\w-]+"


class States(NamedTuple):
    """The words for a thing's two states. Generated stories use only the first word of `yes`."""

    yes: Sequence[str]
    no: Sequence[str]


class ConditionSetting(StorySetting):
    """A theme for logic stories, with sentences built from clauses like "the pump is on"."""

    def __init__(
        self, sentences: Sentences, things: Mapping[str, States], qualifiers: Sequence[str]
    ) -> None:
        self._things = things
        # Either every name is qualified or none is, so that "the pump" never means "the red pump".
        self._qualified = {f"{word} {thing}": thing for word, thing in product(qualifiers, things)}
        patterns = dict.fromkeys("xab", _CLAUSE) | {
            "thing": r"the [\w -]{1,60}",
            "state": r"(?!not\b)[\w-]+",
        }
        self._wording = Wording(sentences, patterns)

    def thing(self, name: str) -> str:
        """Return a name without its qualifier, such as "pump" for "red pump"."""
        return self._qualified.get(name, name)

    def states(self, name: str) -> States:
        """Return the words for the true and false states of a thing, such as "on" and "off"."""
        return self._things[self.thing(name)]

    def names(self, rng: Random, count: int) -> list[str]:
        """Return `count` random names of things, or all of them if there are fewer.

        If the plain names are too few, qualified ones such as "red pump" are used instead.
        """
        names = list(self._things if count <= len(self._things) else self._qualified)
        return rng.sample(names, min(count, len(names)))

    def formula(self, expr: Expr, named: Callable[[Expr], Expr], rng: Random) -> Expr:
        """Return the outermost `and` or `or` of `expr` as a formula that fits in one sentence.

        The callback `named` replaces each operand with a name, and negations are kept. A constant
        is returned as it is. Raise `FactorError` if no sentence can state the expression.
        """
        if not expr.args:
            return expr
        top, is_negated = _without_not(expr)
        operands = [_without_not(each) for each in top.args]
        if top.head not in ("and", "or") or any(each.head == "not" for each, _ in operands):
            raise FactorError(
                "A story joins two conditions with `and` or `or` in each sentence, and negates "
                "nothing twice. No sentence can tell this problem."
            )
        conditions = tuple(_negated(named(each), is_not) for each, is_not in operands)
        return _negated(Expr(top.head, conditions), is_negated)

    def needless(self, others: list[str], rng: Random) -> Expr:
        """Return a random logic formula for an irrelevant sentence in a word problem.

        It is either a truth value, or an `and` or `or` of two names from `others`, which may be
        negated.
        """
        if rng.random() < 0.3:
            return Expr(rng.choice((NO, YES)))
        conditions = [_negated(Expr(each), rng.random() < 0.5) for each in rng.sample(others, 2)]
        return Expr(rng.choice(("and", "or")), tuple(conditions))

    def sentence(self, name: str, formula: Expr, rng: Random | None = None) -> str:
        """Return an English sentence that says the truth value of `name` is given by `formula`.

        `rng` chooses among the sentence templates; without it, the first is used.
        """
        if not formula.args:
            return self._wording.write("given", self._about(name, formula.head), rng)
        top, is_negated = _without_not(formula)
        a, b = (self.clause(str(e.head), NO if n else YES) for e, n in map(_without_not, top.args))
        fields = self._about(name, NO if is_negated else YES) | {"a": a, "b": b}
        return self._wording.write(f"not-{top.head}" if is_negated else str(top.head), fields, rng)

    def question(self, name: str) -> str:
        """Return the yes/no question about the named thing, such as "Is the pump on?"."""
        fields = {"thing": f"the {name}", "state": self.states(name).yes[0]}
        return self._wording.write("question", fields)

    def worked(self, name: str, formula: Expr, values: Values) -> str:
        """Return the solution sentence that derives whether `name` is true from its operands.

        `formula` defines `name`, and `values` holds the truth value of each thing.
        """
        names = [str(_without_not(each)[0].head) for each in _without_not(formula)[0].args]
        a, b = (self.clause(each, values[each]) for each in names)
        return self._wording.write("worked", self._about(name, values[name]) | {"a": a, "b": b})

    def clause(self, name: str, value: Value) -> str:
        """Return a clause that states a thing's truth value, such as "the pump is not on"."""
        return f"the {name} is {'' if value == YES else 'not '}{self.states(name).yes[0]}"

    def read_sentence(self, sentence: str) -> tuple[str, Expr] | None:
        """Parse a sentence into the (name, formula) that it defines, or return None on failure."""
        kind, fields = self._wording.read(sentence) or ("question", {})
        clauses = [self._read_clause(fields[key]) for key in "xab" if key in fields]
        known = [each for each in clauses if each is not None]
        if kind == "question" or len(known) < len(clauses):
            return None
        (name, is_not), *conditions = known
        if kind == "given":
            return name, Expr(NO if is_not else YES)
        if is_not != kind.startswith("not-"):
            return None
        args = tuple(_negated(Expr(each), is_negated) for each, is_negated in conditions)
        return name, _negated(Expr(kind.removeprefix("not-"), args), is_not)

    def read_question(self, sentence: str) -> str | None:
        """Return the name of the thing that a question asks about, or None if it does not parse."""
        kind, fields = self._wording.read(sentence) or ("", {})
        clause = kind == "question" and self._read_clause(f"{fields['thing']} is {fields['state']}")
        return clause[0] if clause else None

    def _about(self, name: str, value: Value) -> dict[str, str]:
        """Return the values for a sentence template that says `name` has this truth value.

        "x" is a clause such as "the pump is not on", and "state" is the word for true, such as
        "on".
        """
        return {"x": self.clause(name, value), "state": self.states(name).yes[0]}

    def _read_clause(self, clause: str) -> tuple[str, bool] | None:
        """Parse a clause such as "the pump is not on" into (name, whether it is negated).

        Return None if the thing is unknown, or if the state word is not one of that thing's.
        """
        found = re.fullmatch(r"the (.+) is (not )?(\S+)", clause.lower())
        is_known = found and self.thing(found[1]) in self._things
        if not found or not is_known or found[3] != self.states(found[1]).yes[0]:
            return None
        return found[1], bool(found[2])


def _without_not(expr: Expr) -> tuple[Expr, bool]:
    """Return the expression without its outermost `not`, and whether it had one."""
    return (expr.args[0], True) if expr.head == "not" and expr.args else (expr, False)


def _negated(expr: Expr, is_negated: bool) -> Expr:
    """Return the expression wrapped in `not` if `is_negated`, and otherwise unchanged."""
    return Expr("not", (expr,)) if is_negated else expr
