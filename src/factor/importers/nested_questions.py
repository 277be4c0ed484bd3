"""This module makes a row of each question listed under a passage, as in TAT-QA, DROP or SQuAD."""

from collections.abc import Iterator
from typing import Any

from factor.importers.fields import plain
from factor.importers.rows import FileRow

_OWN_QUESTION = ("question", "questiontext", "questionstem", "problem", "input", "prompt", "query")
_DEEPEST = 3  # lists within lists: SQuAD has questions under paragraphs under articles


def unnested(rows: list[FileRow], problem_field: str | None) -> list[FileRow]:
    """Flatten rows that hold nested lists of questions, so that each question is its own row.

    Each new row also gets the fields of the records around it, such as a shared passage. Other
    rows, and those that have the field `problem_field`, are kept unchanged.
    """
    flat = []
    for row in rows:
        found = [] if problem_field in row.values else list(_questions_under(row.values, _DEEPEST))
        places = (f"{row.place}, question {number}" for number in range(1, len(found) + 1))
        flat += list(map(FileRow, places, found)) or [row]
    return flat


def asks(record: Any) -> bool:
    """Return whether a record is a dict with a non-empty field such as `question` or `prompt`."""
    return isinstance(record, dict) and any(
        plain(key) in _OWN_QUESTION and value for key, value in record.items()
    )


def _questions_under(record: dict[str, Any], depth: int) -> Iterator[dict[str, Any]]:
    """Yield each question in the record's nested lists, merged with the record's other fields.

    The search goes at most `depth` lists deep. A record with its own question yields nothing.
    """
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    if not lists or not depth or asks(record):
        return
    found = {key: each for key, items in lists.items() if (each := _questions_in(items, depth))}
    shared = {key: value for key, value in record.items() if key not in found}
    for questions in found.values():
        yield from (shared | question for question in questions)
    texts = lists.get("questions", [])
    if texts and all(isinstance(each, str) for each in texts):  # as in RACE, with lists beside it
        beside = [key for key in ("options", "choices", "answers") if key in lists]
        if all(len(lists[key]) == len(texts) for key in beside):
            del shared["questions"]
            for at, text in enumerate(texts):
                yield shared | {"question": text} | {key: lists[key][at] for key in beside}


def _questions_in(items: list[Any], depth: int) -> list[dict[str, Any]]:
    """Return the question records among a list's items, or nested within them up to `depth`."""
    records = (each for each in items if isinstance(each, dict))
    return [
        question
        for record in records
        for question in ([record] if asks(record) else _questions_under(record, depth - 1))
    ]
