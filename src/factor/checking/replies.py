"""One way in for a reply to any kind of problem: a formula, a story or a question.

`question` is what the model was asked: an expression of the task, or English.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from factor.checking.answers.matching import Matched, is_exactly, match_reply, open_answer
from factor.checking.english.arithmetic import check_arithmetic
from factor.checking.english.stories import check_story, quantity_asked, story_answer
from factor.checking.pipeline import check_text, read_answer, read_formula
from factor.checking.presenting import listed_steps
from factor.checking.thinking import part_thinking
from factor.records import Node, Problem, Working, first_error
from factor.tasks.families.graphs import StoryTask
from factor.tasks.families.questions import QuestionTask
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value


class CheckedReply(NamedTuple):
    answer: str | None
    working: Working
    chain: list[Expr | None] | None = None  # its steps, if each rewrites a formula


def true_answer(task: Task, problem: Problem) -> str | None:
    """None for a question with no label."""
    if not task.has_tree:
        return problem.label
    return task.show_value(task.evaluate(task.parse(problem.expression)))


def matched(task: Task, problem: Problem, predicted: str | None, reply: str) -> Matched:
    """`predicted` was read with no label at hand. A label's type may have `reply` read anew."""
    if not isinstance(task, QuestionTask):
        return Matched(predicted, predicted == true_answer(task, problem))
    if problem.label is None:
        return Matched(predicted)
    rule = is_exactly if task.settings.match == "exact" else task.own_rule
    labels = (problem.label, *problem.reference.aliases)
    return match_reply(problem.text, part_thinking(reply).visible, labels, rule)


def answer_in(task: Task, question: str, reply: str) -> str | None:
    """The answer that a raw reply gives."""
    if not task.is_english:
        return _shown(task, read_answer(task, reply, task.parse(question)))
    visible = part_thinking(reply).visible
    if isinstance(task, StoryTask):
        answer = story_answer(task, task.read_story(question), visible)
        return _shown(task, answer.value if answer else None)
    return open_answer(question, visible)


def answer_to_part(task: Task, problem: Problem, question: str | None, reply: str) -> str | None:
    """The answer to a sub-question, or with none, to the problem."""
    if (own := as_problem(task, problem, question)) is not None:
        return answer_in(task, own, reply)
    if task.is_english:
        return open_answer(question or "", part_thinking(reply).visible)
    return _shown(task, read_answer(task, reply))


def as_problem(task: Task, problem: Problem, question: str | None) -> str | None:
    """A sub-question as a problem of its own, if it asks for one part of the tree."""
    if question in (None, problem.asked):
        return problem.asked
    if isinstance(task, StoryTask):
        story = task.read_story(problem.text)
        name = quantity_asked(story, question or "")
        return None if name is None else replace(story, goal=name).text
    expr = None if task.is_english else read_formula(task, question or "")
    return None if expr is None or task.try_evaluate(expr) is None else task.show(expr)


def check_reply(
    task: Task,
    question: str,
    text: str,
    *,
    offset: int = 0,
    given: Sequence[str] = (),
    is_cut: bool = False,
) -> CheckedReply:
    """Check a visible reply, or a model's thinking. The arguments are as for `check_text`."""
    if not task.is_english:
        value, working, chain = check_text(
            task, task.parse(question), text, offset=offset, given=given, is_cut=is_cut
        )
        return CheckedReply(_shown(task, value), working, chain)
    if is_cut:  # the model never finished its last sentence, so that one is no mistake
        text = text[: max(text.rfind("\n"), text.rfind(". ")) + 1]
    if isinstance(task, StoryTask):
        story = task.read_story(question)
        value, working = check_story(task, story, text, offset=offset, given=given, is_cut=is_cut)
        return CheckedReply(_shown(task, value), working)
    answer = None if is_cut else open_answer(question, text)
    return CheckedReply(answer, check_arithmetic(question, text, offset))


def check_node(task: Task, question: str, node: Node, given: Sequence[str] = ()) -> CheckedReply:
    parted = part_thinking(node.reply[:MAX_REPLY_CHARS])
    offset = parted.visible_start
    return check_reply(
        task, question, parted.visible, offset=offset, given=given, is_cut=is_cut(node)
    )


def is_cut(node: Node) -> bool:
    return node.finish != "stop" or len(node.reply) > MAX_REPLY_CHARS


def shows_working_in_english(task: Task, question: str, reply: str) -> bool:
    """Whether the visible reply does more than answer."""
    visible = part_thinking(reply).visible[:20_000]
    if len(visible) < 8:
        return False
    steps = check_reply(task, question, visible).working.steps
    return len(steps) > 1 or any("=" in step.text for step in steps) or len(visible.split()) > 30


def _shown(task: Task, value: Value | None) -> str | None:
    return None if value is None else task.show_value(value)


def check_listed(task: Task, question: str, texts: Sequence[str]) -> CheckedReply:
    """Check a record's own list of steps, in prose or not, and give one verdict for each."""
    checked = check_reply(task, question, "\n".join(texts))
    steps = listed_steps(texts, checked.working.steps)
    working = replace(checked.working, steps=tuple(steps), first_error=first_error(steps))
    return checked._replace(working=working)
