"""How likely a model finds each answer that it could give."""

import json
from collections.abc import Sequence
from math import exp, fsum
from typing import NamedTuple

_CLOSE_ENOUGH = 0.02  # of the probability; the middle of such a range is out by a point at most
_NEXT_TO_NOTHING = 1e-4  # below this, the model was about to write something else


class Logprobs(NamedTuple):
    values: Sequence[float | None]  # for each candidate in turn; None where it is not known
    unseen: float = 0.0  # the most probability that those can have between them

    def text(self, candidates: Sequence[str]) -> str:
        """As a reply holds it."""
        values = dict(zip(candidates, self.values, strict=True))
        return json.dumps({"logprobs": values, "unseen": self.unseen}, ensure_ascii=False)

    def share_of(self, is_right: Sequence[bool]) -> float | None:
        """Return the probability of the right ones among all the candidates.

        Return None if unseen ones leave it open, or if all together hold next to nothing.
        """
        chances = [0.0 if value is None else exp(value) for value in self.values]
        right = fsum(chance for chance, counts in zip(chances, is_right, strict=True) if counts)
        whole = fsum(chances) + self.unseen
        if whole < _NEXT_TO_NOTHING or self.unseen > _CLOSE_ENOUGH * whole:
            return None
        return (right + self.unseen / 2) / whole


def read_logprobs(text: str, candidates: Sequence[str]) -> Logprobs:
    """None of them is known if the call was refused, or did not fit."""
    try:
        found = json.loads(text)
        values = [found["logprobs"][candidate] for candidate in candidates]
        known = [None if value is None else min(0.0, value) for value in values]
        return Logprobs(known, float(found["unseen"]))
    except (ValueError, KeyError, TypeError):
        return Logprobs([None] * len(candidates), 1.0)
