"""Finds the fewest changes that get a request accepted, where the server names no field."""

from collections import deque

from factor.models.served.dialect import ApiRequest, Dialect
from factor.models.served.faults import Fault
from factor.models.served.quirks import Guess
from factor.records import Request


class Guesser:
    """Builds one call's requests, and tries changes to them after unexplained rejections.

    Each change is tried alone before any two are tried together. The guess that works is
    remembered, and a needless change, such as leaving thinking on, would alter every later reply.
    """

    def __init__(self, dialect: Dialect, request: Request) -> None:
        self._known = dialect
        self._request = request
        self._unguessed: ApiRequest | None = None
        self._guess: Guess = {}
        self._waiting: deque[Guess] = deque()
        self._seen: set[frozenset[str]] = set()

    def write(self, cap: int) -> ApiRequest:
        """Build the next HTTP request for this call, with `cap` as its output token limit.

        If the server rejected an earlier try, it includes the workaround that is now being tested.
        """
        unguessed = self._known.write(self._request, cap)
        if self._unguessed is not None and not unguessed.is_same(self._unguessed):
            # A quirk was learnt meanwhile. It may be the real fix, so restart the guessing.
            self._guess, self._waiting, self._seen = {}, deque(), set()
        self._unguessed = unguessed
        return self._dialect().write(self._request, cap) if self._guess else unguessed

    def has_another_try(self, fault: Fault, sent: ApiRequest) -> bool:
        """After the server rejects a request, return whether there is a changed one to try.

        It chooses the change, such as leaving out a parameter, and `write` then builds that
        request.
        """
        sampling = self._request.sampling
        self._dialect().adapt(fault, sent, sampling)
        if not self.write(sent.cap).is_same(sent):
            return True
        for change in self._dialect().suspects(fault, sent, sampling):
            guess = self._guess | change
            if frozenset(guess) not in self._seen:
                self._seen.add(frozenset(guess))
                self._waiting.append(guess)
        if not self._waiting:
            return False
        self._guess = self._waiting.popleft()
        return True

    def accepted(self, sent: ApiRequest) -> None:
        """Record that the server accepted this request, and save any workaround that it used."""
        self._dialect().accepted(sent, self._request.sampling)

    def _dialect(self) -> Dialect:
        """Return the request builder, with any workaround that is being tested applied to it."""
        return self._known.guessing(self._guess) if self._guess else self._known
