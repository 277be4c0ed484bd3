"""This module names each statistical method, for every table, plot and finding.

Whatever computes an interval or a test returns its method's name too, so the two always agree.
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
    """Return a method's name, with a note that it is clustered by problem or by passage."""
    return f"{method}, clustered by {'passage' if by_passage else 'problem'}"


def widened_for_sets(method: str, sets: int) -> str:
    """Return a method's name, with a note that it allows for variance between example sets."""
    return f"{method}, or Student's t on {sets:,} sets of examples if that is more cautious"


def or_clustered_by_set(method: str) -> str:
    """Return a method's name, with a note that clustering by example set is used if wider."""
    return f"{method}, or clustered by set of examples if that is wider"


def sentence(subject: str, methods: Iterable[str | None]) -> str:
    """Return a note that lists methods, such as "Intervals: Wilson.", or "" if none was used."""
    names = list(dict.fromkeys(filter(None, methods)))
    return f"{subject}: {'; '.join(names)}." if names else ""


def note(methods: Iterable[tuple[str, str | None]]) -> str:
    """Return a table's footnote on its interval methods, from each cell's (measure, method)."""
    measures: dict[str, dict[str, None]] = {}
    for measure, method in methods:
        if method:
            measures.setdefault(method, {})[measure] = None
    if len({tuple(each) for each in measures.values()}) <= 1:
        return sentence("Intervals", measures)
    return sentence("Intervals", (f"for {listed(own)}, {name}" for name, own in measures.items()))
