"""How a strategy says what it does, so that nothing needs to know it by name."""

from collections.abc import Callable, Iterable
from typing import TypeVar, get_args

from factor.errors import FactorError, unknown
from factor.records import Role, Traits

S = TypeVar("S")


def traits(
    *,
    roles: Iterable[str] = get_args(Role),
    shows_working: bool = True,
    builds_tree: bool = False,
    recurses: bool = False,
    continues: bool = False,
    needs_parser: bool = False,
    own_prompts: bool = False,
    reads_words: bool = False,
    revision: int = 1,
    reads_evidence: bool = False,
    brief_templates: Iterable[str] = (),
) -> Callable[[S], S]:
    """Decorate a strategy with what it does.

    `roles` are those that it may ask. `shows_working` is false if it has steps to check only where
    the agent sets `working`. `builds_tree` says that it splits problems, so results name who did.
    `recurses` says that it splits them right down to pieces of depth `chunk`, so its accuracy can
    be predicted from its calls. `continues` says that it goes on from `ctx.given`, so `probe` can
    test it. `needs_parser` says that it works on a problem's tree, which a question lacks.
    `own_prompts` says that it asks through `ctx.generate`, and then its roles may have any names.
    `reads_words` says that it needs a story or a question. A built-in strategy raises its
    `revision` when it comes to ask differently, and a replay then only judges its earlier runs.
    `reads_evidence` says that it searches documents, which then stand apart from `problem.text`.
    `brief_templates` are the keys of those that are asked with thinking off, unless the agent says.
    """
    asked = tuple(roles)
    strange = [role for role in asked if role not in get_args(Role)]
    if strange and not own_prompts:
        raise unknown("role", strange[0], get_args(Role))
    if not asked:
        raise FactorError("A strategy needs at least one role to ask.")
    declared = Traits(
        asked,
        shows_working,
        builds_tree or recurses,
        recurses,
        continues,
        needs_parser,
        own_prompts,
        reads_words,
        revision,
        reads_evidence,
        tuple(brief_templates),
    )

    def declare(strategy: S) -> S:
        strategy.traits = declared  # type: ignore[attr-defined]
        return strategy

    return declare
