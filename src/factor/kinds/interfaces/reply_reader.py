"""This module defines the interface that extracts an answer, a step or a split from a reply.

Strategies continue from what it extracts, so it never looks at a true value.
"""

from factor.checking.answers.matching import ballot_of, open_answer
from factor.checking.parsed_replies import ParsedReply, unreadable
from factor.checking.reading.follow_up_questions import is_cut_before_its_answer
from factor.checking.thinking import split_thinking
from factor.errors import FactorError
from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.loader import Loader
from factor.records import Attempt, Problem, Reply
from factor.tasks.task import Task
from factor.tasks.tree import Value


class ReplyReader:
    """The base class that parses replies without judging them, for one kind of problem."""

    def __init__(self, task: Task, loader: Loader) -> None:
        self.task = task
        self._loader = loader

    def read(self, form: str, asked: Posed, reply: Reply) -> ParsedReply:
        """Parse a model's reply into a next step if `form` is "step", or else a final answer.

        The result is marked as unparsed if the reply holds none.
        """
        if form == "step":
            text = " ".join(split_thinking(reply.text).visible.split()) or None
        else:
            text = self.answer_in(asked.text, reply.text)
        if text is None:
            return unreadable(reply, form)
        return ParsedReply(reply, text, ballot_of(asked.text, text))

    def answer_in(self, question: str, reply: str) -> str | None:
        """Extract the final answer from a raw reply to a problem of this kind, or return None."""
        return self.any_answer_in(question, reply)

    def any_answer_in(self, question: str, reply: str) -> str | None:
        """Extract the final answer from a raw reply to a free-form question, or return None.

        This is for a question that matches no known part of the problem.
        """
        return open_answer(question, split_thinking(reply).visible)

    def answer_to_part(self, problem: Problem, question: str | None, reply: str) -> str | None:
        """Extract the answer from a reply to the sub-question `question`, or return None.

        A `question` of None stands for the whole problem.
        """
        own = self._loader.as_problem(problem, question)
        return self.answer_in(own, reply) if own else self.any_answer_in(question or "", reply)

    def returned_answer(self, attempt: Attempt, text: str, *, is_reply: bool) -> str | None:
        """Extract the final answer from the text that a strategy returned, or return None.

        The text must be a bare value, unless the strategy sends its own prompts. Then it may be a
        whole reply.
        """
        if (value := bare_value(self.task, text)) is not None:
            return value
        if attempt.method != "calls":
            raise FactorError(
                f"The strategy of {attempt.agent} returned {text!r:.60}, which is not a value of "
                f"{self.task.name}. Return what ctx.ask gave for the answer."
            )
        return self.answer_in(attempt.problem.asked, text)

    def listed_question(self, line: str) -> str:
        """Return one line of a model's list of sub-questions, without any answer after it."""
        line = line.replace("**", "")
        question, mark, rest = line.rpartition("?")
        is_in_a_title = rest.lstrip().startswith(tuple("\"'”’)"))
        return question + mark if mark and not is_in_a_title else line

    def was_stopped_early(self, reply: str, question: str) -> bool:
        """Return whether a stop string ended a reply before it began to answer."""
        return is_cut_before_its_answer(reply, question)


def bare_value(task: Task, text: str) -> str | None:
    """Return the text in the task's own spelling if it is a single value, and otherwise None."""
    expr = task.try_parse(text)
    return None if expr is None or expr.args else task.show_value(expr.head)


def shown(task: Task, value: Value | None) -> str | None:
    """Return a value as the task prints it, or None if there is no value."""
    return None if value is None else task.show_value(value)
