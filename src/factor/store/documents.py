"""A long text is stored once, by its hash. Wherever else it stands, a row holds a mark instead."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

from factor.records import digest
from factor.store.database import Store

_MOST_CHARS = 500_000_000  # of one text, with its documents put back
IN_USE = (
    "SELECT value FROM problems, json_each(documents) WHERE {problems} "
    "UNION SELECT value FROM calls, json_each(documents) WHERE {calls}"
)


@lru_cache(maxsize=64)
def _id(document: str) -> str:
    return digest(document)


def _mark(document: str) -> str:
    return f"[[document {_id(document)}]]"


def add_documents(store: Store, documents: Sequence[str]) -> str | None:
    """Returns their ids, as the column `documents` of the row that uses them."""
    for document in documents:
        if not store.sql.execute(
            "SELECT 1 FROM documents WHERE id = ?", (_id(document),)
        ).fetchone():
            store.sql.execute("INSERT INTO documents VALUES (?, ?)", (_id(document), document))
    return json.dumps(list(map(_id, documents))) if documents else None


def load_documents(store: Store, ids: str | None) -> list[str]:
    keys = json.loads(ids or "[]")
    for key in keys:
        if key not in store.documents:
            query = "SELECT text FROM documents WHERE id = ?"
            store.documents[key] = store.sql.execute(query, (key,)).fetchone()[0]
    return [store.documents[key] for key in keys]


def whole_or_document(text: str, documents: Iterable[str]) -> str:
    """For a text that is either a mark, or holds none. No copy of the document is made."""
    return next((document for document in documents if _mark(document) == text), text)


def delete_unused(store: Store) -> None:
    in_use = IN_USE.format(problems="true", calls="true")
    store.sql.execute(f"DELETE FROM documents WHERE id NOT IN ({in_use})")


def with_marks(text: str, documents: Iterable[str]) -> str:
    for document in documents:
        text = text.replace(document, _mark(document))
    return text


def without_marks(text: str, documents: Iterable[str]) -> str:
    for document in documents:
        if text.count(_mark(document)) * len(document) > _MOST_CHARS:
            raise ValueError("too many marks")  # as only a forged bundle has
        text = text.replace(_mark(document), document)
    return text
