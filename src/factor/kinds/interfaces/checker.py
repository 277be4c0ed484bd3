"""This module defines the interface that judges the answer and the steps of a reply."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from factor.checking.answers.matching import Matched
from factor.checking.call_trees import judge_tree
from factor.checking.parsed_replies import ParsedReply
from factor.checking.presenting import listed_steps
from factor.checking.thinking import split_thinking
from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.loader import Loader
from factor.kinds.interfaces.reply_reader import ReplyReader
from factor.records import ERRORS, Attempt, Node, Problem, Working, first_error
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task
from factor.tasks.tree import Expr

Matters = Callable[[Node], bool]  # whether this call's error alone would change the answer


class CheckedReply(NamedTuple):
    """The result of checking a reply: its final answer, and its steps with their verdicts."""

    answer: str | None
    working: Working
    chain: list[Expr | None] | None = None  # its steps, if each rewrites a formula
    first_conflict: int | None = None  # the offset of the first value that another contradicts


class Checker(ABC):
    """The base class that judges replies against the true values, for one kind of problem."""

    def __init__(self, task: Task, loader: Loader, reader: ReplyReader) -> None:
        self.task = task
        self._loader = loader
        self._reader = reader

    @abstractmethod
    def check_text(
        self, question: str, text: str, offset: int, given: Sequence[str], is_cut: bool
    ) -> CheckedReply:
        """Extract a text's answer, and give a verdict on each of its steps.

        Subclasses implement this method. Callers use `check`, which explains the parameters.
        """

    def check(
        self,
        question: str,
        text: str,
        *,
        offset: int = 0,
        given: Sequence[str] = (),
        is_cut: bool = False,
    ) -> CheckedReply:
        """Extract the answer from a visible reply or a model's thinking, and judge each step.

        Spans count from `offset`. `given` holds steps that the prompt supplied. A text that
        `is_cut` was truncated, and so has no answer.
        """
        checked = self.check_text(question, text, offset, given, is_cut)
        working, conflict = checked.working, checked.first_conflict
        if conflict is None or working.first_error is None or not working.coverage:
            return checked
        # Coverage counts only the text before the first contradicted value. Otherwise a reply could
        # earn full coverage by trying every value.
        before = text[: max(0, conflict - offset)]
        covered = self.check_text(question, f"{before}\n", offset, given, True).working.coverage
        coverage = min(working.coverage, covered or 0.0)
        return checked._replace(working=replace(working, coverage=coverage))

    def check_node(self, question: str, node: Node, given: Sequence[str] = ()) -> CheckedReply:
        """Check the reply of one model call, leaving out its thinking.

        `given` holds steps that the prompt supplied.
        """
        parted = split_thinking(node.reply[:MAX_REPLY_CHARS])
        offset = parted.visible_start
        return self.check(question, parted.visible, offset=offset, given=given, is_cut=is_cut(node))

    def check_listed(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check a reply that is already divided into steps, and give each step one verdict."""
        checked = self.check(question, "\n".join(texts))
        steps = listed_steps(texts, checked.working.steps)
        working = replace(checked.working, steps=tuple(steps), first_error=first_error(steps))
        return checked._replace(working=working)

    def check_steps(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check steps that a model wrote one at a time, by reading them as a single reply."""
        return self.check(question, "\n".join(texts))

    def check_proof(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check steps that a person has typed, and give one verdict for each."""
        return self.check_listed(question, texts)

    def matched(self, problem: Problem, predicted: str | None, reply: str) -> Matched:
        """Compare the predicted answer with the true one, and return it with whether it is right.

        A subclass may extract the answer from `reply` again, guided by the type of the label.
        """
        return Matched(predicted, predicted == self._loader.true_answer(problem))

    def measured(self, problem: Problem, checked: CheckedReply) -> Working:
        """Return the checked steps, with any metrics that compare them to the reference proof."""
        return checked.working

    def with_wrong_answer(self, working: Working) -> Working:
        """Return the checked steps marked as no valid proof, because the final answer is wrong.

        Sound steps that end in a different answer prove nothing.
        """
        return replace(working, valid_proof=False)

    def judge_tree(self, attempt: Attempt) -> None:
        """Judge each call in an attempt's call tree against its own question, in place.

        These are the calls that a strategy made through `ctx.ask`.
        """

        def working_of(node: Node) -> Working:
            """Return the steps of one call's reply, checked against that call's own question."""
            return self.check_node(node.text or node.question or "", node).working

        judge_tree(self.task, attempt, working_of)

    def judge_parts(
        self, attempt: Attempt, nodes: Sequence[Node]
    ) -> tuple[Working, Matters | None]:
        """Judge model calls that each answer one subproblem, from a strategy's own prompts.

        Return the calls checked in order as one proof, and a function that says whether one call's
        error alone would change the answer. If that function is None, no call can be blamed. This
        default knows no subproblems, and so returns no steps and None.
        """
        return Working((), None, None), None

    def objection(
        self, form: str, asked: Posed, reading: ParsedReply, true_answer: Callable[[], str | None]
    ) -> str | None:
        """Verify a parsed reply, and return the text of its wrong step or answer, or else None."""
        visible = split_thinking(reading.reply.text).visible
        steps = self.check(asked.text, visible, given=asked.steps).working.steps
        wrong = next((step.text for step in steps if step.verdict in ERRORS and step.span), None)
        if form == "step" or (wrong and form == "work"):
            return wrong
        return None if reading.text == true_answer() else reading.text

    def false_sum(self, question: str, reply: str) -> str | None:
        """Return a description of the first false equation in a reply, or None if there is none.

        Only a kind with no known intermediate values implements this. The default returns None.
        """
        return None

    def shows_working(self, question: str, reply: str) -> bool:
        """Return whether the visible reply shows reasoning, and not only an answer."""
        visible = split_thinking(reply).visible[:20_000]
        if len(visible) < 8:
            return False
        steps = self.check(question, visible).working.steps
        return (
            len(steps) > 1 or any("=" in step.text for step in steps) or len(visible.split()) > 30
        )

    def reasons_first(self, asked: Posed, reply: str) -> bool:
        """Return whether the reply shows reasoning before its answer, rather than only after it."""
        if not self.shows_working(asked.text, reply):
            return False
        opening = opening_of(reply)
        answer = None if "=" in opening else self._reader.answer_in(asked.text, opening)
        return answer is None or answer != self._reader.answer_in(asked.text, reply)


def is_cut(node: Node) -> bool:
    """Return whether a call's reply was cut off, by the model's token cap or by our own limit."""
    return node.finish != "stop" or len(node.reply) > MAX_REPLY_CHARS


def finished_sentences(text: str) -> str:
    """Return a truncated reply without its unfinished last sentence, which must not be judged."""
    return text[: max(text.rfind("\n"), text.rfind(". ")) + 1]


def opening_of(reply: str) -> str:
    """Return the first clause of a reply, leaving out any thinking."""
    visible = split_thinking(reply).visible.strip()[:200]
    return re.split(r"\n|\. |,? (?:because|since)\b| \(", visible)[0]


def give_verdict(node: Node, true: str | None, *, is_local: bool) -> None:
    """Set a call's verdict, and its expected value if it is wrong. `true` is the right value.

    The verdict is "local" if `is_local` says that the call made an error itself. Otherwise it is
    "right", or "inherited" if the value is wrong through an earlier error.
    """
    if is_local:
        node.verdict = "local"
    elif true is not None and node.value is not None:
        node.verdict = "right" if node.value == true else "inherited"
    node.expected = true if node.verdict and node.value != true else None
