"""Records the values that a reply gives a story's quantities, and judges each new claim.

A quantity's *rule* is the formula by which the story defines it.
"""

from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise, product
from typing import NamedTuple

from factor.checking.english import notes
from factor.checking.english.claims import QuantityClaim
from factor.checking.english.relations import is_relation
from factor.checking.english.values import carries_on, rounds_to
from factor.records import Verdict
from factor.records.working import NOT_ASSERTED
from factor.tasks.families.arithmetic import calculate
from factor.tasks.graph import Apply, Values, leaves, value_of
from factor.tasks.stories.story import Story
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Expr, Value


class Ruling(NamedTuple):
    """The verdict on one claim, with an explanation and a correction if it is wrong."""

    verdict: Verdict
    name: str | None = None  # of the quantity that was given a value
    note: str | None = None
    expected: str | None = None
    is_false_sum: bool = False  # its arithmetic is false, whatever came before it


class _Standing(Mapping[Value, Value]):
    """Maps each quantity to its value, computed from the reply's own values, right or wrong.

    A value is computed only when it is asked for, so that a mistake costs no pass over the story.
    """

    def __init__(self, story: Story, apply: Apply, given: Values, true: Values) -> None:
        self._story, self._apply, self._given = story, apply, given
        self._implied = dict(true)

    def forget(self) -> None:
        """Clear the cache of computed values, after the reply has changed a value."""
        self._implied = {}

    def __getitem__(self, name: Value) -> Value:
        """Return the reply's value for the quantity, or else compute it from the problem."""
        if name in self._given:
            return self._given[name]
        if name not in self._implied and name in self._story.formulas:
            known = ChainMap(self._given, self._implied)  # type: ignore[arg-type]  # only read
            self._implied |= self._story.fold(lambda value: value, self._apply, [name], known)
        return self._implied[name]

    def __contains__(self, name: object) -> bool:
        return name in self._story.formulas

    def __iter__(self) -> Iterator[Value]:
        return iter(self._story.formulas)

    def __len__(self) -> int:
        return len(self._story.formulas)


