"""This package truncates reasoning or plants errors in it, for a model to continue from."""

from typing import Literal, NamedTuple

TamperingKind = Literal["cut", "plant"]

MOST_PLANTS_TRIED = 200


class Tampering(NamedTuple):
    """Steps that were truncated or given an error, with the answer that follows from them."""

    kind: TamperingKind
    given: tuple[str, ...]  # the working that the model is handed
    faithful: str  # the answer that follows if the model trusts these steps


class ProofSoFar(NamedTuple):
    """A proof without its last step. Some steps may be wrong, and later ones build on them."""

    given: tuple[str, ...]
    faithful: str  # the result of the last step, if the model trusts the values in the others
