"""Exports attempts and their calls as JSON Lines, CSV, or training data with labelled steps."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from factor.checking.thinking import thinking_of_calls
from factor.judging.own_calls import is_divided
from factor.models.layout import as_text
from factor.records import (
    INCOMPLETE,
    PARSER,
    REUSED,
    SOUND,
    Attempt,
    Measure,
    Problem,
    Run,
    sweep_text,
)
from factor.report.calls import status_of
from factor.report.exchanges import Exchanges
from factor.report.table_files import spreadsheet_safe
from factor.results.scores import measures


def record(run: Run, attempt: Attempt) -> dict[str, Any]:
    """Return the attempt as one exported record. docs/reference/export.md defines each key."""
    problem, working, usage = attempt.problem, attempt.working, attempt.usage
    asked = [node for node in attempt.nodes if node.source not in (PARSER, REUSED)]
    is_one_reply = len(asked) == 1 and attempt.method != "tree"
    thinking, agent = attempt.thinking, run.plan.agent_named(attempt.agent)
    metrics = {key: _as_share(value) for key, value in measures(attempt).items()}
    return {
        "run": run.id,
        "task": run.plan.task,
        "problem": attempt.position + 1,
        "id": problem.id,
        "depth": problem.depth,
        "definitions": list(problem.definitions),
        "expression": problem.expression,
        "model": attempt.model,
        "agent": agent.plain_name,
        "shot_seed": attempt.shot_seed,
        "repeat": attempt.repeat,
        "answer": attempt.answer,
        "predicted": attempt.predicted,
        "outcome": attempt.outcome,
        "reason": attempt.reason,
        "reply": asked[0].reply if is_one_reply else _last_draft(attempt),
        "steps": [asdict(step) for step in working.steps] if working else [],
        "first_error": working.first_error if working else None,
        "equalities": working.equalities if working else None,
        "equalities_read": working.equalities_read if working else None,
        "blame": attempt.blame,
        "calls": usage.calls,
        "tokens_in": usage.tokens_in,
        "tokens_out": usage.tokens_out,
        "cost": usage.cost,
        "flags": _flags(run, attempt),
        "origin": attempt.origin,
        "status": status_of(attempt) if not attempt.problem.expression else None,
        "thinking": thinking_of_calls(asked) or None,
        "thinking_steps": [asdict(step) for step in thinking.steps] if thinking else [],
        "thinking_first_error": thinking.first_error if thinking else None,
        "tokens_thinking": usage.tokens_thinking,
        **metrics,
        "k": agent.known_k,
        "sweep": agent.swept,
        "logprobs": attempt.logprobs,
        "seed": None if agent.is_imported else run.plan.seed_at(attempt.position),
        **({"text": problem.text} if problem.text else {}),
        **({} if run.plan.has_depths else _of_a_question(problem)),
        **({"group": problem.group.name} if problem.group else {}),
    }


def _of_a_question(problem: Problem) -> dict[str, Any]:
    """Return the extra keys that are exported for a free-form question."""
    return {
        "answer_aliases": list(problem.reference.aliases),
        "answer_parts": list(problem.reference.parts),
        "passage_id": problem.passage or None,
    }


def _last_draft(attempt: Attempt) -> str | None:
    """Return the reply that gave the answer, or None if the problem was answered in parts."""
    at = attempt.answered_by
    return None if at is None or is_divided(attempt) else attempt.nodes[at].reply


def _as_share(value: Measure) -> bool | float | None:
    """Return a metric's value, with a (count, total) pair turned into a fraction."""
    if isinstance(value, tuple):
        return value[0] / value[1] if value[1] else None
    return value


def jsonl_lines(run: Run, attempts: Iterable[Attempt]) -> Iterator[str]:
    """Yield each attempt as one line of JSON."""
    return (json.dumps(record(run, each)) + "\n" for each in attempts)


def flat_record(run: Run, attempt: Attempt) -> dict[str, Any]:
    """Return the attempt's exported record with lists and mappings as text, for CSV."""
    cells = record(run, attempt)
    thinking_steps = cells.pop("thinking_steps")
    for key in cells.keys() & {"answer_aliases", "answer_parts"}:
        cells[key] = json.dumps(cells[key], ensure_ascii=False)
    return cells | {
        "sweep": sweep_text(cells["sweep"]),
        "logprobs": cells["logprobs"] and json.dumps(cells["logprobs"], ensure_ascii=False),
        "definitions": "\n".join(cells["definitions"]),
        "steps": "\n".join(" ".join(step["text"].splitlines()) for step in cells["steps"]),
        "verdicts": " ".join(step["verdict"] for step in cells["steps"]),
        "flags": ", ".join(cells["flags"]),
        "thinking_verdicts": " ".join(step["verdict"] for step in thinking_steps),
    }