class Ledger:
    """Judges claims against the reply's own earlier values, so that one mistake counts once."""

    def __init__(self, task: Task, story: Story) -> None:
        self.story = story
        self.given: dict[Value, Value] = {}  # by the reply, right or wrong
        self.has_unlocated_error = (
            False  # an error is in unparsed text, so no later step earns credit
        )
        self._task = task
        # A slip may lead to a third, which the task itself would refuse as a value.
        self._apply = task.apply if task.values else calculate
        self.true = story.values(self._apply)
        self._current = _Standing(story, self._apply, self.given, self.true)
        self._misread: dict[str, Expr] = {}  # rules, as the reply wrongly restated them
        self._sound: set[str] = set()
        self._shown: dict[str, Expr] = {}  # the longest sum that was written out for each

    def judge(self, claim: QuantityClaim) -> Ruling:
        """Judge a reply's equation or value against the word problem, and return the verdict.

        Any value that it gives a quantity is recorded. The verdict is "unread" if it was not parsed
        or cannot be evaluated.
        """
        try:
            if claim.sides:
                return self._judge(claim)
            return Ruling("unread", note=None if claim.is_asserted else NOT_ASSERTED)
        except EvaluationError:
            return Ruling("unread")

    def has_operands(self, name: str) -> bool:
        """Return whether the reply has given a value to each computed operand of the quantity."""
        return all(part in self.given for part in self.story.parts(name))

    def unexplained_values(self, claim: QuantityClaim) -> list[Value]:
        """Return the numbers in a reply's calculation that the correct formula does not use.

        The correct formula is the word problem's one for the same quantity, with the reply's
        current values put in. The list is empty for a true/false task.
        """
        if claim.name is None or self._task.values:
            return []
        own = {self._current.get(leaf, leaf) for leaf in leaves(self.story.formulas[claim.name])}
        written = next((side for side in claim.sides if not self._has_names(side)), None)
        return [leaf for leaf in leaves(written) if leaf not in own] if written else []

    def keeps_to_rule(self, name: str) -> bool:
        """Return whether the reply's value for a quantity follows from the problem's formula."""
        return self.given.get(name) == self._value(self.story.formulas[name], self._current)

    def with_slip(self, name: str) -> Value:
        """Return the final answer that would follow if only this quantity had the reply's value."""
        return self.story.value(self.story.goal, self._apply, {name: self.given[name]})

    def is_leap(self, name: str) -> bool:
        """Return whether the reply reached this quantity's value by skipping too many steps.

        That is more than two levels of calculations that it never showed, or more than one in a
        true/false task.
        """
        if self._is_settled_without_the_rest(name):
            return False
        unworked = self.story.unworked(name, self.given)
        return unworked.depth > (1 if self._task.values else 2) and not self._is_written_out(name)

    def coverage(self) -> float:
        """Return the fraction of the problem's needed quantities that the reply derived correctly.

        A quantity also counts if a correct step made it unnecessary.
        """
        story = self.story
        needed = set(story.order)
        if len(needed) > 1 and self.given.keys() & needed <= {story.goal}:
            has_reason = self._is_settled_without_the_rest(story.goal) and len(self.given) > 1
            if not has_reason and not self._is_written_out(story.goal):
                return 0.0  # a bare answer shows nothing
        done: set[str] = set()
        for name in needed & self._sound:
            if not self.is_leap(name):
                done.update(story.unworked(name, self.given).order)
        return len(done) / len(needed) if needed else 1.0

    def _is_written_out(self, name: str) -> bool:
        """Return whether one written calculation covers all remaining steps for this quantity.

        An example is `(7 * 2 + 4) + 3 = 21`.
        """
        shown = self._shown.get(name)
        if shown is None or self._task.values:
            return False
        unworked = self.story.unworked(name, self.given)
        tree = unworked.trees[name]
        if tree.size > shown.size:
            return False
        # It must hold the story's numbers and no others, but for the 1 of `(1/2) * 8`.
        numbers = Counter(leaves(tree))
        written = Counter(self._current.get(leaf, leaf) for leaf in leaves(shown))
        return numbers <= written and (written - numbers).keys() <= {1}

    def _judge(self, claim: QuantityClaim) -> Ruling:
        """Judge one parsed equation of a reply, record any value in it, and return the verdict.

        It may be arithmetic that names no quantity, a formula for a quantity, or a quantity's
        value.
        """
        sides = self._without_asides(claim.sides)
        name, values = claim.name, [self._value(each, self._current) for each in sides]
        if name is None:
            return self._judge_check(claim, sides, values)
        if claim.value is None:
            return self._judge_rule(name, sides)
        ruling = self._judge_value(name, sides, values)
        if ruling.verdict in ("valid", "repeat") and not self.has_unlocated_error:
            self._sound.update([name] if ruling.verdict == "valid" else [])
            sums = (*sides, self._shown.get(name, sides[0]))
            self._shown[name] = max(sums, key=lambda side: side.size)
        self._give(name, values[-1])
        is_copy = ruling.verdict == "valid" and self.story.is_given(name)
        return Ruling("repeat", name) if is_copy else ruling

    def _judge_check(self, claim: QuantityClaim, sides: list[Expr], values: list[Value]) -> Ruling:
        """Judge an equation that names no quantity, by checking only that its sides are equal."""
        for (left, a), (_, b) in pairwise(zip(sides, values, strict=True)):
            if not _agrees(a, b):
                return Ruling("miscalculated", None, notes.false_sum(self._task, left, a, b))
        return Ruling("valid" if claim.is_aside else "repeat")

    def _judge_value(self, name: str, sides: list[Expr], values: list[Value]) -> Ruling:
        """Judge a reply's equation that gives the quantity `name` a value, and return the verdict.

        Each of the equation's `sides`, whose results are `values`, must agree with the word
        problem's formula for the quantity, and with the calculation before it.
        """
        story, task = self.story, self._task
        formula = story.formulas[name]
        follows = self._value(formula, self._current)
        allowed = [follows, self.true[name]]
        if name in self._misread:
            allowed.append(self._value(self._misread[name], self._current))
        is_again = self.given.get(name) == values[-1]
        expected = notes.right_line(story, name, self._around(name) | {name: follows})
        # A rule may be stated wrongly, and so may the sum that stands for it.
        for side, value in zip(sides, values, strict=True):
            is_allowed = any(_agrees(each, value) for each in allowed)
            if not is_allowed and not (is_again and not side.args):
                if side.args:
                    note = notes.misread(task, story, name, side, self._current)
                    return Ruling("miscopied", name, note, expected)
                if story.is_given(name) or (name in self.given and len(sides) == 1):
                    before = follows if story.is_given(name) else self.given[name]
                    note = notes.changed(task, story, name, before, value)
                    return Ruling("miscopied", name, note, expected)
                note = notes.wrong_value(task, story, name, sides, values, self._current)
                is_false_sum = len(sides) > 1 and not self._has_names(sides[-2])
                return Ruling("miscalculated", name, note, expected, is_false_sum)
            allowed = allowed if self._has_names(side) else [value]
        coincidence = next((side for side in sides if self._is_another_relation(name, side)), None)
        coincidence = coincidence or (
            sides[0] if self._is_right_by_coincidence(name, sides[0]) else None
        )
        if coincidence is not None and not is_again:
            note = notes.misread(task, story, name, coincidence, self._current)
            return Ruling("unjustified", name, note, expected)
        return Ruling("repeat" if is_again else "valid", name)

    def _is_another_relation(self, name: str, side: Expr) -> bool:
        """Return whether `name = side` would fail if the quantities in it had other values.

        For "twice as many", `Jade = Dana + 2` is such a case: it holds only while Dana has 2.
        """
        names = self._names(side)
        if self._task.values or not names:
            return False
        rules = [self.story.formulas[name], *filter(None, [self._misread.get(name)])]
        return side not in rules and not is_relation(self.story, name, side, self._current)

    def _is_right_by_coincidence(self, name: str, side: Expr) -> bool:
        """Return whether the calculation `side` is not the problem's way to compute `name`.

        Its result can then be right only by coincidence. That is so if it uses different numbers
        from the problem's formula, or multiplies or divides where the formula adds or subtracts.
        Only single operations whose operands were already known are tested.
        """
        story, formula = self.story, self.story.formulas[name]
        parts = self._names(formula)
        is_runnable = all(each in self.given or story.is_given(each) for each in parts)
        if self._task.values or side.size != 1 or formula.size != 1 or not parts or not is_runnable:
            return False
        # A multiple can be written in many ways, such as 7 + 7 or 10 * 0.5. A sum cannot.
        if formula.head in ("+", "-") and side.head not in ("+", "-"):
            return True
        needed = parts if formula.head in ("*", "/") else [each.head for each in formula.args]
        written = {self._value(each, self._current) for each in side.args}
        return not any(
            {values.get(each, each) for each in needed} <= written
            for values in (self._current, self.true)
        )

    def _judge_rule(self, name: str, sides: list[Expr]) -> Ruling:
        """Judge a formula that the reply states with no result, such as `Faye = Jade + 4`.

        A correct one earns no credit. A wrong one is remembered, so that using it later is not a
        second error.
        """
        rule = next((side for side in sides if not self._holds(name, side)), None)
        coincidence = next((side for side in sides if self._is_another_relation(name, side)), None)
        if rule is None and coincidence is not None:
            note = notes.misread(self._task, self.story, name, coincidence, self._current)
            return Ruling("unjustified", None, note, self.story.sentences[name])
        if rule is None or rule == self._misread.get(name):
            return Ruling("repeat")
        self._misread[name] = rule
        note = notes.misread(self._task, self.story, name, rule, self._current)
        return Ruling("miscopied", None, note, self.story.sentences[name])

    def _holds(self, name: str, rule: Expr) -> bool:
        """Return whether the formula that the reply states for a quantity agrees with the problem.

        With numbers, the right value is enough. With truth values that could be chance, so a
        formula with the problem's operands must agree for all their values.
        """
        formula = self.story.formulas[name]
        names = sorted(set(self._names(rule)))
        if self._task.values and names == sorted(set(self._names(formula))):
            cases = product(self._task.values, repeat=len(names))
            worlds: list[Values] = [dict(zip(names, each, strict=True)) for each in cases]
            return all(self._value(rule, w) == self._value(formula, w) for w in worlds)
        rules = [formula, *([self._misread[name]] if name in self._misread else [])]
        value = self._value(rule, self._current)
        follows = (self._value(each, self._current) for each in rules)
        return (
            value in (self._current[name], *follows)
            or self._value(rule, self.true) == self.true[name]
        )

    def _without_asides(self, sides: tuple[Expr, ...]) -> list[Expr]:
        """Return an equation's sides without earlier calculations that only lead into the last one.

        In `7 * 2 = 14 + 4 = 18`, only `14 + 4 = 18` is about the subject.
        """
        kept = list(sides)
        for at in reversed(range(1, len(sides))):
            before, value = (self._value(each, self._current) for each in sides[at - 1 : at + 1])
            is_sum = sides[at - 1].args and not self._has_names(sides[at - 1])
            differs = is_sum and before != value
            if differs and not isinstance(before, str) and carries_on(before, sides[at]):
                return kept[at:]
        return kept

    def _give(self, name: str, value: Value) -> None:
        """Record the reply's value for a quantity, and clear computed values if it differs."""
        if self._current[name] != value:
            self._current.forget()
        self.given[name] = value

    def _around(self, name: str) -> dict[Value, Value]:
        """Return the current value of each operand of this quantity, by name."""
        return {operand: self._current[operand] for operand in self.story.operands(name)}

    def _is_settled_without_the_rest(self, name: str) -> bool:
        """Return whether the known operands alone decide this quantity's truth value.

        For example, a false `a` decides `a and b`.
        """
        story = self.story
        unknown = [each for each in story.parts(name) if each not in self.given]
        cases = product(self._task.values or (), repeat=len(unknown))
        formula = story.formulas[name]
        results = {
            self._value(formula, self._around(name) | dict(zip(unknown, case, strict=True)))
            for case in cases
        }
        return len(results) == 1

    def _value(self, side: Expr, values: Values) -> Value:
        """Evaluate an expression, taking the values of its names from `values`."""
        return value_of(side, values, self._apply)

    def _names(self, side: Expr) -> list[str]:
        """Return the names of the word problem's quantities that appear in the expression."""
        return [str(leaf) for leaf in leaves(side) if leaf in self.true]

    def _has_names(self, side: Expr) -> bool:
        """Return whether the expression contains the name of one of the problem's quantities."""
        return bool(self._names(side))


def _agrees(exact: Value, written: Value) -> bool:
    """Return whether a written value equals the exact one, or is a rounding of a non-integer."""
    if isinstance(exact, str) or isinstance(written, str):
        return exact == written
    return rounds_to(exact, written) if exact.denominator > 1 else exact == written
