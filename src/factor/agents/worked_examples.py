"""Worked examples with their whole solutions: for English, and for a strategy's own prompts."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from factor.checking.reading.further import squashed
from factor.records import Agent
from factor.tasks.families.graphs import StoryTask
from factor.tasks.families.questions import QuestionTask
from factor.tasks.solved import Solved, solved_formula, solved_question, solved_story
from factor.tasks.stories.story import Story
from factor.tasks.task import Item, Task

Need = Literal["answer", "steps", "parts"]


def example_item(task: Task, lines: Sequence[str]) -> Item:
    """As a plan stores it."""
    definitions = tuple(lines[:-1])
    return Item(task.scoped(definitions).parse(lines[-1]), definitions)


class WorkedExamples:
    def __init__(self, task: Task, agent: Agent, stored: Sequence[Sequence[str]]) -> None:
        self._task = task
        self._agent = agent
        self._stored = stored

    def beside(self, text: str, need: Need) -> list[Solved]:
        """k of them, never the problem itself. Ours, if the user's lack what is needed."""
        solved = self._solved
        if not all(getattr(each, need) for each in solved):
            solved = [each for each in self._own if getattr(each, need)]
        return [each for each in solved if squashed(each.text) != squashed(text)][: self._agent.k]

    @cached_property
    def _solved(self) -> list[Solved]:
        task = self._task
        if not task.has_tree:
            return [solved_question(*each) for each in self._stored]
        items = [example_item(task, each) for each in self._stored[: self._agent.k + 1]]
        if not isinstance(task, StoryTask):
            return [solved_formula(task, each) for each in items]
        stories = [task.tell(each.expr) for each in items]
        if self._agent.examples == "pieces":
            stories = [self._piece(each, turn) for turn, each in enumerate(stories)]
        return [solved_story(task, each) for each in stories]

    @cached_property
    def _own(self) -> list[Solved]:
        examples = self._task.settings.examples if isinstance(self._task, QuestionTask) else ()
        return [solved_question(each.question, each.working, each.answer) for each in examples]

    def _piece(self, story: Story, turn: int) -> Story:
        """What a controller asks about one of its quantities, when every answer is right."""
        name = story.order[turn % len(story.order)]
        if (piece := story.about(name)).expr.depth <= self._agent.chunk:
            return piece
        values = story.values(self._task.apply)
        return story.about(name, {each: values[each] for each in story.parts(name)})
