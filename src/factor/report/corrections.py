"""Works out the equation that a wrong step should have stated, from the story's own formula.

The checker stores the story's sentence as the correction, which cannot be compared with an
equation symbol by symbol.
"""

from contextlib import suppress
from dataclasses import replace

from factor.checking.english.readers import quantity_asked
from factor.errors import FactorError
from factor.records import Attempt, Node, Problem, Step
from factor.tasks.families.graphs import StoryTask
from factor.tasks.stories.conditions import NO, YES, ConditionSetting
from factor.tasks.stories.story import Story
from factor.tasks.task import Task
from factor.tasks.tree import Expr


def story_of(task: Task | None, problem: Problem) -> Story | None:
    """Return the problem parsed as a story of named quantities, or None if it is not one."""
    if isinstance(task, StoryTask) and problem.text:
        with suppress(FactorError):
            return task.read_story(problem.text)
    return None


def with_right_equations(task: Task | None, attempt: Attempt) -> Attempt:
    """Return the attempt with the right equation as the correction of each wrong equation."""
    has_equations = any(node.equation for node in attempt.nodes)
    story = story_of(task, attempt.problem) if has_equations else None
    if task is None or story is None:
        return attempt

    def corrected(node: Node, step: Step) -> Step:
        equation = step.expected and right_equation(task, story, step, node)
        return replace(step, expected=equation) if equation else step

    nodes = tuple(
        replace(node, steps=tuple(corrected(node, step) for step in node.steps))
        for node in attempt.nodes
    )
    return replace(attempt, nodes=nodes)


def right_equation(task: Task, story: Story, step: Step, node: Node | None) -> str | None:
    """Return the equation that should stand in place of `step`, or None if it states no equation.

    `node` is the call that wrote the step, if the attempt is a tree of calls.
    """
    if node and node.equation and (name := quantity_asked(story, node.question or "")):
        left_side = node.equation.partition("=")[0].strip()
        equation = f"{left_side} = {_formula_text(task, story, story.formulas[name])}"
        return None if equation == node.equation else equation
    if isinstance(story.setting, ConditionSetting):  # in prose, the sentence is the clearer form
        return None
    for quantity, sentence in story.sentences.items():
        if sentence == step.expected and not story.is_given(str(quantity)):
            return f"{quantity} = {_formula_text(task, story, story.formulas[quantity])}"
    return None


def _formula_text(task: Task, story: Story, formula: Expr, *, is_operand: bool = False) -> str:
    """Return a formula as the `equations` agent writes one, with conditions in words."""
    is_negated = formula.head == "not"
    inner = formula.args[0] if is_negated else formula
    if inner.head in story.formulas and isinstance(story.setting, ConditionSetting):
        return story.setting.clause(str(inner.head), NO if is_negated else YES)
    if not formula.args:
        is_name = formula.head in story.formulas
        return str(formula.head) if is_name else task.show_value(formula.head)
    operands = [_formula_text(task, story, each, is_operand=True) for each in formula.args]
    if len(operands) == 1:
        return f"not {operands[0]}" if is_negated else f"-{operands[0]}"
    text = f" {formula.head} ".join(operands)
    return f"({text})" if is_operand else text