def csv_lines(run: Run, attempts: Iterable[Attempt], delimiter: str = ",") -> Iterator[str]:
    """Yield the lines of a CSV file that has a header, and one row for each attempt."""
    return delimited_lines((flat_record(run, each) for each in attempts), delimiter)


def delimited_lines(records: Iterable[dict[str, Any]], delimiter: str) -> Iterator[str]:
    """Yield one CSV row for each record. The first string also holds the header row."""
    for index, cells in enumerate(records):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n")
        if index == 0:
            writer.writerow(cells)
        writer.writerow(
            spreadsheet_safe(value, numbers=name in ("answer", "predicted"))
            for name, value in cells.items()
        )
        yield text.getvalue()


def call_records(
    run: Run, attempts: Iterable[Attempt], exchanges: Exchanges, *, is_flat: bool = False
) -> Iterator[dict[str, Any]]:
    """Yield a record for each use of a call by an attempt. See docs/reference/export.md.

    With `is_flat`, every value fits in one cell of a table.
    """
    for attempt in attempts:
        agent = run.plan.agent_named(attempt.agent)
        for node, exchange in exchanges.of_attempt(attempt):
            reply, messages = exchange.reply, exchange.messages
            yield {
                "run": run.id,
                "task": run.plan.task,
                "problem": attempt.position + 1,
                "id": attempt.problem.id,
                "depth": attempt.problem.depth,
                "model": attempt.model,
                "agent": agent.plain_name,
                "k": agent.known_k,
                "sweep": sweep_text(agent.swept) if is_flat else agent.swept,
                "seed": run.plan.seed_at(attempt.position),
                "shot_seed": attempt.shot_seed,
                "repeat": attempt.repeat,
                "outcome": attempt.outcome,
                "node": node.id,
                "parent": node.parent,
                "role": node.role,
                "answered_by": node.source,
                "verdict": node.verdict if reply.text == node.reply else None,
                "key": exchange.key,
                "prompt": as_text(messages),
                **({} if is_flat else {"messages": messages if messages[0]["role"] else None}),
                "thinking": reply.thinking or None,
                "reply": reply.text,
                "finish": reply.finish,
                "tokens_in": reply.tokens_in,
                "tokens_out": reply.tokens_out,
                "tokens_thinking": reply.tokens_thinking,
                "cost": reply.cost,
                "caveat": exchange.caveat or None,
            }


def steps_lines(run: Run, attempts: Iterable[Attempt]) -> Iterator[str]:
    """Yield a JSON line of labelled steps for each attempt, to train a model that judges steps."""
    for attempt in attempts:
        if attempt.working is None or not (steps := attempt.working.steps):
            continue
        problem = attempt.problem
        example = {
            "prompt": problem.statement,
            "completions": [step.text for step in steps],
            "labels": [_label(step.verdict) for step in steps],
            "leaps": [step.leap for step in steps],
            "verdicts": [step.verdict for step in steps],
            "id": problem.id,
            "model": attempt.model,
            "agent": attempt.agent,
            "outcome": attempt.outcome,
            "flags": _flags(run, attempt),
        }
        yield json.dumps(example) + "\n"


def _label(verdict: str) -> bool | None:
    """Return whether a step with this verdict is sound, or None if it was not judged."""
    return None if verdict in ("unread", "retracted") else verdict in SOUND


def _flags(run: Run, attempt: Attempt) -> list[str]:
    """Return the attempt's flags in order, with "incomplete" added if the run did not finish."""
    return sorted(attempt.flags if run.status == "done" else {*attempt.flags, INCOMPLETE})


WRITERS: dict[str, Callable[[Run, Iterable[Attempt]], Iterator[str]]] = {
    "jsonl": jsonl_lines,
    "csv": csv_lines,
    "tsv": partial(csv_lines, delimiter="\t"),
    "steps": steps_lines,
}
