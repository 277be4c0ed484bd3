"""Defines the exceptions for expected failures, such as bad input or a failed model call."""

from collections.abc import Iterable
from difflib import get_close_matches


class FactorError(Exception):
    """The input or set-up is wrong. The message names the cause and what to do.

    The command line prints the message and exits with code 2.
    """


class ServiceError(Exception):
    """One model call failed, even after retries.

    The call is neither cached nor scored, and the run continues.
    """


class AskAgain(Exception):
    """A call's token cap or cache key has changed, so the call must start again.

    The new try goes through the cache lookup and the budget check again.
    """

    def __init__(self, cost: float | None = 0.0, sent: bool = False) -> None:
        self.cost = cost  # dollars that the abandoned try cost
        self.sent = sent


def unknown(kind: str, name: str, known: Iterable[str]) -> FactorError:
    """Return an error for a name that is not in `known`, suggesting the closest spelling.

    `kind` says what the name stands for, such as "task" or "agent".
    """
    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return FactorError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def excerpt(text: str, width: int = 60) -> str:
    """Shorten text to at most `width` characters, for quoting in a message."""
    return text if len(text) <= width else text[: width - 1] + "…"
