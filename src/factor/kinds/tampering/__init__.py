"""Working that is cut short, or given a wrong step, for a model to go on from."""

from typing import Literal, NamedTuple

TamperingKind = Literal["cut", "plant"]

MOST_PLANTS_TRIED = 200


class Tampering(NamedTuple):
    kind: TamperingKind
    given: tuple[str, ...]  # the working that the model is handed
    faithful: str  # the value that this working leads to


class ProofSoFar(NamedTuple):
    """All but the last step of a proof. Some may be wrong, and the others go on from those."""

    given: tuple[str, ...]
    faithful: str  # the value of the last step, going by the values that the others show
