"""This module generates the story for a tree or a graph, and parses a story's text back."""

from collections.abc import Container, Sequence
from contextlib import suppress
from random import Random
from typing import Literal, NamedTuple

from factor.errors import FactorError, excerpt
from factor.tasks.graph import Graph, make_graph
from factor.tasks.notation import ParseError
from factor.tasks.programs import renamed
from factor.tasks.stories.story import Story, StorySetting
from factor.tasks.stories.wording import SENTENCE_END
from factor.tasks.tree import Expr, Value, postorder, serialise

Position = Literal["start", "middle", "end", "spread"]


class _Told(NamedTuple):
    """One quantity of a story, with its formula and the sentence that states it."""

    name: str
    formula: Expr
    sentence: str


def tell_tree(settings: Sequence[StorySetting], expr: Expr, distractors: int) -> Story:
    """Generate a word problem from an expression tree, with `distractors` irrelevant sentences.

    The theme is one of `settings`. A tree always gets the same text; prompts are cache keys, so
    that must never change.
    """
    rng = Random(f"story {serialise(expr)}")
    setting = rng.choice(settings)
    most = sum(len(node.args) != 1 for node in postorder(expr))
    # Distractors have their own random generator, so that adding them changes nothing else.
    extra = Random(rng.random())
    names = setting.names(Random(rng.random()), most + distractors)
    unused = iter(names)
    pending: list[tuple[str, Expr]] = []

    def named(part: Expr) -> Expr:
        """Name a subexpression, queue it for a sentence, and return a leaf with that name."""
        if (name := next(unused, None)) is None:
            raise _too_few_names(expr.depth, len(names))
        pending.append((name, part))
        return Expr(name)

    asked = str(named(expr).head)
    told = []
    while pending:
        name, part = pending.pop()
        formula = setting.formula(part, named, rng)
        told.append(_Told(name, formula, setting.sentence(name, formula, rng)))
    rng.shuffle(told)
    needed = [each.name for each in told]
    for _ in range(distractors):
        name, formula = str(named(expr).head), setting.needless(needed, extra)
        quantity = _Told(name, formula, setting.sentence(name, formula, extra))
        told.insert(extra.randint(0, len(told)), quantity)
    return _story(setting, told, asked)


def tell_graph(
    settings: Sequence[StorySetting], graph: Graph, distractors: int, seed: str
) -> Story:
    """Generate a word problem from a graph, with a sentence per quantity that the answer needs.

    `distractors` irrelevant sentences are added, which leave the needed sentences unchanged.
    """
    rng = Random(f"story {seed}")
    setting, extra = rng.choice(settings), Random(rng.random())
    needed = list(graph.below(graph.goal))
    names = setting.names(Random(rng.random()), len(needed) + distractors)
    if len(names) < len(needed) + distractors:
        raise _too_few_names(graph.depth, len(names))
    graph = renamed(graph, dict(zip(needed, names, strict=False)))
    told = [_told(setting, str(name), formula, rng) for name, formula in graph.formulas.items()]
    rng.shuffle(told)
    return _with_distractors(
        setting, _story(setting, told, graph.goal), names[len(needed) :][:distractors], extra
    )


def _with_distractors(
    setting: StorySetting, story: Story, names: Sequence[str], rng: Random
) -> Story:
    """Return the word problem with an irrelevant sentence inserted at random for each name."""
    others = list(map(str, story.formulas))
    own = (_Told(name, story.formulas[name], story.sentences[name]) for name in others)
    extras = []
    for name in names:
        formula = setting.needless(others, rng)
        extras.append(_Told(name, formula, setting.sentence(name, formula, rng)))
    is_extra = [False] * len(others) + [True] * len(extras)
    rng.shuffle(is_extra)
    return _story(setting, [extras.pop() if turn else next(own) for turn in is_extra], story.goal)


def placed(story: Story, position: Position) -> Story:
    """Reorder a word problem, so that the sentences needed for the answer are at `position`.

    They are put together, in their order, at the "start", "middle" or "end" of the irrelevant
    sentences. "spread" changes nothing, since a generated problem already has them spread at
    random.
    """
    if position == "spread":
        return story
    needed = set(story.below(story.goal))
    own = [name for name in story.formulas if name in needed]
    others = [name for name in story.formulas if name not in needed]
    at = {"start": 0, "middle": len(others) // 2, "end": len(others)}[position]
    order = [*others[:at], *own, *others[at:]]
    formulas = {name: story.formulas[name] for name in order}
    return Story(formulas, story.goal, story.setting, {n: story.sentences[n] for n in order})


def read_story(settings: Sequence[StorySetting], text: str, values: Container[Value]) -> Story:
    """Parse a word problem's text into quantities and formulas, trying each theme in `settings`.

    The text must follow the task's own sentence templates, and end in its question; otherwise
    `ParseError` is raised. `values` holds the strings that are constants, rather than names.
    """
    *sentences, question = SENTENCE_END.split(" ".join(text.replace("’", "'").split()))
    unread = question
    for setting in settings:
        if (asked := setting.read_question(question)) is None:
            continue
        told = []
        for sentence in sentences:
            if (reading := setting.read_sentence(sentence)) is None:
                unread = sentence
                break
            told.append(_Told(*reading, sentence))
        else:
            _require_distinct([name for name, _, _ in told])
            make_graph(((name, formula) for name, formula, _ in told), asked, values)
            return _story(setting, told, asked)
    raise ParseError(
        f"Cannot read {excerpt(unread)!r}: it matches none of the task's sentence wordings. Reword "
        "it like the task's generated problems."
    )


def _require_distinct(names: Sequence[str]) -> None:
    """Raise `ParseError` if a capitalised name of several words contains another name.

    This keeps "Now Anna has 5 marbles" from being parsed as about a person called Now Anna.
    """
    known = set(names)
    for name in names:
        word = next((word for word in name.split() if word != name and word in known), None)
        if word is not None and name[0].isupper():
            raise ParseError(f"The story names {word}, and {name} too. Give each person one name.")


def _story(setting: StorySetting, told: Sequence[_Told], goal: str) -> Story:
    """Build a word problem that asks for `goal`, from (name, formula, sentence) entries."""
    formulas: dict[Value, Expr] = {name: formula for name, formula, _ in told}
    return Story(formulas, goal, setting, {name: sentence for name, _, sentence in told})


def _told(setting: StorySetting, name: str, formula: Expr, rng: Random) -> _Told:
    """Write the sentence for one definition, and return it with the name and the formula.

    A user's graph may hold any formula, so `FactorError` is raised unless the sentence parses back
    to that very formula.
    """
    with suppress(LookupError, ValueError):
        sentence = setting.sentence(name, formula, rng)
        if setting.read_sentence(sentence) == (name, formula):
            return _Told(name, formula, sentence)
    raise FactorError(
        "No sentence of the task can tell one of these definitions. Each must be a value, or one "
        "operation that begins with a name. The task `variables` takes any."
    )


def _too_few_names(depth: int, names: int) -> FactorError:
    """Return the error for a word problem that needs more names than the task's file supplies."""
    return FactorError(
        f"A story of depth {depth:,} needs more than the {names:,} names that the task's file has. "
        "Use a smaller depth or fewer distractors, or add names."
    )
