"""Judges the answer and the working of a reply."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from factor.checking.answers.matching import Matched
from factor.checking.call_trees import judge_tree
from factor.checking.parsed_replies import ParsedReply
from factor.checking.presenting import listed_steps
from factor.checking.thinking import part_thinking
from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.loader import Loader
from factor.kinds.interfaces.reply_reader import ReplyReader
from factor.records import ERRORS, Attempt, Node, Problem, Working, first_error
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task
from factor.tasks.tree import Expr

Matters = Callable[[Node], bool]  # whether this call's slip alone would change the answer


class CheckedReply(NamedTuple):
    answer: str | None
    working: Working
    chain: list[Expr | None] | None = None  # its steps, if each rewrites a formula
    first_conflict: int | None = None  # the offset of the first value that another contradicts


class Checker(ABC):
    def __init__(self, task: Task, loader: Loader, reader: ReplyReader) -> None:
        self.task = task
        self._loader = loader
        self._reader = reader

    @abstractmethod
    def check_text(
        self, question: str, text: str, offset: int, given: Sequence[str], is_cut: bool
    ) -> CheckedReply:
        """Return a text's answer, and a verdict on each of its steps. Callers use `check`."""

    def check(
        self,
        question: str,
        text: str,
        *,
        offset: int = 0,
        given: Sequence[str] = (),
        is_cut: bool = False,
    ) -> CheckedReply:
        """Check a visible reply, or a model's thinking. Spans count from `offset`.

        `given` are steps that the prompt had begun with. A text that `is_cut` has no answer.
        """
        checked = self.check_text(question, text, offset, given, is_cut)
        working, conflict = checked.working, checked.first_conflict
        if conflict is None or working.first_error is None or not working.coverage:
            return checked
        # Coverage stops at a part with several values, or a reply could cover all by trying each.
        before = text[: max(0, conflict - offset)]
        covered = self.check_text(question, f"{before}\n", offset, given, True).working.coverage
        coverage = min(working.coverage, covered or 0.0)
        return checked._replace(working=replace(working, coverage=coverage))

    def check_node(self, question: str, node: Node, given: Sequence[str] = ()) -> CheckedReply:
        """Check the visible part of a call's reply."""
        parted = part_thinking(node.reply[:MAX_REPLY_CHARS])
        offset = parted.visible_start
        return self.check(question, parted.visible, offset=offset, given=given, is_cut=is_cut(node))

    def check_listed(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check a record's own list of steps, in prose or not, and give one verdict for each."""
        checked = self.check(question, "\n".join(texts))
        steps = listed_steps(texts, checked.working.steps)
        working = replace(checked.working, steps=tuple(steps), first_error=first_error(steps))
        return checked._replace(working=working)

    def check_steps(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check working that was written a step at a time."""
        return self.check(question, "\n".join(texts))

    def check_proof(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check steps that a person has typed, and give one verdict for each."""
        return self.check_listed(question, texts)

    def matched(self, problem: Problem, predicted: str | None, reply: str) -> Matched:
        """Return whether the answer is right. A label's type may have `reply` read anew."""
        return Matched(predicted, predicted == self._loader.true_answer(problem))

    def measured(self, problem: Problem, checked: CheckedReply) -> Working:
        """Return the working, with any metrics that compare it to the reference proof."""
        return checked.working

    def with_wrong_answer(self, working: Working) -> Working:
        """Return the working as no proof: sound steps that end in another answer prove nothing."""
        return replace(working, valid_proof=False)

    def judge_tree(self, attempt: Attempt) -> None:
        """Judge calls that were made through `ask`, each against its own question."""

        def working_of(node: Node) -> Working:
            return self.check_node(node.text or node.question or "", node).working

        judge_tree(self.task, attempt, working_of)

    def judge_parts(
        self, attempt: Attempt, nodes: Sequence[Node]
    ) -> tuple[Working, Matters | None]:
        """Judge a strategy's own calls, in order, as one piece of working. Each is about a part.

        Without `Matters` no call can be blamed. A kind that knows no parts leaves the calls unread.
        """
        return Working((), None, None), None

    def objection(
        self, form: str, asked: Posed, reading: ParsedReply, true_answer: Callable[[], str | None]
    ) -> str | None:
        """Return the step or answer that the checker rejects in a readable reply, if any."""
        visible = part_thinking(reading.reply.text).visible
        steps = self.check(asked.text, visible, given=asked.steps).working.steps
        wrong = next((step.text for step in steps if step.verdict in ERRORS and step.span), None)
        if form == "step" or (wrong and form == "work"):
            return wrong
        return None if reading.text == true_answer() else reading.text

    def false_sum(self, question: str, reply: str) -> str | None:
        """For a kind with no known parts, return what is wrong with a reply's first false sum."""
        return None

    def shows_working(self, question: str, reply: str) -> bool:
        """Return whether the visible reply does more than answer."""
        visible = part_thinking(reply).visible[:20_000]
        if len(visible) < 8:
            return False
        steps = self.check(question, visible).working.steps
        return (
            len(steps) > 1 or any("=" in step.text for step in steps) or len(visible.split()) > 30
        )

    def reasons_first(self, asked: Posed, reply: str) -> bool:
        """Return whether a reply works before it answers. To explain afterwards is no working."""
        if not self.shows_working(asked.text, reply):
            return False
        opening = opening_of(reply)
        answer = None if "=" in opening else self._reader.answer_in(asked.text, opening)
        return answer is None or answer != self._reader.answer_in(asked.text, reply)


def is_cut(node: Node) -> bool:
    """Return whether a call's reply was cut off, by the model's token cap or by our own limit."""
    return node.finish != "stop" or len(node.reply) > MAX_REPLY_CHARS


def finished_sentences(text: str) -> str:
    """Return a cut-off reply without its last sentence, which is unfinished and so no mistake."""
    return text[: max(text.rfind("\n"), text.rfind(". ")) + 1]


def opening_of(reply: str) -> str:
    """Return the first clause of the visible reply."""
    visible = part_thinking(reply).visible.strip()[:200]
    return re.split(r"\n|\. |,? (?:because|since)\b| \(", visible)[0]


def give_verdict(node: Node, true: str | None, *, is_local: bool) -> None:
    """Mark a call as right, as wrong by its own slip, or as wrong through an earlier one."""
    if is_local:
        node.verdict = "local"
    elif true is not None and node.value is not None:
        node.verdict = "right" if node.value == true else "inherited"
    node.expected = true if node.verdict and node.value != true else None
