"""Keeps the KV caches of recent questions, for later questions that start with the same tokens.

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
    """A bounded store of questions' KV caches, looked up by their first 16 tokens."""

    def __init__(self, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._tokens = 0
        self._kept: dict[tuple[int, Tokens], CachedPrefix] = {}  # least recently written first

    def find(self, prefix: int, question: Tokens) -> tuple[int, Cache]:
        """Return how many of the question's leading tokens are cached, and the cache that has them.

        `prefix` is the id of the few-shot prefix before the question. The question's last token is
        never counted, since it must be run to get logits.
        """
        kept = self._kept.get((prefix, question[:LEAST_SHARED]))
        if kept is None:
            return 0, Cache()
        return len(commonprefix([question[:-1], kept.tokens])), kept.cache  # noqa: RUF071

    def keep(self, prefix: int, questions: Sequence[Tokens], own: Cache) -> None:
        """Copy each question's KV cache from its row of `own`, evicting the oldest to make room.

        `prefix` is the id of the few-shot prefix. Very short and very long questions are skipped.
        """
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
        """Evict the entry with this key, if there is one."""
        if (kept := self._kept.pop(key, None)) is not None:
            self._tokens -= len(kept.tokens)


def batch_cache_from_hits(known: Sequence[tuple[int, Cache]]) -> Cache:
    """Return a batch's KV cache, with each row initialised from its already cached prompt prefix.

    `known` holds, for each row, the number of cached tokens and the cache that has them.
    """
    width, first = max(known, key=lambda each: each[0])
    own = Cache()
    for index, example in enumerate(first.tensors if width else ()):
        tensor = example.new_zeros(len(known), example.shape[0], width, example.shape[2])
        for row, (length, cache) in enumerate(known):
            if length:
                tensor[row, :, :length] = cache.tensors[index][:, :length]
        own.tensors.append(tensor)
    return own
