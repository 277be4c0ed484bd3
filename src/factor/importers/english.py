"""A story or a question, as a file or a person gives it."""

import re

from factor.errors import FactorError
from factor.records import Problem, make_problem, make_question
from factor.tasks.families.graphs import StoryTask
from factor.tasks.limits import require_short_question
from factor.tasks.task import Item, Task

FOR_QUESTIONS = (
    'For a question in English, use `factor ask "..."`; for a file of them, the task `questions`.'
)
_FRAME = re.compile(r"\A.*^(?:Q|Question|Problem):|^(?:A|Answer|Solution):\s*\Z", re.S | re.M)


def is_english(text: str) -> bool:
    """Whether text that is no expression has words enough to be a question."""
    return len(re.findall(r"\b[^\W\d_]{2,}\b", text[:2_000])) >= 3


def checked_text(text: str) -> str:
    # SQLite refuses half of a surrogate pair.
    text = text.replace("\r\n", "\n").strip().encode(errors="replace").decode()
    if not text:
        raise FactorError("The question is empty.")
    require_short_question(text)
    return text


def read_english(task: Task, text: str) -> tuple[Problem, Item | None]:
    """A story may also be given as its expression, and is then told."""
    if not isinstance(task, StoryTask):
        return make_question(checked_text(text)), None
    if "?" not in text and text.strip():
        item = task.read_problem(text)
        return make_problem(task, item), item
    story = task.read_story(_FRAME.sub("", checked_text(text)).strip())
    item = task.item_of(story)
    return make_problem(task, item, story.text), item
