"""From a tree or a graph to its story, and from a story's text back again."""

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
    name: str
    formula: Expr
    sentence: str


def tell_tree(settings: Sequence[StorySetting], expr: Expr, distractors: int) -> Story:
    """A tree always gets the same story. Prompts are cache keys, so that must never change."""
    rng = Random(f"story {serialise(expr)}")
    setting = rng.choice(settings)
    most = sum(len(node.args) != 1 for node in postorder(expr))
    # Distractors have random numbers of their own, so that they leave the rest as it was.
    extra = Random(rng.random())
    names = setting.names(Random(rng.random()), most + distractors)
    unused = iter(names)
    pending: list[tuple[str, Expr]] = []

    def named(part: Expr) -> Expr:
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
    """A sentence for each needed quantity. Distractors leave those as they were."""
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
    """A true sentence that the question does not need, for each of these names."""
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
    """Return the story with its needed sentences together, in their order, at this position.

    As it is told, a story has them spread at random among its distractors.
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
    """It must be in the task's own wordings, and end in its question."""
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
    raise ParseError(f"Cannot read {excerpt(unread)!r}: it is in none of the task's wordings.")


def _require_distinct(names: Sequence[str]) -> None:
    """In "Now Anna has 5 marbles", nobody is called Now Anna."""
    known = set(names)
    for name in names:
        word = next((word for word in name.split() if word != name and word in known), None)
        if word is not None and name[0].isupper():
            raise ParseError(f"The story names {word}, and {name} too. Give each person one name.")


def _story(setting: StorySetting, told: Sequence[_Told], goal: str) -> Story:
    formulas: dict[Value, Expr] = {name: formula for name, formula, _ in told}
    return Story(formulas, goal, setting, {name: sentence for name, _, sentence in told})


def _told(setting: StorySetting, name: str, formula: Expr, rng: Random) -> _Told:
    """A user's graph may hold any formula, so the sentence must read back as that very one."""
    with suppress(LookupError, ValueError):
        sentence = setting.sentence(name, formula, rng)
        if setting.read_sentence(sentence) == (name, formula):
            return _Told(name, formula, sentence)
    raise FactorError(
        "No sentence of the task can tell one of these definitions. Each must be a value, or one "
        "operation that begins with a name. The task `variables` takes any."
    )


def _too_few_names(depth: int, names: int) -> FactorError:
    return FactorError(
        f"A story of depth {depth:,} needs more than the {names:,} names that the task's file has. "
        "Use a smaller depth or fewer distractors, or add names."
    )
