"""This module defines the store's tables, as a series of migrations.

Every change must be a new migration, since users' stores have already applied those below.
"""

import json
from contextlib import suppress
from sqlite3 import Connection

from sqlite_utils import Database, Migrations

migrations = Migrations("factor")


@migrations()
def first_tables(db: Database) -> None:
    """Create the tables of store format 1, for cached calls, runs, problems and attempts."""
    db.table("preambles").create(
        {"id": str, "instruction": str, "examples": str, "separator": str}, pk="id"
    )
    db.table("calls").create(
        {
            "id": int,
            "key": str,
            "model": str,
            "role": str,
            "preamble": str,
            "question": str,
            "prefill": str,
            "sampling": str,
            "text": str,
            "finish": str,
            "tokens_in": int,
            "tokens_out": int,
            "tokens_thinking": int,
            "thinking": str,
            "cost": float,
            "flags": str,
            "made": int,
            "created": float,
            "raw": str,
        },
        pk="id",
        foreign_keys=[("preamble", "preambles", "id")],
    )
    db.table("calls").create_index(["key"])
    db.table("runs").create(
        {
            "number": int,
            "id": str,
            "kind": str,
            "status": str,
            "started": float,
            "seconds": float,
            "version": str,
            "task": str,
            "plan": str,
            "fingerprint": str,
            "fresh_since": int,
            "served": str,
            "traffic": str,
            "notices": str,
        },
        pk="number",
    )
    db.table("runs").create_index(["id"], unique=True)
    db.table("problems").create(
        {
            "run": str,
            "position": int,
            "id": str,
            "depth": int,
            "expression": str,
            "definitions": str,
        },
        pk=("run", "position"),
    )
    db.table("attempts").create(
        {
            "run": str,
            "position": int,
            "model": str,
            "agent": str,
            "shot_seed": int,
            "repeat": int,
            "answer": str,
            "predicted": str,
            "outcome": str,
            "score": str,
            "detail": str,
        },
        pk=("run", "position", "model", "agent", "shot_seed", "repeat"),
    )
    db.table("run_calls").create({"run": str, "call": int}, pk=("run", "call"))
    db.table("token_counts").create(
        {"key": str, "run": str, "tokens": int, "exact": int}, pk=("key", "run")
    )
    db.table("memory").create({"model": str, "name": str, "value": str}, pk=("model", "name"))


@migrations()
def problems_in_english(db: Database) -> None:
    """Migrate the database to version 2, adding the columns `text` and `label` to `problems`.

    They hold a problem's English wording, and its expected answer.
    """
    db.table("problems").add_column("text", str)
    db.table("problems").add_column("label", str)


@migrations()
def references_groups_and_documents(db: Database) -> None:
    """Migrate the database schema to version 3.

    It adds a table of documents, and columns for accepted answer aliases, passages, question groups
    and the documents that a problem or call refers to.
    """
    columns = {"aliases": str, "passage": str, "group_number": int, "group_name": str}
    for name, kind in columns.items():
        db.table("problems").add_column(name, kind)
    db.table("problems").add_column("documents", str)
    db.table("calls").add_column("documents", str)
    db.table("documents").create({"id": str, "text": str}, pk="id")
    move_groups_out_of_depths(db.conn)


@migrations()
def searched_documents_and_locks(db: Database) -> None:
    """Migrate the database schema to version 4, which adds three columns.

    They hold the documents that a problem may search, the items of an answer that is a list, and
    the name of each run's lock file.
    """
    db.table("problems").add_column("files", str)
    db.table("problems").add_column("parts", str)
    db.table("runs").add_column("lock", str)


def move_groups_out_of_depths(sql: Connection) -> None:
    """Fix old rows of the `problems` table that keep a question's group number in `depth`.

    The number moves to `group_number`, the group's name is filled in, and `depth` becomes 0.
    Version 2 of the database and of exported run files stored groups that way. Later versions must
    not be given this fix, since it would take a problem's real depth for a group number.
    """
    for run, plan in sql.execute("SELECT id, plan FROM runs WHERE json_valid(plan)").fetchall():
        with suppress(AttributeError, ValueError):  # a damaged run is refused when it is read
            for number, name in json.loads(plan).get("groups", {}).items():
                sql.execute(
                    "UPDATE problems SET group_number = depth, group_name = ?, depth = 0 "
                    "WHERE run = ? AND depth = ?",
                    (name.encode(errors="replace").decode(), run, int(number)),
                )
