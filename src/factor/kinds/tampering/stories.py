"""This module truncates a model's reasoning about a story, or plants a wrong value in it."""

from collections.abc import Container
from random import Random

from factor.checking.english.stories import values_given
from factor.kinds.tampering import MOST_PLANTS_TRIED, ProofSoFar, Tampering
from factor.kinds.tampering.thoughts import Slip
from factor.records import ERRORS, Attempt, Problem
from factor.tasks.families.graphs import StoryTask
from factor.tasks.graph import Values, value_of
from factor.tasks.stories.story import Story
from factor.tasks.stories.symbols import SymbolSetting
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Value

_MOST_STEPS = 200


def cut(task: StoryTask, attempt: Attempt, rng: Random) -> Tampering | None:
    """Return a random prefix of the model's steps, right or wrong, for it to finish.

    The prefix computes some needed quantity, but not the answer. Return None if there is none.
    """
    story = task.read_story(attempt.problem.text)
    choices = [
        Tampering("cut", steps, task.show_value(leads_to))
        for steps, known in _beginnings(task, story, attempt, only_sound=False)
        if known.keys() & set(story.order) and (leads_to := _answer(task, story, known)) is not None
    ]
    return rng.choice(choices) if choices else None


def plant(task: StoryTask, attempt: Attempt, rng: Random) -> Tampering | None:
    """Return some of the model's correct steps, and then a wrong one that changes the answer.

    Return None if no such error is found.
    """
    story = task.read_story(attempt.problem.text)
    true, beginnings = story.values(task.apply), _beginnings(task, story, attempt, only_sound=True)
    for _ in range(MOST_PLANTS_TRIED):
        steps, known = rng.choice(beginnings)
        left = [name for name in story.about(story.goal, known).order if name != story.goal]
        ready = [name for name in left if all(each in known for each in story.parts(name))]
        if not ready:
            continue
        name = rng.choice(ready)
        planted = {**known, name: task.wrong_value(true[name], rng)}
        leads_to = _answer(task, story, planted)
        if leads_to not in (None, true[story.goal]) and _is_sensible(task, story, planted):
            line = story.worked(name, true | planted)
            return Tampering("plant", (*steps, line), task.show_value(leads_to or 0))
    return None


def value_after(task: StoryTask, problem: Problem, slip: Slip) -> Value | None:
    """Return the problem's answer if the error planted in a model's thinking is carried through.

    Return None unless the thinking gives a plausible wrong value to exactly one quantity, and has
    not yet reached the answer.
    """
    story = task.read_story(problem.text or problem.expression)
    true, known = story.values(task.apply), values_given(task, story, [f"{slip.thought}."])
    wrong = {name: value for name, value in known.items() if value != true.get(name)}
    if len(wrong) != 1 or story.goal in known or not _is_sensible(task, story, wrong):
        return None
    return _answer(task, story, wrong)


def corrects_given_steps(task: StoryTask, attempt: Attempt) -> bool:
    """Return whether the model corrected a quantity that it had been handed with a wrong value."""
    story = task.read_story(attempt.problem.text)
    true, handed = story.values(task.apply), values_given(task, story, attempt.given)
    after = values_given(task, story, [*attempt.given, *(node.reply for node in attempt.nodes)])
    return any(value != true[name] == after[name] for name, value in handed.items())


def _beginnings(
    task: StoryTask, story: Story, attempt: Attempt, *, only_sound: bool
) -> list[tuple[tuple[str, ...], dict[Value, Value]]]:
    """Return each prefix of the model's steps that stops before the answer, with its values.

    Each entry is (steps, the value that they give each quantity), and the first is empty. Prefixes
    end before an unread or retracted step, and with `only_sound` before a wrong one.
    """
    found: list[tuple[tuple[str, ...], dict[Value, Value]]] = [((), {})]
    if attempt.working:
        for step in attempt.working.steps[:_MOST_STEPS]:
            steps = (*found[-1][0], step.text)
            known = values_given(task, story, steps)
            is_unsound = step.verdict in ERRORS and only_sound
            if story.goal in known or is_unsound or step.verdict in ("unread", "retracted"):
                break
            if (
                task.try_parse(step.text.rstrip(".").rpartition(" is ")[2])
                and known == found[-1][1]
            ):
                break  # "The answer is 18."
            found.append((steps, known))
    return found


def _answer(task: StoryTask, story: Story, known: Values) -> Value | None:
    """Return the problem's answer given the values in `known`, or None if it then has no value."""
    try:
        return story.value(story.goal, task.apply, known)
    except EvaluationError:
        return None


def _is_sensible(task: StoryTask, story: Story, known: Values) -> bool:
    """Return whether every count stays a positive whole number, given the values in `known`.

    Half a marble, or fewer than none, would give the planted error away. A problem in symbols
    always passes.
    """
    if isinstance(story.setting, SymbolSetting):
        return True
    values = story.about(story.goal).values(task.apply, known).values()
    return all(isinstance(each, str) or (isinstance(each, int) and each > 0) for each in values)


def history(task: StoryTask, story: Story, wrong: Container[int], rng: Random) -> ProofSoFar | None:
    """Return the reference proof without its last step, with errors at the `wrong` indices.

    Return None if no errors are found that keep every count a positive whole number.
    """
    story = story.about(story.goal)
    true = story.values(task.apply)
    for _ in range(MOST_PLANTS_TRIED):
        shown = dict(true)
        try:
            for place, name in enumerate(story.order):
                follows = value_of(story.formulas[name], shown, task.apply)
                shown[name] = _slip(task, follows, true[name], rng) if place in wrong else follows
        except EvaluationError:
            continue
        if _is_sensible(task, story, shown):
            given = tuple(story.worked(name, shown) for name in story.order[:-1])
            return ProofSoFar(given, task.show_value(shown[story.goal]))
    return None


def _slip(task: Task, follows: Value, true: Value, rng: Random) -> Value:
    """Return a wrong result to plant in a reasoning step, close to the true one where possible.

    `follows` is the result of the values shown so far, and is never returned. `true` is the result
    with no errors. Errors that built on each other would make the numbers grow, and so the last
    step harder.
    """
    near_true = task.wrong_value(true, rng)
    return task.wrong_value(follows, rng) if near_true == follows else near_true
