"""Lets a strategy declare what it does, so that no other code has to recognise it by name."""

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
    """Return a decorator that attaches to a strategy function what it needs and can do.

    - `roles`: the kinds of model call that the strategy may make, such as "answer" or "split".
    - `shows_working`: false if it has steps to check only when the agent sets `working`.
    - `builds_tree`: it splits problems, so the results name who did the splitting.
    - `recurses`: it splits problems right down to pieces of depth `chunk`, so its accuracy can be
      predicted from the accuracy of its calls.
    - `continues`: it continues from the steps in `ctx.given`, so `probe` can test it.
    - `needs_parser`: it works on a problem's expression tree, which a free-text question lacks.
    - `own_prompts`: it asks through `ctx.generate`. Its roles may then have any names.
    - `reads_words`: it needs a problem in English, either a story or a question.
    - `revision`: a built-in strategy raises this number when its calls change. A replay of a run
      with an earlier revision then only judges the stored attempts again.
    - `reads_evidence`: it searches documents, which are then kept out of `problem.text`.
    - `brief_templates`: the keys of the templates that are asked with thinking off, unless the
      agent has its own setting for thinking.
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
        """Attach the declared traits to a strategy, and return the strategy."""
        strategy.traits = declared  # type: ignore[attr-defined]
        return strategy

    return declare
