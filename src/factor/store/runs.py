"""This module reads and writes runs, with their problems and attempts."""

import json
import secrets
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from factor.errors import FactorError
from factor.records import Attempt, Group, Notice, Plan, Problem, Reference, Run, Score
from factor.store import calls, codec
from factor.store.database import Store
from factor.store.documents import (
    add_document_set,
    add_documents,
    delete_unused,
    load_document_set,
    load_documents,
    restore_leading_document,
    with_marks,
)
from factor.version import __version__

RELATIVE_NAMES = ("latest", "previous")
_SELECT = (
    "SELECT id, kind, status, started, plan, version, seconds, served, traffic, notices FROM runs"
)
_KEY = ("position", "model", "agent", "shot_seed", "repeat")
_PROBLEM = (
    "p.id, expression, depth, definitions, text, label, aliases, passage, group_number, "
    "group_name, documents, files, parts"
)
_RESULT = ("answer", "predicted", "outcome")
_ATTEMPTS = "FROM attempts a JOIN problems p ON p.run = a.run AND p.position = a.position"
ID_LENGTH = 8


def new_id() -> str:
    """Return a random hexadecimal id for a new run."""
    return secrets.token_hex(ID_LENGTH // 2)


def add_run(
    store: Store,
    run_id: str,
    kind: str,
    plan: Plan,
    problems: Sequence[Problem],
    fingerprint: str,
    fresh_since: int | None,
    lock: str | None = None,
) -> Run:
    """Store a new run with its plan and problems, mark it as running, and return it.

    `fingerprint` identifies the plan, so that the run can be resumed. With `--fresh`, `fresh_since`
    is the id of the last cached call to ignore. `lock` names the run's lock file.
    """
    run = Run(run_id, kind, "running", time.time(), plan, __version__)
    encoded = codec.encode_plan(plan)
    with store.transaction():
        store.sql.execute(
            "INSERT INTO runs (id, kind, status, started, version, task, plan, fingerprint, "
            "fresh_since, lock, served, traffic, notices) "
            "VALUES (?, ?, 'running', ?, ?, ?, ?, ?, ?, ?, '{}', '[]', '[]')",
            (
                *(run.id, kind, run.started, run.version, plan.task),
                *(encoded, fingerprint, fresh_since, lock),
            ),
        )
        _add_problems(store, run.id, problems, 0)
    return run


def extend_run(store: Store, run: Run, plan: Plan, problems: Sequence[Problem]) -> Run:
    """Replace a run's plan and store its new problems, and return the updated run.

    This is for a run that chooses its problems as it goes. `problems` must begin with those that
    are already stored.
    """
    with store.transaction():
        store.sql.execute(
            "UPDATE runs SET plan = ? WHERE id = ?", (codec.encode_plan(plan), run.id)
        )
        _add_problems(store, run.id, problems, sum(run.plan.counts.values()))
    return replace(run, plan=plan)


def _add_problems(store: Store, run: str, problems: Sequence[Problem], start: int) -> None:
    """Insert the run's problems from position `start` onwards."""
    rows = [
        (run, position, *_problem_row(store, problem))
        for position, problem in enumerate(problems[start:], start)
    ]
    store.sql.executemany(f"INSERT INTO problems VALUES ({', '.join('?' * 15)})", rows)


def _problem_row(store: Store, problem: Problem) -> tuple[Any, ...]:
    """Store a problem's documents, and return the column values for its row in `problems`."""
    documents, aliases, group = problem.documents, problem.reference.aliases, problem.group
    return (
        *(problem.id, problem.depth, with_marks(problem.expression, documents)),
        *("\n".join(problem.definitions), with_marks(problem.text, documents) or None),
        *(problem.label, codec.to_json(aliases) if aliases else None, problem.passage or None),
        *((group.number, group.name) if group else (None, None)),
        add_documents(store, documents),
        add_document_set(store, problem.files),
        codec.to_json(problem.reference.parts) if problem.reference.parts else None,
    )


def add_attempts(store: Store, run: str, judged: Iterable[tuple[Attempt, Score]]) -> None:
    """Store a run's judged attempts with their scores, in one transaction."""
    rows = [
        (
            *(run, each.position, each.model, each.agent, each.shot_seed, each.repeat),
            *(each.answer, each.predicted, each.outcome),
            *(codec.encode_score(score), codec.encode_attempt(each)),
        )
        for each, score in judged
    ]
    with store.transaction():
        store.sql.executemany(f"INSERT INTO attempts VALUES ({', '.join('?' * 11)})", rows)


def finish_run(store: Store, run: Run) -> None:
    """Store a run's final status, duration, server versions, request counts and notices."""
    closing = (
        codec.to_json(run.served),
        codec.encode_traffic(run.traffic),
        codec.to_json(run.notices),
    )
    store.sql.execute(
        "UPDATE runs SET status = ?, seconds = ?, served = ?, traffic = ?, notices = ? "
        "WHERE id = ?",
        (run.status, run.seconds, *closing, run.id),
    )


def delete_run(store: Store, run: str, *, replies: bool = False) -> int:
    """Delete a run with its problems and attempts, and return the number of replies deleted.

    Cached replies are deleted only if `replies` is set, and only if no other run used them.
    """
    with store.transaction():
        gone = calls.delete_calls(store, run) if replies else 0
        store.sql.execute("DELETE FROM runs WHERE id = ?", (run,))
        # Its token counts stay: they decide padded prompts, and so the keys of stored replies.
        for table in ("problems", "attempts", "run_calls"):
            store.sql.execute(f"DELETE FROM {table} WHERE run = ?", (run,))
        delete_unused(store)
    return gone


def right_and_scored(store: Store, run: str) -> dict[tuple[str, str], tuple[int, int]]:
    """Return the numbers of (correct, scored) attempts in a run, keyed by (model, agent)."""
    rows = store.sql.execute(
        "SELECT model, agent, sum(outcome = 'correct'), sum(outcome NOT IN ('error', 'unscored')) "
        "FROM attempts WHERE run = ? GROUP BY model, agent",
        (run,),
    )
    return {(model, agent): (right, scored) for model, agent, right, scored in rows}


def latest_of_each_plan(store: Store, fingerprint: str) -> Iterator[tuple[Run, str, int | None]]:
    """Yield the earlier runs that a new run might resume, newest first.

    `fingerprint` is a hash of the new run's settings. The runs are the latest with that hash, and
    the latest with each other hash if it is an unfinished `--fresh` (cache-bypassing) run. Each
    item is (run, its hash, the id of the newest cached call that its `--fresh` ignored, or None).
    """
    rows = store.sql.execute(
        "SELECT id, fingerprint, fresh_since FROM runs "
        "WHERE number IN (SELECT max(number) FROM runs GROUP BY fingerprint) "
        "AND (fingerprint = ? OR (status != 'done' AND fresh_since IS NOT NULL)) "
        "ORDER BY number DESC",
        (fingerprint,),
    ).fetchall()
    for run, stored, since in rows:
        with suppress(FactorError):  # a damaged run cannot be continued
            yield find_run(store, run), stored, since


def id_of_name(store: Store, name: str) -> str | None:
    """Return the id of the newest run with this name, or None if there is none.

    If `name` is itself a run's id, that run takes precedence.
    """
    row = store.sql.execute(
        "SELECT id FROM runs WHERE id = ?1 "
        "OR CASE WHEN json_valid(plan) THEN json_extract(plan, '$.name') END = ?1 "
        "ORDER BY id = ?1 DESC, number DESC LIMIT 1",
        (name.encode(errors="replace").decode(),),
    ).fetchone()
    return None if row is None else str(row[0])


def find_run(store: Store, name: str) -> Run:
    """Return the run that `name` refers to, or raise `FactorError` if none or several match.

    `name` is an id, a run's name, a unique prefix of an id, `latest` or `previous`.
    """
    if name in RELATIVE_NAMES:
        query = f"{_SELECT} ORDER BY number DESC LIMIT 1 OFFSET ?"
        rows = store.sql.execute(query, (RELATIVE_NAMES.index(name),)).fetchall()
    else:
        query = f"{_SELECT} WHERE substr(id, 1, length(?1)) = ?1 AND ?1 != '' LIMIT 5"
        wanted = id_of_name(store, name) or name.encode(errors="replace").decode()
        rows = store.sql.execute(query, (wanted,)).fetchall()
    if not rows:
        raise FactorError(f"{store.path} holds no run {name!r}. `factor list` shows its runs.")
    if len(rows) > 1:
        ids = ", ".join(row[0] for row in rows)
        raise FactorError(f"{name!r} matches the ids of several runs ({ids}). Give more of it.")
    return _run(store, rows[0])


def list_runs(store: Store) -> list[Run]:
    """Return all runs, newest first. An unreadable one has status "damaged" and an empty plan."""
    listed = []
    for row in store.sql.execute(f"{_SELECT} ORDER BY number DESC"):
        try:
            listed.append(_run(store, row))
        except FactorError:
            started = row[3] if isinstance(row[3], float) else 0.0
            listed.append(
                Run(str(row[0]), "run", "damaged", started, Plan("?", {}, (), (), {}), "")
            )
    return listed


def require_sound(store: Store, run: Run) -> None:
    """Decode all of a run's scores and attempts, and raise `FactorError` if any is damaged.

    This finds the damage now, rather than in the middle of some command.
    """
    load_scores(store, run.id)
    deque(load_attempts(store, run), maxlen=0)


def load_problems(store: Store, run: str) -> list[Problem]:
    """Return all of a run's problems, in order of position."""
    query = f"SELECT {_PROBLEM} FROM problems p WHERE run = ? ORDER BY position"
    with store.reading(f"a problem of run {run}"):
        return [_problem(store, *row) for row in store.sql.execute(query, (run,))]


def count_problems(store: Store, run: str) -> int:
    return int(
        store.sql.execute("SELECT count(*) FROM problems WHERE run = ?", (run,)).fetchone()[0]
    )


def load_scores(store: Store, run: str) -> list[Score]:
    """Return the score of every attempt in a run, without loading the attempts' text."""
    columns = (*_KEY, "problem", "depth", "outcome", "predicted")
    query = (
        f"SELECT score, a.{', '.join(_KEY)}, p.id, coalesce(group_number, depth), outcome, "
        f"predicted {_ATTEMPTS} WHERE a.run = ?"
    )
    with store.reading(f"a score of run {run}"):
        return [
            codec.decode_score(dict(zip(columns, values, strict=True)), text)
            for text, *values in store.sql.execute(query, (run,))
        ]


def load_attempts(store: Store, run: Run, position: int | None = None) -> Iterator[Attempt]:
    """Yield a run's attempts, or only those at the problem with this `position`.

    They come in problem order, and within a problem in the order of the plan's models and agents.
    """
    columns = _KEY + _RESULT
    only = "" if position is None else f"AND a.position = {position:d}"
    query = (
        f"SELECT a.{', '.join(columns)}, detail, {_PROBLEM} "
        f"{_ATTEMPTS} WHERE a.run = ? {only} ORDER BY a.position"
    )
    models = {label: index for index, label in enumerate(run.plan.tested)}
    agents = {agent.name: index for index, agent in enumerate(run.plan.agents)}
    for _, group in groupby(store.sql.execute(query, (run.id,)), key=itemgetter(0)):
        with store.reading(f"an attempt of run {run.id}"):
            rows = sorted(group, key=lambda row: (models[row[1]], agents[row[2]], *row[3:5]))
            problem = _problem(store, *rows[0][9:])
            attempts = [
                codec.decode_attempt(problem, dict(zip(columns, row[:8], strict=True)), row[8])
                for row in rows
            ]
        yield from attempts


def attempt_if_changed(store: Store, run: str, attempt: Attempt) -> Attempt | None:
    """Return the stored version of this attempt if it differs from the one given, or else None.

    The result is also None if the run has no stored version of it.
    """
    key = {name: getattr(attempt, name) for name in _KEY}
    row = store.sql.execute(
        "SELECT answer, predicted, outcome, detail FROM attempts WHERE run = ? AND position = ? "
        "AND model = ? AND agent = ? AND shot_seed = ? AND repeat = ?",
        (run, *key.values()),
    ).fetchone()
    if row in (
        None,
        (attempt.answer, attempt.predicted, attempt.outcome, codec.encode_attempt(attempt)),
    ):
        return None
    with store.reading(f"an attempt of run {run}"):
        columns = key | dict(zip(_RESULT, row, strict=False))
        return codec.decode_attempt(attempt.problem, columns, row[3])


def _problem(store: Store, *row: Any) -> Problem:
    """Build a `Problem` from a row of the `problems` table, loading any documents it refers to."""
    problem_id, expression, depth, lines, text, label, aliases, passage, *rest = row
    number, name, ids, files, parts = rest
    documents = load_documents(store, ids) if ids else ()
    return Problem(
        problem_id,
        restore_leading_document(expression, documents),
        depth,
        tuple(lines.splitlines()),
        restore_leading_document(text or "", documents),
        Reference(label, _texts(aliases), _texts(parts)),
        passage or "",
        None if number is None else Group(int(number), str(name)),
        None if files is None else load_document_set(store, files),
    )


def _texts(stored: str | None) -> tuple[str, ...]:
    """Parse a stored JSON list into a tuple of strings, which is empty if nothing was stored."""
    return tuple(map(str, json.loads(stored))) if stored else ()


def _run(store: Store, row: tuple[Any, ...]) -> Run:
    """Build a `Run` from a row of the `runs` table, or raise `FactorError` if it is damaged."""
    run_id, kind, status, started, plan, version, seconds, served, traffic, notices = row
    with store.reading(f"run {run_id}"):
        return Run(
            *(run_id, kind, status, float(started), codec.decode_plan(plan), version, seconds),
            served={label: dict(each) for label, each in json.loads(served).items()},
            traffic=codec.decode_traffic(traffic),
            notices=tuple(map(Notice, json.loads(notices))),
        )
