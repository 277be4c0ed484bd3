"""This module builds worked solutions, in one shape for formulas, stories and questions."""

import re
from collections.abc import Iterable, Mapping
from random import Random
from typing import Literal, NamedTuple

from factor.tasks.families.graphs import StoryTask
from factor.tasks.graph import Values
from factor.tasks.ideal import STEP_SEPARATOR, ideal_reply
from factor.tasks.numbers import NUMBER
from factor.tasks.proof import proof_too_long
from factor.tasks.stories.story import Story
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr, postorder

Need = Literal["answer", "steps", "parts"]  # a field of `Solved`

NO_SUBQUESTIONS = "None."
NO_MISTAKES = "No mistakes."
_CALCULATOR = re.compile(r"<<[^<>]*>>")


class Subquestion(NamedTuple):
    """One sub-question of a solved problem, with a correct reply and its value."""

    question: str
    reply: str  # a correct reply, given the answers to the sub-questions that it needs
    value: str
    needs: tuple[int, ...] = ()  # the indices of the earlier sub-questions that it depends on


class Solved(NamedTuple):
    """A problem with its answer, its working and its sub-questions, for use as an example."""

    text: str  # the problem, as a model sees it
    answer: str
    steps: tuple[str, ...]  # of the working, down to the answer. Empty if that is not known
    parts: tuple[Subquestion, ...] = ()  # in solving order. The last is the whole
    wrong_steps: tuple[str, ...] = ()  # the same working, with a deliberate error


def conclusion(value: str) -> str:
    """Return the sentence that states `value` as the final answer."""
    return f"The answer is {value}."


def numbered(questions: Iterable[str]) -> str:
    """Return the questions as a numbered list, one on each line, or "None." if there are none."""
    return "\n".join(f"{n}. {each}" for n, each in enumerate(questions, 1)) or NO_SUBQUESTIONS


def story_steps(task: Task, story: Story, known: Values) -> tuple[list[str], str]:
    """Solve a word problem, and return the lines of its solution and its final answer.

    There is one line for each needed quantity that is not already in `known`.
    """
    left = story.about(story.goal, known)
    values = left.values(task.apply)
    lines = [story.worked(name, values) for name in left.order]
    return lines, task.show_value(values[story.goal])


def solved_story(task: StoryTask, story: Story) -> Solved:
    """Solve a word problem step by step, and return it as a few-shot example.

    The example has the steps, a sub-question for each step, and a copy of the steps in which the
    last one is wrong.
    """
    lines, answer = story_steps(task, story, {})
    values = story.about(story.goal).values(task.apply)
    places = {name: place for place, name in enumerate(story.order)}
    parts = []
    for name, line in zip(story.order, lines, strict=True):
        value = task.show_value(values[name])
        needs = tuple(places[part] for part in story.parts(name))
        parts.append(
            Subquestion(story.setting.question(name), f"{line} {conclusion(value)}", value, needs)
        )
    slip = task.wrong_value(values[story.goal], Random(story.text))
    wrong_line = story.worked(story.goal, values | {story.goal: slip})
    wrong = (*lines[:-1], wrong_line, conclusion(task.show_value(slip)))
    return Solved(story.text, answer, (*lines, conclusion(answer)), tuple(parts), wrong)


def inner_parts(task: Task, expr: Expr) -> list[Expr]:
    """Return the distinct subexpressions to evaluate before the whole, innermost first.

    These include the subexpressions that function calls expand to.
    """
    parts: dict[Expr, None] = {}
    pending = [(expr, False)]
    while pending:
        part, is_ready = pending.pop()
        if is_ready:
            parts[part] = None
        elif part.args and part not in parts:
            inner = [*part.args, *_what_a_call_stands_for(task, part)]
            pending += [(part, True), *((each, False) for each in reversed(inner))]
    return list(parts)[:-1]


def _what_a_call_stands_for(task: Task, expr: Expr) -> list[Expr]:
    """Return the next step in evaluating a function call, as a list of one expression.

    If the argument is not yet a value, it is evaluated: `f(1 + 2)` gives `f(3)`. Otherwise the
    result is the function's body with the argument substituted. Return [] if `expr` is no call.
    """
    if task.operations(expr) == expr.size:
        return []
    on_values = Expr(expr.head, tuple(Expr(task.evaluate(each)) for each in expr.args))
    body = task.expansion(on_values)
    return [] if body is None else [body] if on_values == expr else [on_values]


def solved_formula(task: Task, item: Item) -> Solved:
    """Solve an expression step by step, and return it as a few-shot example.

    The example has the steps, the subproblems, and a copy of the steps in which the last one is
    wrong.
    """
    task, expr = task.scoped(item.definitions), item.expr
    if (working := ideal_reply(task, "work", expr)) is None:
        raise proof_too_long("an example", "Use a smaller --shot-depth.")
    steps = tuple(working.split(STEP_SEPARATOR))
    parts = []
    for each in (*inner_parts(task, expr), expr):
        value = task.show_value(task.evaluate(each))
        parts.append(Subquestion(task.show(each), value, value))
    slip = task.show_value(task.wrong_value(task.evaluate(expr), Random(working)))
    text = "\n".join((*item.definitions, task.show(expr)))
    return Solved(text, steps[-1], steps, tuple(parts), (*steps[:-1], slip))


def solved_question(question: str, working: str, answer: str) -> Solved:
    """Build a few-shot example from a question, its GSM8K-style solution, and its answer.

    `working` is the solution, with one step on each line. The example has sub-questions only if
    every line looks like `Its sub-question? ** The step.`
    """
    lines = [each.strip() for each in _CALCULATOR.sub("", working).splitlines() if each.strip()]
    if not lines:
        return Solved(question, answer, ())
    asked = [each.partition(" ** ") for each in lines]
    is_divided = all(mark for _, mark, _ in asked)
    lines = [step for _, _, step in asked] if is_divided else lines
    parts: list[Subquestion] = []
    if is_divided:
        for (subquestion, _, _), line in zip(asked, lines, strict=True):
            used, _, result = line.rpartition("=")
            numbers = re.findall(NUMBER, result)
            value = answer if len(parts) == len(lines) - 1 or not numbers else numbers[0]
            # A step depends on the earlier steps whose results it uses.
            needs = [
                at for at, p in enumerate(parts) if p.value in re.findall(NUMBER, used or result)
            ]
            parts.append(
                Subquestion(subquestion, f"{line} {conclusion(value)}", value, tuple(needs))
            )
    steps = (*lines, conclusion(answer))
    return Solved(question, answer, steps, tuple(parts), _with_a_slip(steps, answer))


def _with_a_slip(steps: tuple[str, ...], answer: str) -> tuple[str, ...]:
    """Return the steps with a wrong number in place of the answer, as an example of an error.

    Return an empty tuple unless the last equation ends in the answer, and that is a whole number.
    """
    before, sign, after = steps[-2].rpartition("=")
    if not (sign and answer.isdecimal() and re.findall(NUMBER, after)[:1] == [answer]):
        return ()
    slip = str(int(answer) + 2)
    return (*steps[:-2], before + sign + after.replace(answer, slip, 1), conclusion(slip))


def with_known_parts(expr: Expr, known: Mapping[Expr, Expr]) -> Expr:
    """Return the expression with each subexpression in `known` replaced by its given value.

    The whole expression is never itself replaced.
    """
    done: dict[int, Expr] = {}
    for node in postorder(expr):
        rebuilt = Expr(node.head, tuple(done[id(arg)] for arg in node.args))
        done[id(node)] = known.get(node, rebuilt) if node is not expr else rebuilt
    return done[id(expr)]
