"""This module defines tasks of chained variable definitions, written in symbols or as a story.

A problem's size grows linearly with its depth, and its values stay small.
"""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from random import Random
from typing import NamedTuple

from pydantic import Field

from factor.tasks.families.counts import CountTask
from factor.tasks.families.graphs import GraphSettings, StoryTask, fingerprint
from factor.tasks.families.stories import CountStorySettings, CountStoryTask
from factor.tasks.graph import Graph
from factor.tasks.programs import graph_of, is_program, program_of, read_program, renamed
from factor.tasks.stories.counting import needless_sum
from factor.tasks.stories.story import Story, StorySetting
from factor.tasks.stories.symbols import SymbolSetting
from factor.tasks.task import Item
from factor.tasks.tree import Expr, Value

_LEAST, _MOST = 2, 99  # every intermediate value is a whole number in this range
_LETTERS = "abcdfghjkmnpqrstuvwyz"  # none looks like a digit, a times sign or an exponent
_REUSE_CHANCE, _NEW_GIVEN_CHANCE = 0.35, 0.15
_PRIME = 2**61 - 1
_EXAMPLE_DISTRACTORS = 3
_MOST_DISTRACTORS = 200_000  # about as many as fit in a story of 20 MB


class _Quantity(NamedTuple):
    """One variable of a problem that is being generated."""

    formula: Expr
    value: int
    slope: int  # its derivative with respect to the first given value, modulo a prime


class _VariablesSettings(GraphSettings):
    """The settings of the symbolic variables task, which allows very many distractors."""

    distractors: int = Field(0, ge=0, le=_MOST_DISTRACTORS)


class _Variables(StoryTask, CountTask):
    """The base of the symbolic and the story task, which gives their problems the same ids."""

    most_operations = 1_000
    most_retold = 4_000

    def draw(self, rng: Random, depth: int) -> Item:
        """Return a random problem in which `depth` variables are computed one from another.

        The definitions are shuffled, and the variable names are assigned at random.
        """
        graph = _draw(rng, depth)
        old_names = rng.sample(list(graph.formulas), len(graph.formulas))
        # Shuffle, so that neither a name nor the order of the definitions hints at the order of the
        # solution.
        names = list(zip(old_names, _names(), strict=False))
        rng.shuffle(names)
        return Item(program_of(renamed(graph, dict(names))))

    @property
    def example_distractors(self) -> int:
        """Return the number of irrelevant definitions in a few-shot example, which is capped.

        Without the cap, a prompt with k examples would be k + 1 times as long as its problem.
        """
        return min(self.distractors, _EXAMPLE_DISTRACTORS)

    def expected_operations(self, depth: int) -> float:
        """Return the number of operations in a problem, which equals its depth."""
        return depth

    def identity(self, expr: Expr) -> str:
        """Return a hash of the computation for the problem's id, ignoring names and order."""
        return fingerprint(_as_graph(expr))


class VariablesTask(_Variables):
    """A task whose problems are definitions in symbols, such as `b = a + 4; a = 3; b`."""

    Settings = _VariablesSettings
    default_intro = "intro/variables.j2"

    def _make_themes(self) -> Sequence[StorySetting]:
        """Return an empty sequence: this task is written in symbols, so it needs no themes."""
        return ()

    def _read_story(self, text: str) -> Story:
        """Parse text such as `b = a + 4; a = 3; b` into a graph of variables and formulas."""
        return self._in_symbols(read_program(self.notation, text, ()))

    def is_told(self, text: str) -> bool:
        """Return whether `text` is a list of definitions, rather than a plain expression."""
        return "=" in text

    def item_of(self, story: Story) -> Item:
        """Check a user's variable definitions, and return them as a problem (an `Item`).

        Every definition is kept under its own name, even if the answer does not need it. Raise an
        error if the problem needs no operation, is too large, or cannot be evaluated.
        """
        super().item_of(story)
        return Item(program_of(story))

    def tell(self, expr: Expr, distractors: int | None = None) -> Story:
        """Write the problem as definitions such as `b = a + 4`, and add irrelevant ones.

        `distractors` is the number of irrelevant definitions; None uses the task's setting.
        """
        graph, count = _as_graph(expr), self.distractors if distractors is None else distractors
        return self._in_symbols(_with_distractors(graph, count) if count else graph)

    def _in_symbols(self, graph: Graph) -> Story:
        """Return the graph together with a line of text, such as `b = a + 4`, per variable."""
        setting = SymbolSetting(self.notation)
        sentences = {
            name: setting.sentence(str(name), rule) for name, rule in graph.formulas.items()
        }
        return Story(graph.formulas, graph.goal, setting, sentences)


