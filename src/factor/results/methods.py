"""The name of each statistical method. Every table, plot and finding takes its names from here.

Whatever computes an interval or a test returns its method with it, so that the two cannot differ.
"""

from collections.abc import Iterable

from factor.text import listed

WILSON = "Wilson"
WILSON_OF_MEANS = "Wilson, with an effective sample size from the variance between problems"
WILSON_OF_STEPS = "Wilson, taking steps to be independent"
TANGO = "Tango"
MCNEMAR = "exact McNemar"
SIGN_FLIP = "sign-flip by problem"
SIGN_FLIP_BY_PASSAGE = "sign-flip by passage"
PROFILE_LIKELIHOOD = "profile likelihood over several curves"
MOVER = "MOVER, from the two horizons' own intervals"
EXACT_BINOMIAL = "exact binomial"


def clustered(method: str, *, by_passage: bool = False) -> str:
    return f"{method}, clustered by {'passage' if by_passage else 'problem'}"


def widened_for_sets(method: str, sets: int) -> str:
    """Return the method of an interval or a test that also treats examples as a sample."""
    return f"{method}, or Student's t on {sets:,} sets of examples if that is more cautious"


def or_clustered_by_set(method: str) -> str:
    return f"{method}, or clustered by set of examples if that is wider"


def sentence(subject: str, methods: Iterable[str | None]) -> str:
    """Return a note such as "Intervals: Wilson.", or nothing if no method was used."""
    names = list(dict.fromkeys(filter(None, methods)))
    return f"{subject}: {'; '.join(names)}." if names else ""


def note(methods: Iterable[tuple[str, str | None]]) -> str:
    """Return a note on the intervals of a table, from each cell's measure and method."""
    measures: dict[str, dict[str, None]] = {}
    for measure, method in methods:
        if method:
            measures.setdefault(method, {})[measure] = None
    if len({tuple(each) for each in measures.values()}) <= 1:
        return sentence("Intervals", measures)
    return sentence("Intervals", (f"for {listed(own)}, {name}" for name, own in measures.items()))
