"""A right reply to any request: for the oracle, simulated models, token caps and dry runs.

It goes on from the working that it is handed, right or wrong, and needs the checker to read that.
"""

from collections.abc import Sequence

from factor.checking.english.stories import values_given
from factor.checking.feedback import feedback
from factor.checking.replies import check_reply
from factor.tasks.families.graphs import StoryTask
from factor.tasks.ideal import ideal_reply, latest_step
from factor.tasks.solved import (
    NO_MISTAKES,
    conclusion,
    inner_parts,
    numbered,
    story_steps,
    with_known_parts,
)
from factor.tasks.task import EvaluationError, Task

_FORMULA_FORMS = ("answer", "work", "step", "split")
_SUPPOSED_STEP = "Those come to 12 * 4 = 48 altogether."
_SUPPOSED = {
    "answer": "48",
    "plan": numbered(f"How many are there after the {n} step?" for n in ("first", "second")),
    "subanswer": f"{_SUPPOSED_STEP} {conclusion('48')}",
    "critique": NO_MISTAKES,
}
_SUPPOSED["subquestions"] = _SUPPOSED["plan"]


def ideal_for(
    task: Task, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
) -> str | None:
    """As `ideal_reply`. `writer` does the operations, and may be a fallible copy of the task.

    Nobody knows the right reply to a question, so that is one of the usual shape and length.
    """
    if not task.has_tree:
        return _SUPPOSED.get(form) or "\n".join([*[_SUPPOSED_STEP] * 4, conclusion("48")])
    try:
        if form == "critique":
            return _critique(task, question, steps)
        if isinstance(task, StoryTask):
            return _for_a_story(task, writer or task, form, question, steps)
        return _for_a_formula(writer or task, form, question, steps)
    except EvaluationError:
        return ""


def _critique(task: Task, question: str, steps: Sequence[str]) -> str:
    answer, working, _ = check_reply(task, question, "\n".join(steps))
    expr = task.read_story(question).expr if isinstance(task, StoryTask) else task.parse(question)
    true = task.show_value(task.evaluate(expr))
    is_sound = working.first_error is None and answer == true
    return NO_MISTAKES if is_sound else feedback(working, answer, true, is_right=answer == true)


def _for_a_story(
    task: StoryTask, writer: Task, form: str, question: str, steps: Sequence[str]
) -> str:
    story = task.read_story(question)
    if form in ("plan", "subquestions", "split"):
        names = story.order[:-1] if form == "plan" else story.parts(story.goal)
        return numbered(map(story.setting.question, names))
    known = values_given(task, story, () if form == "revise" else steps)
    lines, answer = story_steps(writer, story, known)
    if form == "answer":
        return answer
    lines.append(conclusion(answer))
    return lines[0] if form == "step" else (" " if form == "subanswer" else "\n").join(lines)


def _for_a_formula(task: Task, form: str, question: str, steps: Sequence[str]) -> str | None:
    expr = task.parse(question)
    if form in _FORMULA_FORMS:
        return ideal_reply(task, form, latest_step(task, expr, steps))
    if form == "plan":
        return numbered(map(task.show, inner_parts(task, expr)))
    if form != "subanswer":
        return ideal_reply(task, "work", expr)
    pairs = ([task.try_parse(side) for side in each.split(" = ")] for each in steps)
    known = {part: value for part, *_, value in (p for p in pairs if len(p) > 1) if part and value}
    return ideal_reply(task, "answer", with_known_parts(expr, known))