class VariableStorySettings(CountStorySettings):
    """The settings of the variables task in story form, which allows very many distractors."""

    distractors: int = Field(0, ge=0, le=_MOST_DISTRACTORS)


class VariableStoryTask(_Variables, CountStoryTask):
    """A task that tells the problems of `VariablesTask` as arithmetic stories in English."""

    Settings = VariableStorySettings


def _as_graph(expr: Expr) -> Graph:
    """Return the graph of a list of definitions, or a plain expression as a one-variable graph."""
    return graph_of(expr) if is_program(expr) else Graph({"a": expr}, "a")


def _with_distractors(graph: Graph, count: int) -> Graph:
    """Return the graph with `count` more definitions, which its goal does not need.

    All variables are renamed and shuffled, so that names do not give the distractors away.
    """
    rng = Random(f"distractors {fingerprint(graph)}")
    names = list(islice(_names(), len(graph.formulas) + count))
    rng.shuffle(names)
    graph = renamed(graph, dict(zip(graph.formulas, names, strict=False)))
    own = list(map(str, graph.formulas))
    operands = own * 2 if len(own) == 1 else own  # a distractor may need two operands
    extras = {name: needless_sum(operands, rng) for name in names[len(own) :]}
    formulas = dict(graph.formulas)
    formulas.update(extras.items())
    rng.shuffle(names)
    return Graph({name: formulas[name] for name in names}, graph.goal)


def _names() -> Iterator[str]:
    """Yield variable names without end: single letters, and then letters with a number."""
    return (f"{letter}{number or ''}" for number in count() for letter in _LETTERS)


def _draw(rng: Random, depth: int) -> Graph:
    """Return a random graph that is a chain of `depth` operations.

    Each operation combines the previous result with a number, a new given variable, or an earlier
    variable.
    """
    first = rng.randint(_LEAST, 12)
    quantities = [_Quantity(Expr(first), first, 1)]
    last = 0
    for _ in range(depth):
        while (drawn := _step(rng, quantities, last)) is None:
            pass
        quantities += drawn
        last = len(quantities) - 1
    formulas: dict[Value, Expr] = {f"q{at}": each.formula for at, each in enumerate(quantities)}
    return Graph(formulas, f"q{last}")


def _step(rng: Random, quantities: Sequence[_Quantity], last: int) -> list[_Quantity] | None:
    """Try to generate the next variable of a chain, from the variable at index `last`.

    Return the new variable, preceded by any new given variable that it uses. Return None if the
    random choice is unsuitable, such as when its value is out of range.
    """
    operator, chance = rng.choice("+-*"), rng.random()
    number = rng.randint(2, 5 if operator == "*" else 9)
    other, right, added = _Quantity(Expr(number), number, 0), Expr(number), []
    if chance < _REUSE_CHANCE and last:
        at = rng.randrange(last)
        other, right = quantities[at], Expr(f"q{at}")
    elif chance > 1 - _NEW_GIVEN_CHANCE:
        right, added = Expr(f"q{len(quantities)}"), [other]
    left = quantities[last]
    if operator == "*":
        if other.formula.args:  # an error would be squared repeatedly, past any limit
            return None
        value, slope = left.value * other.value, left.slope * other.value + left.value * other.slope
    else:
        sign = 1 if operator == "+" else -1
        value, slope = left.value + sign * other.value, left.slope + sign * other.slope
    # With a slope of zero, as in `b = a + 4; c = b - a`, the earlier steps would not affect the
    # answer.
    if not _LEAST <= value <= _MOST or not slope % _PRIME:
        return None
    return [*added, _Quantity(Expr(operator, (Expr(f"q{last}"), right)), value, slope % _PRIME)]
