"""This module reads and writes the cache: replies, token counts, and back ends' saved notes."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, astuple
from functools import lru_cache
from typing import Any

from factor.records import Call, Example, Preamble, Reply, Request, Sampling, TokenCount
from factor.store.database import Store
from factor.store.documents import add_documents, load_documents, with_marks, without_marks

_SELECT = (
    "SELECT id, key, text, finish, tokens_in, tokens_out, tokens_thinking, thinking, cost, flags, "
    "created, made, CASE WHEN json_valid(sampling) THEN json_extract(sampling, '$.layout') END "
    "FROM calls"
)
_OF_RUN = (
    f"{_SELECT} WHERE key = ? AND EXISTS "
    "(SELECT 1 FROM run_calls WHERE run = ? AND call = calls.id) ORDER BY id LIMIT 1"
)
# The highest id is remembered, since SQLite would reuse the ids of the newest calls once they are
# deleted.
_LAST_ID = (
    "max((SELECT coalesce(max(id), 0) FROM calls), coalesce((SELECT CAST(value AS INTEGER) "
    "FROM memory WHERE model = '' AND name = 'last call'), 0))"
)
_OF_RUN_ALONE = (
    "SELECT call FROM run_calls WHERE run = ?1 EXCEPT SELECT call FROM run_calls WHERE run != ?1"
)
_INSERT = (
    "INSERT INTO calls (id, key, model, role, preamble, question, prefill, sampling, text, finish, "
    "tokens_in, tokens_out, tokens_thinking, thinking, cost, flags, made, created, raw, "
    f"documents) VALUES ({_LAST_ID} + 1, {', '.join('?' * 19)})"
)


def last_call_id(store: Store) -> int:
    """Return the highest id ever given to a call, even a deleted one, or 0 if there was none."""
    return int(store.sql.execute(f"SELECT {_LAST_ID}").fetchone()[0])


def count_calls(store: Store) -> int:
    """Return how many model calls the store holds."""
    return int(store.sql.execute("SELECT count(*) FROM calls").fetchone()[0])


def newest_call(store: Store, key: str, since: int) -> Call | None:
    """Return the newest cached call with this key and an id above `since`, or else None."""
    query = f"{_SELECT} WHERE key = ? AND id > ? ORDER BY id DESC LIMIT 1"
    return _call(store.sql.execute(query, (key, since)).fetchone())


def call_by_id(store: Store, call_id: int) -> Call | None:
    return _call(store.sql.execute(f"{_SELECT} WHERE id = ?", (call_id,)).fetchone())


def call_of_run(store: Store, run: str, keys: Sequence[str]) -> Call | None:
    """Return the stored model call that this run used under one of these cache keys, or None.

    The keys are tried in order. Newer replies that `--fresh` has added under the same key are
    ignored.
    """
    for key in keys:
        if row := store.sql.execute(_OF_RUN, (key, run)).fetchone():
            return _call(row)
    return None


def request_of_call(store: Store, call_id: int) -> tuple[str, Request, str | None]:
    """Load the request of a stored model call, and return (preamble id, request, layout).

    The preamble is the instruction and few-shot examples, which are stored separately, so the
    request has an empty one, and default sampling settings. The layout names the prompt format, or
    is None if it was not stored.
    """
    preamble, role, sampling, ids, *marked = store.sql.execute(
        "SELECT preamble, role, sampling, documents, question, prefill FROM calls WHERE id = ?",
        (call_id,),
    ).fetchone()
    with store.reading(f"call {call_id}"):
        documents = load_documents(store, ids)
        question, prefill = (without_marks(text, documents) for text in marked)
    settings = json.loads(sampling)
    request = Request(role, Preamble(""), question, prefill, thought=settings.get("thought"))
    return preamble, request, settings.get("layout")


def load_preamble(store: Store, preamble_id: str) -> Preamble:
    """Return the stored instruction and few-shot examples that have this id."""
    instruction, examples, separator = store.sql.execute(
        "SELECT instruction, examples, separator FROM preambles WHERE id = ?", (preamble_id,)
    ).fetchone()
    return Preamble(instruction, tuple(Example(*each) for each in json.loads(examples)), separator)


def add_preamble(store: Store, preamble: Preamble) -> None:
    """Store an instruction with its few-shot examples, unless they are already stored."""
    examples = json.dumps([astuple(each) for each in preamble.examples])
    store.sql.execute(
        "INSERT OR IGNORE INTO preambles VALUES (?, ?, ?, ?)",
        (preamble.id, preamble.instruction, examples, preamble.separator),
    )


def add_call(
    store: Store,
    key: str,
    model: str,
    request: Request,
    layout: str,
    reply: Reply,
    made: bool,
    documents: Sequence[str] = (),
) -> Call:
    """Store a request and its reply under the cache key `key`, and return the new `Call`.

    Nothing is ever overwritten, and no id is used twice. `made` is False if the model was never
    asked. Any of the long `documents` that the prompt quotes are stored once, by reference.
    """
    now = time.time()
    texts = (request.question, request.prefill)
    shown = [document for document in documents if any(document in text for text in texts)]
    asked = (request.role, request.preamble.id, *(with_marks(text, shown) for text in texts))
    tokens = (reply.tokens_in, reply.tokens_out, reply.tokens_thinking)
    answered = (
        reply.text,
        reply.finish,
        *tokens,
        reply.thinking,
        reply.cost,
        ",".join(reply.flags),
    )
    sampling = _sampling_json(request.sampling, layout, request.thought)
    row = (
        key,
        model,
        *asked,
        sampling,
        *answered,
        made,
        now,
        reply.raw,
        add_documents(store, shown),
    )
    return Call(store.sql.execute(_INSERT, row).lastrowid or 0, key, reply, now, made)


def claim_call(store: Store, run: str, call_id: int) -> bool:
    """Record that a run uses a call, which protects the call from deletion.

    Return False if the call has just been deleted.
    """
    query = "INSERT OR REPLACE INTO run_calls SELECT ?, id FROM calls WHERE id = ?"
    return store.sql.execute(query, (run, call_id)).rowcount > 0


def delete_calls(store: Store, run: str) -> int:
    """Delete the calls that only this run uses, and return how many there were.

    The caller must hold a transaction.
    """
    store.sql.execute(f"INSERT OR REPLACE INTO memory VALUES ('', 'last call', {_LAST_ID})")
    gone = store.sql.execute(f"DELETE FROM calls WHERE id IN ({_OF_RUN_ALONE})", (run,)).rowcount
    store.sql.execute("DELETE FROM preambles WHERE id NOT IN (SELECT preamble FROM calls)")
    return gone


def token_count(store: Store, key: str, run: str | None = None) -> TokenCount | None:
    """Return the token count that `run` stored under this key, or None if there is none.

    Without `run`, return the latest count from any run.
    """
    row = store.sql.execute(
        "SELECT tokens, exact FROM token_counts WHERE key = ? AND run = coalesce(?, run) "
        "ORDER BY rowid DESC LIMIT 1",
        (key, run),
    ).fetchone()
    return None if row is None else TokenCount(row[0], bool(row[1]))


def add_token_count(store: Store, key: str, run: str, counted: TokenCount) -> None:
    """Store a run's token count under this key, unless the run has already stored one."""
    store.sql.execute(
        "INSERT OR IGNORE INTO token_counts VALUES (?, ?, ?, ?)",
        (key, run, counted.tokens, counted.exact),
    )


