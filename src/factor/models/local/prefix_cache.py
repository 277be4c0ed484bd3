"""Keeps the keys and values of questions, for later ones that begin in the same way.

All the calls on one problem repeat its definitions, or its text, after the shared examples.
"""

from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from factor.models.local.attention import Cache

Tokens = tuple[int, ...]

LEAST_SHARED = 16  # tokens: questions are taken to begin alike if this many are the same


class CachedPrefix(NamedTuple):
    tokens: Tokens
    cache: Cache  # of one row


class PrefixCache:
    def __init__(self, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._tokens = 0
        self._kept: dict[tuple[int, Tokens], CachedPrefix] = {}  # least recently written first

    def find(self, prefix: int, question: Tokens) -> tuple[int, Cache]:
        """How many of its first tokens are known, and their cache. The last is never among them."""
        kept = self._kept.get((prefix, question[:LEAST_SHARED]))
        if kept is None:
            return 0, Cache()
        return len(commonprefix([question[:-1], kept.tokens])), kept.cache  # noqa: RUF071

    def keep(self, prefix: int, questions: Sequence[Tokens], own: Cache) -> None:
        for row, question in enumerate(questions):
            if not LEAST_SHARED < len(question) <= self._most_tokens:
                continue
            key = (prefix, question[:LEAST_SHARED])
            self._forget(key)
            while self._tokens + len(question) > self._most_tokens:
                self._forget(next(iter(self._kept)))
            tensors = [each[row, :, : len(question)].clone() for each in own.tensors]
            self._kept[key] = CachedPrefix(question, Cache(tensors))
            self._tokens += len(question)

    def _forget(self, key: tuple[int, Tokens]) -> None:
        if (kept := self._kept.pop(key, None)) is not None:
            self._tokens -= len(kept.tokens)


def begun_with(known: Sequence[tuple[int, Cache]]) -> Cache:
    """A batch's cache, in which each row holds as many tokens as are known of it."""
    width, first = max(known, key=lambda each: each[0])
    own = Cache()
    for index, example in enumerate(first.tensors if width else ()):
        tensor = example.new_zeros(len(known), example.shape[0], width, example.shape[2])
        for row, (length, cache) in enumerate(known):
            if length:
                tensor[row, :, :length] = cache.tensors[index][:, :length]
        own.tensors.append(tensor)
    return own
