"""Checks working that is written as prose, equality by equality."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from factor.errors import excerpt
from factor.symbolic.checker import ERRORS, Step, judge_step
from factor.symbolic.dressing import LIST_MARK, unboxed, visible_text
from factor.symbolic.prefix import Polish
from factor.symbolic.prose_equalities import NAME, Chain, Side, chains
from factor.symbolic.prose_ledger import Ledger, Term
from factor.symbolic.prose_reduction import is_regrouping, reduces
from factor.symbolic.replies import mentions_value, read_answer
from factor.symbolic.task import Task
from factor.symbolic.tree import Expr
from factor.symbolic.working import Working, first_error

_DEFINED = re.compile(rf"({NAME.pattern}) ?=")
_EMPHASIS = re.compile(r"^\s*\* |(?<![\d)])\*\*|\*\*(?![\d(])")
_AFTER_AND = re.compile(r"(.*\S) +and +(\S.*)")
_INTRODUCES = re.compile(r"\b(?:let|where|define|set|call)\b(?!'|’| us)", re.IGNORECASE)
_RESTATES_QUESTION = re.compile(
    r"\b(?:this|the (?:whole|given|original)) (?:equation|expression|problem) can be "
    r"(?:re)?written as\W{0,3}?(?=[\w(~-])",
    re.IGNORECASE,
)
_SPOKEN = re.compile(r"(?<=[\d)] )(plus|minus|times|x)(?= [-\d(])")
_SIGNS = {"plus": "+", "minus": "-", "times": "*", "x": "*"}
_SEVERITY = ("repeat", "valid", "unjustified", *ERRORS)


def check_prose(task: Task, expr: Expr, passages: Sequence[str]) -> Working:
    """One step for each passage, with the verdict on its first false equality, or its weakest.

    A passage in which nothing could be checked changes nothing, and so is a `repeat`.
    """
    reader = _Reader(task, expr, passages)
    for index, passage in enumerate(passages):
        for line in visible_text(passage).splitlines():
            reader.read_line(index, _plain(task, line))
    steps = reader.steps
    is_reduced = first_error(steps) is None and reduces(task, expr, reader.links)
    answer = read_answer(task, "\n".join(passages)) if is_reduced else None
    truth = task.evaluate(expr)
    if answer is not None and answer != truth and reader.links:
        last = max(i for i, passage in enumerate(passages) if mentions_value(task, passage))
        note = f"the working leads to {task.show_value(truth)}, not {task.show_value(answer)}"
        steps[last] = Step(passages[last], "miscopied", note=note)
    is_sound = all(step.verdict in ("valid", "repeat") for step in steps)
    return Working(
        steps=tuple(steps),
        first_error=first_error(steps),
        valid_proof=is_sound and answer == truth,
        equalities=reader.written,
        equalities_read=reader.read,
    )


def _plain(task: Task, line: str) -> str:
    line = LIST_MARK.sub("", unboxed(line))
    if not isinstance(task.notation, Polish):  # where `**101` is an expression
        line = _EMPHASIS.sub("", line)
    return _SPOKEN.sub(lambda word: _SIGNS[word[0]], line) if task.notation.integers else line


class _Reader:
    def __init__(self, task: Task, question: Expr, passages: Sequence[str]) -> None:
        self.steps = [Step(text, "repeat", note="nothing to check") for text in passages]
        self.links: list[tuple[Expr, Expr]] = []  # the sound equalities
        self.written = self.read = 0
        self._task = task
        self._names = frozenset(name for text in passages for name in _DEFINED.findall(text))
        self._ledger = Ledger(task, budget=100_000 + sum(map(len, passages)))
        self._question = Term(Side("the question", 0), question)
        self._last: Term | None = None  # what a line that begins with `=` carries on
        self._judged: dict[tuple[Expr, Expr], Step] = {}

    def read_line(self, index: int, line: str) -> None:
        restated = _RESTATES_QUESTION.search(line)
        introduced = _INTRODUCES.search(line)
        last, self._last = self._last, None if line.strip() else self._last
        found = chains(self._task.notation, line, self._names)
        parts = [part for whole in found for part in self._parted(whole)]
        for chain in parts:
            start = chain.sides[0].start
            before = last if chain.continues else None
            if restated is not None and start == restated.end():
                before = self._question
            if before is not None or len(chain.sides) > 1 or chain is parts[-1]:
                is_new = introduced is not None and introduced.start() < start
                self._read_chain(index, line, chain, before, is_new)

    def _parted(self, chain: Chain) -> Iterator[Chain]:
        """Part `A = 1 and B = 0`, where "and" is English although the task reads it too."""
        part = Chain(continues=chain.continues)
        for position, (side, in_words) in enumerate(zip(chain.sides, chain.in_words, strict=True)):
            halves = _AFTER_AND.fullmatch(side.text) if len(side.text) < 400 else None
            if halves and 0 < position < len(chain.sides) - 1 and self._is_english(part, halves):
                part.sides.append(Side(halves[1], side.start))
                part.in_words.append(in_words)
                yield part
                part, side = Chain(), Side(halves[2], side.start + halves.start(2))
            part.sides.append(side)
            part.in_words.append(in_words)
        yield part

    def _is_english(self, part: Chain, halves: re.Match[str]) -> bool:
        ledger = self._ledger
        if ledger.is_name(halves[2]):
            follows_name = len(part.sides) == 1 and ledger.is_name(part.sides[0].text)
            is_new = ledger.meaning(halves[2]) is None
            return (follows_name or is_new) and not NAME.search(halves[1])
        # Among signs, a word is no operator: `1+0 = 1 and 0*1 = 0`.
        notation = self._task.notation
        tokens = notation.tokens(f"{part.sides[-1].text} {halves[2]}")
        return any(notation.is_operator(token) and not token.isalpha() for token in tokens)

    def _read_chain(
        self, index: int, line: str, chain: Chain, before: Term | None, is_new: bool
    ) -> None:
        ledger, sides = self._ledger, list(zip(chain.sides, chain.in_words, strict=True))
        name = None
        if before is None and len(sides) > 1 and ledger.is_name(sides[0][0].text):
            name = sides.pop(0)[0].text
            # A small letter is a variable, which takes one value after another.
            before = None if is_new or name.islower() else ledger.meaning(name)
            if before is None and sides[0][1] and not is_new:
                name = None  # "B is 1" defines nothing
        for position, (side, in_words) in enumerate(sides):
            term = ledger.read(side)
            if before is not None and not (position and in_words and _is_remark(before, term)):
                self._compare(index, line, before, term, "" if position else name or "")
            if name is not None:
                ledger.define(name, term)
            # An unreadable side is stepped over: its neighbours are still said to be equal.
            if term.tree is not None or term.missing or before is None:
                before = term
        self._last = before

    def _compare(self, index: int, line: str, left: Term, right: Term, name: str) -> None:
        def settle() -> None:
            if left.tree is not None and right.tree is not None:
                self.read += 1
                step = self._judge(left.tree, right.tree)
                self._record(index, line, step, name or left.side.text, right.side)

        self.written += 1
        if left.side.text == right.side.text:
            left = right  # `Z = A + B` again, after a slip in A that has been counted
        self._ledger.when_read(left, lambda: self._ledger.when_read(right, settle))

    def _judge(self, left: Expr, right: Expr) -> Step:
        if (left, right) not in self._judged:
            task = self._task
            step = judge_step(task, *((left, right) if left.args else (right, left)), "")
            # Two numbers are seldom equal by luck; two truth values are half the time.
            if step.verdict == "unjustified" and (
                task.values is None or is_regrouping(task, left, right)
            ):
                step = Step("", "valid", max(0, task.operations(left) - task.operations(right)))
            elif step.verdict in ERRORS and not (step.verdict == "miscalculated" and left.args):
                values = [task.try_evaluate(tree) for tree in (left, right)]
                one, other = ("nothing" if v is None else task.show_value(v) for v in values)
                note = f"one side comes to {excerpt(one)} and the other to {excerpt(other)}"
                step = Step("", "miscopied", expected=one, note=note)
            elif step.verdict == "miscalculated" and task.try_evaluate(left) == task.try_evaluate(
                right
            ):
                step = replace(step, verdict="unjustified")  # the equality itself is true
            if step.verdict == "valid":
                self.links.append((left, right))
            self._judged[left, right] = step
        return self._judged[left, right]

    def _record(self, index: int, line: str, step: Step, left: str, right: Side) -> None:
        known = self.steps[index]
        if known.verdict in ERRORS or _SEVERITY.index(step.verdict) < _SEVERITY.index(
            known.verdict
        ):
            return
        if step.verdict in ("valid", "repeat"):
            self.steps[index] = Step(known.text, step.verdict, known.operations + step.operations)
        elif step.verdict != known.verdict:
            note = f"{excerpt(left)} = {excerpt(right.text)}: {step.note}"
            expected = _mended(known.text, line, right, step.expected or "")
            self.steps[index] = Step(known.text, step.verdict, expected=expected, note=note)


def _is_remark(left: Term, right: Term) -> bool:
    """With "is" for a sign, only `formula is value` is surely an equality."""
    return left.tree is None or not left.tree.args or right.tree is None or bool(right.tree.args)


def _mended(passage: str, line: str, side: Side, correction: str) -> str:
    """The passage, with the wrong side put right. `line` is the passage without its markup."""
    pieces = passage.split(side.text)
    nth = len(pieces) - line.count(side.text, side.start)
    if not 0 < nth < len(pieces):
        return line[: side.start] + correction + line[side.start + len(side.text) :]
    return side.text.join(pieces[:nth]) + correction + side.text.join(pieces[nth:])
