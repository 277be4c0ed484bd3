"""This module holds the log-probabilities that a model gives to each candidate answer."""

import json
from collections.abc import Sequence
from math import exp, fsum
from typing import NamedTuple

# The largest share of the probability that may be unknown; the midpoint of such a range is off by
# one percentage point at most.
_CLOSE_ENOUGH = 0.02
_NEXT_TO_NOTHING = 1e-4  # below this, the model was about to write something else


class Logprobs(NamedTuple):
    """The log-probability of each candidate answer, with a bound on those that are unknown."""

    values: Sequence[float | None]  # for each candidate in turn; None where it is not known
    unseen: float = 0.0  # the most total probability that the unknown candidates can have

    def text(self, candidates: Sequence[str]) -> str:
        """Return the log-probabilities as JSON keyed by candidate, to store as a reply's text."""
        values = dict(zip(candidates, self.values, strict=True))
        return json.dumps({"logprobs": values, "unseen": self.unseen}, ensure_ascii=False)

    def share_of(self, is_right: Sequence[bool]) -> float | None:
        """Return the probability of the correct candidates, normalised over all candidates.

        `is_right` marks the correct ones. Return None if too much probability is unknown, or if all
        the candidates together have almost none.
        """
        chances = [0.0 if value is None else exp(value) for value in self.values]
        right = fsum(chance for chance, counts in zip(chances, is_right, strict=True) if counts)
        whole = fsum(chances) + self.unseen
        if whole < _NEXT_TO_NOTHING or self.unseen > _CLOSE_ENOUGH * whole:
            return None
        return (right + self.unseen / 2) / whole


def read_logprobs(text: str, candidates: Sequence[str]) -> Logprobs:
    """Parse a reply's JSON text into the log-probabilities of the candidates.

    If it does not parse, as when the call was refused or did not fit, every value is unknown.
    """
    try:
        found = json.loads(text)
        values = [found["logprobs"][candidate] for candidate in candidates]
        known = [None if value is None else min(0.0, value) for value in values]
        return Logprobs(known, float(found["unseen"]))
    except (ValueError, KeyError, TypeError):
        return Logprobs([None] * len(candidates), 1.0)
