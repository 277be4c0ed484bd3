"""Graphs whose size grows linearly with depth, and whose values stay small: in symbols, or told."""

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

_LEAST, _MOST = 2, 99  # every value on the way is a whole number between these
_LETTERS = "abcdfghjkmnpqrstuvwyz"  # none looks like a digit, a times sign or an exponent
_REUSE_CHANCE, _NEW_GIVEN_CHANCE = 0.35, 0.15
_PRIME = 2**61 - 1
_EXAMPLE_DISTRACTORS = 3
_MOST_DISTRACTORS = 200_000  # about as many as fit in a story of 20 MB


class _Quantity(NamedTuple):
    formula: Expr
    value: int
    slope: int  # how far it moves with the first given, modulo a prime


class _VariablesSettings(GraphSettings):
    distractors: int = Field(0, ge=0, le=_MOST_DISTRACTORS)


class _Variables(StoryTask, CountTask):
    """What the two tasks share, which gives their problems the same ids."""

    most_operations = 1_000
    most_retold = 4_000

    def draw(self, rng: Random, depth: int) -> Item:
        graph = _draw(rng, depth)
        old_names = rng.sample(list(graph.formulas), len(graph.formulas))
        # The spelling of a name says nothing of its place in the solution, nor does the order told.
        names = list(zip(old_names, _names(), strict=False))
        rng.shuffle(names)
        return Item(program_of(renamed(graph, dict(names))))

    @property
    def example_distractors(self) -> int:
        """Examples have only a few, or a prompt would be k + 1 times as long as its problem."""
        return min(self.distractors, _EXAMPLE_DISTRACTORS)

    def expected_operations(self, depth: int) -> float:
        return depth

    def identity(self, expr: Expr) -> str:
        return fingerprint(_as_graph(expr))


class VariablesTask(_Variables):
    Settings = _VariablesSettings
    default_intro = "intro/variables.j2"

    def _make_settings(self) -> Sequence[StorySetting]:
        return ()

    def _read_story(self, text: str) -> Story:
        return self._in_symbols(read_program(self.notation, text, ()))

    def is_told(self, text: str) -> bool:
        return "=" in text

    def item_of(self, story: Story) -> Item:
        super().item_of(story)
        return Item(program_of(story))

    def tell(self, expr: Expr, distractors: int | None = None) -> Story:
        graph, count = _as_graph(expr), self.distractors if distractors is None else distractors
        return self._in_symbols(_with_distractors(graph, count) if count else graph)

    def _in_symbols(self, graph: Graph) -> Story:
        setting = SymbolSetting(self.notation)
        sentences = {
            name: setting.sentence(str(name), rule) for name, rule in graph.formulas.items()
        }
        return Story(graph.formulas, graph.goal, setting, sentences)


class VariableStorySettings(CountStorySettings):
    distractors: int = Field(0, ge=0, le=_MOST_DISTRACTORS)


class VariableStoryTask(_Variables, CountStoryTask):
    Settings = VariableStorySettings


def _as_graph(expr: Expr) -> Graph:
    return graph_of(expr) if is_program(expr) else Graph({"a": expr}, "a")


def _with_distractors(graph: Graph, count: int) -> Graph:
    """Add definitions that the goal does not need. Nor do the names tell them from the others."""
    rng = Random(f"distractors {fingerprint(graph)}")
    names = list(islice(_names(), len(graph.formulas) + count))
    rng.shuffle(names)
    graph = renamed(graph, dict(zip(graph.formulas, names, strict=False)))
    own = list(map(str, graph.formulas))
    operands = own * 2 if len(own) == 1 else own  # a distractor may take two
    extras = {name: needless_sum(operands, rng) for name in names[len(own) :]}
    formulas = dict(graph.formulas)
    formulas.update(extras.items())
    rng.shuffle(names)
    return Graph({name: formulas[name] for name in names}, graph.goal)


def _names() -> Iterator[str]:
    return (f"{letter}{number or ''}" for number in count() for letter in _LETTERS)


def _draw(rng: Random, depth: int) -> Graph:
    """A chain. Each link joins the one before to a number, a given or an earlier link."""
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
    """The next quantity, after any given that it brings in. None if this try does not fit."""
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
        if other.formula.args:  # a slip would be squared again and again, past any limit
            return None
        value, slope = left.value * other.value, left.slope * other.value + left.value * other.slope
    else:
        sign = 1 if operator == "+" else -1
        value, slope = left.value + sign * other.value, left.slope + sign * other.slope
    # With no slope, as in `b = a + 4; c = b - a`, all that came before would be needless.
    if not _LEAST <= value <= _MOST or not slope % _PRIME:
        return None
    return [*added, _Quantity(Expr(operator, (Expr(f"q{last}"), right)), value, slope % _PRIME)]
