"""What all tasks of named quantities share. Their expressions are trees, or programs."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, ClassVar

from pydantic import Field

from factor.tasks.graph import Graph
from factor.tasks.limits import MAX_OPERATIONS, MAX_STORY_BYTES, require_short, require_size
from factor.tasks.notation import ParseError
from factor.tasks.programs import graph_of, is_program, program_of, read_program, show_program
from factor.tasks.stories.story import Story, StorySetting
from factor.tasks.stories.telling import Position, placed, read_story, tell_graph, tell_tree
from factor.tasks.task import Item, Task, TaskSettings
from factor.tasks.tree import Expr, Value, serialise

_SHORT_STORY = 2_000  # characters


class GraphSettings(TaskSettings):
    distractors: int = Field(0, ge=0, le=1_000)  # true sentences that the question does not need
    position: Position | None = None  # of the needed sentences among those. By default, spread


class StorySettings(GraphSettings):
    sentences: dict[str, tuple[str, ...]]


class StoryTask(Task):
    """A model sees a problem's text. `parse` and `show` work on its expression, in symbols."""

    Settings: ClassVar[type[GraphSettings]] = GraphSettings
    settings: GraphSettings
    kind = "graph"
    most_retold = (
        MAX_STORY_BYTES  # characters of the text that a token cap allows a reply to repeat
    )
    default_intro = "intro/story.j2"

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        super().__init__(name, settings)
        self._settings = self._make_settings()
        self._read_short = lru_cache(maxsize=1024)(self._read_story)
        self._read_long = lru_cache(maxsize=16)(self._read_story)

    @abstractmethod
    def _make_settings(self) -> Sequence[StorySetting]: ...

    def _read_story(self, text: str) -> Story:
        return read_story(self._settings, text, self.values or ())

    @property
    def distractors(self) -> int:
        return self.settings.distractors

    @property
    def example_distractors(self) -> int:
        return self.distractors

    def is_told(self, text: str) -> bool:
        """Whether this is a problem's text, and not its expression."""
        return "?" in text

    def read_story(self, text: str) -> Story:
        return self._read_short(text) if len(text) < _SHORT_STORY else self._read_long(text)

    def item_of(self, story: Story) -> Item:
        """Refuse a user's story that is past the limits, or has no value."""
        require_work(story)
        require_size(story.depth, story.operations)
        story.values(self.apply)
        return Item(story.expr)

    def read_problem(self, text: str) -> Item:
        item = super().read_problem(text)
        if is_program(item.expr):
            require_work(graph_of(item.expr))
        return item

    def text_of(self, expr: Expr) -> str:
        # Only problems are placed, so that their examples are the same at every position.
        text = placed(self.tell(expr), self.settings.position or "spread").text
        require_short(text, MAX_STORY_BYTES)
        return text

    def tell(self, expr: Expr, distractors: int | None = None) -> Story:
        count = self.distractors if distractors is None else distractors
        if not is_program(expr):
            return tell_tree(self._settings, expr, count)
        graph = graph_of(expr)
        return tell_graph(self._settings, graph, count, fingerprint(graph))

    def identity(self, expr: Expr) -> str:
        """A story's id is that of its tree, wherever the tree is within the limit."""
        if not is_program(expr):
            return serialise(expr)
        graph = graph_of(expr)
        tree = graph.trees[graph.goal]
        return serialise(tree) if tree.size <= MAX_OPERATIONS else fingerprint(graph)

    def parse(self, text: str) -> Expr:
        if "=" not in text:
            return super().parse(text)
        return program_of(read_program(self.notation, text, self.values or ()))

    def show(self, expr: Expr) -> str:
        return (
            show_program(self.notation, graph_of(expr)) if is_program(expr) else super().show(expr)
        )

    def evaluate(self, expr: Expr) -> Value:
        if not is_program(expr):
            return super().evaluate(expr)
        graph = graph_of(expr)
        return graph.value(graph.goal, self.apply)

    def operations(self, expr: Expr) -> int:
        return graph_of(expr).operations if is_program(expr) else expr.size

    def depth(self, expr: Expr) -> int:
        return graph_of(expr).depth if is_program(expr) else expr.depth


def require_work(graph: Graph) -> None:
    if not graph.operations:
        raise ParseError("The problem gives its answer outright: there is nothing to work out.")


def fingerprint(graph: Graph) -> str:
    """Equal for graphs that differ only in names, order and what is not needed. Ids hash it."""

    def hashed(operator: str, args: list[str]) -> str:
        return blake2b(" ".join([operator, *args]).encode(), digest_size=16).hexdigest()

    return graph.fold(str, hashed, [graph.goal])[graph.goal]
