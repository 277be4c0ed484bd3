"""Counts tokens without asking the model's server."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from factor.models.base import estimate_tokens
from factor.records import TokenCount

LOAD_SECONDS = 8.0
Counter = Callable[[str], TokenCount]


class TokenCounter:
    """Loads a tokenizer at the first count, and estimates if none comes in time."""

    def __init__(self, load: Callable[[], Counter | None]) -> None:
        self._load = load
        self._counter: asyncio.Task[Counter] | None = None

    async def count(self, text: str) -> TokenCount:
        """Count the text's tokens, or estimate them if no tokenizer could be loaded."""
        self._counter = self._counter or asyncio.create_task(self._load_in_time())
        return (await asyncio.shield(self._counter))(text)

    async def _load_in_time(self) -> Counter:
        """Load the tokenizer on a thread, and return its counter, or the estimator on failure."""
        # tiktoken downloads with no time limit. A daemon thread, unlike an executor's, can be
        # left hanging without keeping the process alive.
        loaded: Future[Counter | None] = Future()
        loaded.set_running_or_notify_cancel()

        def load() -> None:
            """Load the tokenizer, and set the future to its counter, or to None on any error."""
            counter = None
            with suppress(Exception):  # no network, no such package, a damaged file: all alike
                counter = self._load()
            loaded.set_result(counter)

        threading.Thread(target=load, daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(loaded), LOAD_SECONDS) or estimate
        except TimeoutError:
            return estimate


def estimate(text: str) -> TokenCount:
    """Return a token count estimated without a tokenizer, marked as inexact."""
    return TokenCount(estimate_tokens(text), exact=False)


def tiktoken_counter(name: str) -> Counter | None:
    """Return a tiktoken counter for an OpenAI model, or None if FACTOR_NO_TIKTOKEN is set."""
    if os.environ.get("FACTOR_NO_TIKTOKEN"):
        return None
    import tiktoken

    try:
        encoding_name, exact = tiktoken.encoding_name_for_model(name), True
    except KeyError:
        encoding_name, exact = "o200k_base", False  # newer than tiktoken: the latest is close
    encoding = tiktoken.get_encoding(encoding_name)
    return lambda text: TokenCount(len(encoding.encode_ordinary(text)), exact)


def downloaded_counter(name: str) -> Counter | None:
    """Return a token counter for a Hugging Face model, or None if its tokenizer is not on disk."""
    from huggingface_hub import try_to_load_from_cache
    from tokenizers import Tokenizer

    local = Path(name, "tokenizer.json")
    path = str(local) if local.is_file() else try_to_load_from_cache(name, "tokenizer.json")
    if not isinstance(path, str):
        return None
    tokenizer = Tokenizer.from_file(path)
    tokenizer.no_truncation()
    return lambda text: TokenCount(len(tokenizer.encode(text, add_special_tokens=False)), True)
