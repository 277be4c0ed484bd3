"""This module holds the base class of tasks whose problems define named quantities.

The expression of such a problem is a tree, or a program: a list of definitions and a goal.
"""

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
    """The settings of a task of named quantities, which control its distractor sentences."""

    distractors: int = Field(0, ge=0, le=1_000)  # true sentences that the question does not need
    # Where the needed sentences stand among the distractors; by default they are spread out.
    position: Position | None = None


class StorySettings(GraphSettings):
    """The settings of a task told in English, with the templates for each kind of sentence."""

    sentences: dict[str, tuple[str, ...]]


class StoryTask(Task):
    """The base of tasks whose problems are stories: one sentence for each named quantity.

    A model sees a problem's text. `parse` and `show` work on its expression, in symbols.
    """

    Settings: ClassVar[type[GraphSettings]] = GraphSettings
    settings: GraphSettings
    kind = "graph"
    most_retold = (
        MAX_STORY_BYTES  # in characters: how much of the story the token cap lets a reply repeat
    )
    default_intro = "intro/story.j2"

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        super().__init__(name, settings)
        self._settings = self._make_themes()
        self._read_short = lru_cache(maxsize=1024)(self._read_story)
        self._read_long = lru_cache(maxsize=16)(self._read_story)

    @abstractmethod
    def _make_themes(self) -> Sequence[StorySetting]:
        """Return the themes, such as marbles or a factory, for this task's word problems."""

    def _read_story(self, text: str) -> Story:
        """Parse a word problem's text into its quantities and formulas, without the cache."""
        return read_story(self._settings, text, self.values or ())

    @property
    def distractors(self) -> int:
        """Return the number of irrelevant sentences that are added to each problem."""
        return self.settings.distractors

    @property
    def example_distractors(self) -> int:
        """Return the number of irrelevant sentences that are added to each few-shot example."""
        return self.distractors

    def is_told(self, text: str) -> bool:
        """Return whether `text` is a word problem, rather than an expression in symbols.

        Any text that contains a question mark counts as a word problem.
        """
        return "?" in text

    def read_story(self, text: str) -> Story:
        """Parse a word problem's text into its quantities and formulas, and cache the result."""
        return self._read_short(text) if len(text) < _SHORT_STORY else self._read_long(text)

    def item_of(self, story: Story) -> Item:
        """Check a user's parsed word problem, and return its expression as an `Item`.

        Raise an error if the problem needs no operation, exceeds the size limits, or cannot be
        evaluated.
        """
        require_work(story)
        require_size(story.depth, story.operations)
        story.values(self.apply)
        return Item(story.expr)

    def read_problem(self, text: str) -> Item:
        """Parse and validate a problem typed in symbols, refusing one that needs no operation."""
        item = super().read_problem(text)
        if is_program(item.expr):
            require_work(graph_of(item.expr))
        return item

    def text_of(self, expr: Expr) -> str:
        """Return the text of the word problem that a model sees for this expression.

        The task's `position` setting says where the needed sentences go among the irrelevant ones.
        """
        # `position` applies only to problems, so that few-shot examples are the same at every
        # position.
        text = placed(self.tell(expr), self.settings.position or "spread").text
        require_short(text, MAX_STORY_BYTES)
        return text

    def tell(self, expr: Expr, distractors: int | None = None) -> Story:
        """Generate a word problem whose answer is computed by the expression `expr`.

        The same expression always gives the same word problem. `distractors` is the number of
        irrelevant sentences to add; None uses the task's setting.
        """
        count = self.distractors if distractors is None else distractors
        if not is_program(expr):
            return tell_tree(self._settings, expr, count)
        graph = graph_of(expr)
        return tell_graph(self._settings, graph, count, fingerprint(graph))

    def identity(self, expr: Expr) -> str:
        """Return the canonical text that is hashed into the problem's id.

        A word problem has the id of its expression tree, unless that tree exceeds the limit on
        operations. In that case a hash of its graph is used.
        """
        if not is_program(expr):
            return serialise(expr)
        graph = graph_of(expr)
        tree = graph.trees[graph.goal]
        return serialise(tree) if tree.size <= MAX_OPERATIONS else fingerprint(graph)

    def parse(self, text: str) -> Expr:
        """Parse a plain expression, or a list of definitions such as `b = a + 4; a = 3; b`."""
        if "=" not in text:
            return super().parse(text)
        return program_of(read_program(self.notation, text, self.values or ()))

    def show(self, expr: Expr) -> str:
        """Return a plain expression, or a list of definitions, as text in symbols."""
        return (
            show_program(self.notation, graph_of(expr)) if is_program(expr) else super().show(expr)
        )

    def evaluate(self, expr: Expr) -> Value:
        """Return the value of a plain expression, or of definitions like `a = 3; b = a + 4; b`."""
        if not is_program(expr):
            return super().evaluate(expr)
        graph = graph_of(expr)
        return graph.value(graph.goal, self.apply)

    def operations(self, expr: Expr) -> int:
        """Return the number of operations needed, counting a shared quantity only once."""
        return graph_of(expr).operations if is_program(expr) else expr.size

    def depth(self, expr: Expr) -> int:
        """Return the nesting depth of the expression, with any definitions substituted into it."""
        return graph_of(expr).depth if is_program(expr) else expr.depth


def require_work(graph: Graph) -> None:
    """Raise `ParseError` if the graph states its answer directly, with nothing to compute."""
    if not graph.operations:
        raise ParseError("The problem gives its answer outright: there is nothing to work out.")


def fingerprint(graph: Graph) -> str:
    """Return a hash of the computation of the graph's goal, from which problem ids are made.

    It is equal for graphs that differ only in names, in order, or in unneeded quantities.
    """

    def hashed(operator: str, args: list[str]) -> str:
        """Return the hash of one operation, from its operator and its arguments' hashes."""
        return blake2b(" ".join([operator, *args]).encode(), digest_size=16).hexdigest()

    return graph.fold(str, hashed, [graph.goal])[graph.goal]