class StoredMemory:
    """A persistent key-value store for what a back end has learnt about one model.

    With `keep` off, as in a dry run, changes are held only in memory.
    """

    def __init__(self, store: Store, model: str, *, keep: bool) -> None:
        self._store = store
        self._model = model
        self._unkept: dict[str, Any] | None = None if keep else {}

    def get(self, name: str) -> Any:
        """Return the value saved under this name, or None if it is missing or damaged."""
        if self._unkept is not None and name in self._unkept:
            return self._unkept[name]
        query = "SELECT value FROM memory WHERE model = ? AND name = ?"
        row = self._store.sql.execute(query, (self._model, name)).fetchone()
        try:
            return None if row is None else json.loads(row[0])
        except (TypeError, ValueError):
            return None  # the value is damaged, so the back end must learn it again

    def set(self, name: str, value: Any) -> None:
        """Save a JSON value under this name. A value of None deletes the entry."""
        if self._unkept is not None:
            self._unkept[name] = value
        elif value is None:
            query = "DELETE FROM memory WHERE model = ? AND name = ?"
            self._store.sql.execute(query, (self._model, name))
        else:
            query = "INSERT OR REPLACE INTO memory VALUES (?, ?, ?)"
            self._store.sql.execute(query, (self._model, name, json.dumps(value)))


@lru_cache(maxsize=1024)
def _sampling_json(sampling: Sampling, layout: str, thought: str | None) -> str:
    """Return a call's sampling settings as JSON, for the database's `sampling` column.

    It also holds the prompt format's name (`layout`), and any prefilled thinking (`thought`). The
    field `answer_tokens` is stored under the key "room".
    """
    fields = {
        "room" if name == "answer_tokens" else name: v for name, v in asdict(sampling).items()
    }
    return json.dumps(
        fields | {"layout": layout} | ({} if thought is None else {"thought": thought})
    )


def _call(row: tuple[Any, ...] | None) -> Call | None:
    """Convert a row of the `calls` table to a `Call`, or return None if there is no row."""
    if row is None:
        return None
    call_id, key, text, finish, tokens_in, tokens_out, thought, thinking, cost, flags, *rest = row
    created, made, layout = rest
    flags = tuple(flags.split(",")) if flags else ()
    reply = Reply(
        text, finish, tokens_in, tokens_out, thought, thinking, cost, flags, layout=layout or ""
    )
    return Call(call_id, key, reply, created, bool(made))
