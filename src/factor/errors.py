"""The ways things go wrong that are not bugs."""

from collections.abc import Iterable
from difflib import get_close_matches


class FactorError(Exception):
    """Bad input or set-up. The message names the cause and what to do; the exit code is 2."""


class ServiceError(Exception):
    """One call failed, retries included. It is neither cached nor scored, and the run goes on."""


class AskAgain(Exception):
    """A call's token cap or cache key has changed, so it must pass cache and budget anew."""

    def __init__(self, cost: float | None = 0.0, sent: bool = False) -> None:
        self.cost = cost  # dollars that the abandoned try cost
        self.sent = sent


def unknown(kind: str, name: str, known: Iterable[str]) -> FactorError:
    """The error for a name that is not among `known`, with the nearest spelling."""
    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return FactorError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def excerpt(text: str, width: int = 60) -> str:
    """Shorten text that goes into a message."""
    return text if len(text) <= width else text[: width - 1] + "…"
