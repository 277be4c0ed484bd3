"""Writes the notes that say what is wrong with a claim, and what the story really said."""

from collections.abc import Sequence

from factor.checking.english.values import shown
from factor.errors import excerpt
from factor.tasks.graph import Values
from factor.tasks.stories.conditions import ConditionSetting
from factor.tasks.stories.counting import CountSetting
from factor.tasks.stories.story import Story
from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value


def right_line(story: Story, name: str, values: Values) -> str:
    """Return the text of a correct reasoning step for one quantity of a word problem.

    That is the problem's sentence if it states the value, and otherwise the calculation.
    """
    return story.sentences[name] if story.is_given(name) else story.worked(name, values)


def false_sum(task: Task, sum_: Expr, true: Value, written: Value) -> str:
    """Return a note on false arithmetic, such as "2 + 3 is 5, not 6"."""
    return f"{excerpt(task.show(sum_))} is {_shown(true)}, not {_shown(written)}"


def changed(task: Task, story: Story, name: str, before: Value, written: Value) -> str:
    """Return an error message saying that a quantity already had the value `before`.

    That value came from the word problem, or from earlier in the reply.
    """
    who = f"the {story.setting.noun}" if story.is_given(name) else "the reply itself"
    if isinstance(story.setting, ConditionSetting):
        return f"{who} says that {story.setting.clause(name, before)}"
    earlier = "" if story.is_given(name) else ", as the reply itself says"
    return f"{name} {_has(story)} {_shown(before)}{earlier}, not {_shown(written)}"


def wrong_value(
    task: Task,
    story: Story,
    name: str,
    sides: Sequence[Expr],
    values: Sequence[Value],
    known: Values,
) -> str:
    """Return an error message for a wrong result that a reply gave the quantity `name`.

    The message shows the false arithmetic, or else quotes the word problem's sentence about the
    quantity. `values` are the results of the equation's `sides`, and `known` holds the quantities'
    values.
    """
    if len(sides) > 1 and not any(each.head in known for each in sides[-2].args):
        return false_sum(task, sides[-2], values[-2], values[-1])
    return _told(story, name)


def misread(task: Task, story: Story, name: str, written: Expr, known: Values) -> str:
    """Return an error message for a reply's formula that differs from the word problem's.

    `written` is the reply's formula for the quantity `name`. If only one number differs, the
    message names it. Otherwise it quotes the problem.
    """
    formula = story.formulas[name]
    is_alike = written.head == formula.head and written.size == formula.size == 1
    if not is_alike or not isinstance(story.setting, CountSetting):
        return _told(story, name)
    orders = [written.args, written.args[::-1]] if formula.head in ("+", "*") else [written.args]
    for args in orders:
        differing = [
            (told.head, said.head)
            for told, said in zip(formula.args, args, strict=True)
            if known.get(told.head, told.head) != known.get(said.head, said.head)
        ]
        if len(differing) == 1 and not isinstance(said := differing[0][1], str):
            told = differing[0][0]
            if isinstance(told, str):
                return f"{told} {_has(story)} {_shown(known[told])}, not {_shown(said)}"
            if formula.head in ("+", "-"):
                than = f"{'more' if formula.head == '+' else 'fewer'} than {formula.args[0].head}"
                return f"{name} {_has(story)} {_shown(told)} {than}, not {_shown(said)}"
    return _told(story, name)


def _told(story: Story, name: str) -> str:
    """Return a note that quotes the word problem's sentence about this quantity."""
    return f'the {story.setting.noun} says "{story.sentences[name].rstrip(".")}"'


def _has(story: Story) -> str:
    """Return the verb that links a name to its value in this problem, such as "has" or "is"."""
    return (
        story.setting.words.get("has", "has") if isinstance(story.setting, CountSetting) else "is"
    )


def _shown(value: Value) -> str:
    """Return a value as text of limited length, for a note."""
    return excerpt(value if isinstance(value, str) else shown(value), 30)
