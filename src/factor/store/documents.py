"""This module stores each long text once, by its hash. Rows that quote it hold a placeholder."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

from factor.records import digest
from factor.records.sources import Document, DocumentSet
from factor.store.database import Store

_MOST_CHARS = 500_000_000  # of one text, with its documents put back
IN_USE = (
    "SELECT value FROM problems, json_each(documents) WHERE {problems} "
    "UNION SELECT value FROM calls, json_each(documents) WHERE {calls}"
)
# A set of documents is itself stored as a document, which lists their names and ids.
SEARCHED = (
    "SELECT files FROM problems WHERE {problems} AND files IS NOT NULL UNION "
    "SELECT json_extract(entry.value, '$[1]') "
    "FROM documents listing, json_each(listing.text) entry "
    "WHERE listing.id IN (SELECT files FROM problems WHERE {problems})"
)


@lru_cache(maxsize=64)
def _id(document: str) -> str:
    """Return the hash under which a document is stored."""
    return digest(document)


def _mark(document: str) -> str:
    """Return the short placeholder that stands for a document in stored rows."""
    return f"[[document {_id(document)}]]"


def add_documents(store: Store, documents: Sequence[str]) -> str | None:
    """Store each document that is new, and return all their ids as a JSON list, or None if empty.

    The result goes in the `documents` column of the row that uses them.
    """
    for document in documents:
        if not _is_stored(store, _id(document)):
            store.sql.execute("INSERT INTO documents VALUES (?, ?)", (_id(document), document))
    return json.dumps(list(map(_id, documents))) if documents else None


def load_documents(store: Store, ids: str | None) -> list[str]:
    """Return the texts of the documents whose ids are in the JSON list `ids`, and cache them."""
    keys = json.loads(ids or "[]")
    for key in keys:
        if key not in store.documents:
            query = "SELECT text FROM documents WHERE id = ?"
            store.documents[key] = store.sql.execute(query, (key,)).fetchone()[0]
    return [store.documents[key] for key in keys]


def add_document_set(store: Store, files: DocumentSet | None) -> str | None:
    """Store a set of documents if it is new, and return its id, or None if there is no set."""
    if files is not None and not _is_stored(store, files.id):
        listing = [(name, digest(text)) for name, text in files.documents]
        rows = [(key, text) for (_, key), (_, text) in zip(listing, files.documents, strict=True)]
        rows.append((files.id, json.dumps(listing)))
        store.sql.executemany("INSERT OR IGNORE INTO documents VALUES (?, ?)", rows)
    return None if files is None else files.id


def load_document_set(store: Store, key: str) -> DocumentSet:
    """Load the set of documents whose id is `key` from the database.

    The set is empty if it is not stored, as when a run was exported without its documents.
    """
    if not _is_stored(store, key):
        return DocumentSet(key)
    listing = json.loads(load_documents(store, json.dumps([key]))[0])
    texts = load_documents(store, json.dumps([each for _, each in listing]))
    named = zip((str(name) for name, _ in listing), texts, strict=True)
    return DocumentSet(key, tuple(Document(*each) for each in named))


def _is_stored(store: Store, key: str) -> bool:
    """Return whether the store holds a document with this id."""
    return store.sql.execute("SELECT 1 FROM documents WHERE id = ?", (key,)).fetchone() is not None


def restore_leading_document(text: str, documents: Iterable[str]) -> str:
    """Restore a stored text that may begin with a short placeholder for one of these documents.

    The placeholder is replaced by the document, and a text without one is returned unchanged. The
    text must have no other placeholder. If it is only a placeholder, the document is returned
    without being copied.
    """
    for document in documents:
        if text.startswith(mark := _mark(document)):
            return document + text[len(mark) :]
    return text


def delete_unused(store: Store) -> None:
    """Delete the documents to which no problem or call refers."""
    in_use = f"{IN_USE} UNION {SEARCHED}".format(problems="true", calls="true")
    store.sql.execute(f"DELETE FROM documents WHERE id NOT IN ({in_use})")


def with_marks(text: str, documents: Iterable[str]) -> str:
    """Return the text with each occurrence of these documents replaced by a short placeholder."""
    for document in documents:
        text = text.replace(document, _mark(document))
    return text


def without_marks(text: str, documents: Iterable[str]) -> str:
    """Return the text with each placeholder replaced by its document.

    Raise `ValueError` if the result would be unreasonably large.
    """
    for document in documents:
        if text.count(_mark(document)) * len(document) > _MOST_CHARS:
            raise ValueError("too many marks")  # only a forged bundle has so many
        text = text.replace(_mark(document), document)
    return text
