"""This module chooses which systems, each a model with an agent, are compared with which.

Every extra pair weakens the tests, once they are adjusted for multiple comparisons.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

from factor.records import Notice, sweep_text
from factor.results.systems import System

Pair = tuple[System, System]

MOST_PAIRED = 24  # with more systems than this, each is compared only with the best

# Between runs, systems are paired by the first of these that any two have in common.
_LIKENESSES: tuple[Callable[[System], Hashable], ...] = (
    lambda each: (each.model, each.agent.name),
    lambda each: (each.model, each.agent.plain_name, each.agent.k),
    lambda each: each.agent.name,
    lambda each: (each.model, each.agent.plain_name),
    lambda each: (each.model, sweep_text(each.agent.swept)),
    lambda each: each.model,
    lambda each: None,
)


class Pairing(NamedTuple):
    """The pairs of systems to compare, with a notice for the user if the pairs were limited."""

    pairs: list[Pair]
    # The number of pairs that were not tested because one system was picked for its score. Any
    # other might have been picked, so the adjustment counts them.
    untested: int = 0
    notice: Notice | None = None


def pairing_of(systems: Sequence[System], *, is_gate: bool = False) -> Pairing:
    """Choose which pairs of systems (each one model with one agent) to compare statistically.

    Within one run, systems are paired if they differ in one way; between runs, the most similar are
    paired. If there are too many, each is compared only with the best, or with the first if
    `is_gate` says that this is a regression check against a margin.
    """
    by_run: defaultdict[str, list[System]] = defaultdict(list)
    for each in systems:
        by_run[each.run.id].append(each)
    if len(by_run) == 1 and len(systems) <= MOST_PAIRED:
        return Pairing([(a, b) for a, b in combinations(systems, 2) if _differ_in_one_way(a, b)])
    if 1 < len(by_run) <= MOST_PAIRED:
        pairs = [pair for runs in combinations(by_run.values(), 2) for pair in most_alike(*runs)]
        if len(pairs) <= max(comb(MOST_PAIRED, 2), 2 * len(systems)):
            return Pairing(pairs)
    if not systems:
        return Pairing([])
    one = systems[0] if is_gate else max(systems, key=lambda each: each.total.accuracy or 0)
    pairs = [(one, other) for other in systems if other is not one]
    text = (
        f"There are more than {MOST_PAIRED} models and agents, so each is compared only with the "
        f"{'first' if is_gate else 'best'}, {one.name}. `compare --baseline` names another."
    )
    return Pairing(
        pairs, 0 if is_gate else comb(len(systems), 2) - len(pairs), Notice(text, "info")
    )


def most_alike(first: Sequence[System], second: Sequence[System]) -> list[Pair]:
    """Pair each model and agent of one run with the matching ones of another run.

    The rules for a match are tried from strictest to loosest, and the first that gives any pair is
    used. Return [] if none does.
    """
    for likeness in _LIKENESSES:
        alike: defaultdict[Hashable, list[System]] = defaultdict(list)
        for b in second:
            alike[likeness(b)].append(b)
        if pairs := [(a, b) for a in first for b in alike[likeness(a)]]:
            return pairs
    return []


def _differ_in_one_way(a: System, b: System) -> bool:
    """Return whether `a` and `b` differ in at most one thing: model, agent or one swept setting.

    It is also true if the replies of `a` were imported from a file, since files are scored together
    in order to be compared.
    """
    ours, theirs = a.agent.swept, b.agent.swept
    swept = sum(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())
    ways = (a.model != b.model) + (a.agent.plain_name != b.agent.plain_name) + swept
    return ways <= 1 or a.agent.is_imported
