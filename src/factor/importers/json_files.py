"""This module parses JSON and JSON Lines files into rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from factor.errors import FactorError
from factor.importers.nested_questions import asks
from factor.importers.rows import FileRow, Sheet
from factor.importers.shapes import called

_LISTS = ("examples", "outputs", "samples", "data", "records", "rows", "items", "problems")
_UNDER_A_PASSAGE = ("questions", "qas", "qa_pairs")
_LOOKS_LIKE_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[\[{"\]]))')
_BETWEEN = re.compile(r"[\s,]*")
_decoder = json.JSONDecoder(strict=False)


def looks_like_json(text: str) -> bool:
    """Return whether text begins like a JSON object, or an array of strings, objects or arrays.

    An opening bracket is not enough, because a ListOps problem begins with one too.
    """
    return _LOOKS_LIKE_JSON.match(text) is not None


def read_json(source: str, text: str) -> tuple[Sheet, dict[str, Any]]:
    """Parse JSON or JSON Lines, and return (the rows, the top-level object).

    The object is empty unless the file is a single JSON object. `source` is the file's name, for
    error messages.
    """
    start = len(text) - len(text.lstrip())
    try:
        document, end = _decoder.raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        lines = list(_lines(text))
        if sum(row.fault is None for row in lines) * 2 >= len(lines):
            return Sheet(lines), {}
        line = getattr(error, "lineno", 1)
        raise FactorError(f"{source}, line {line}: {_not_json(error)}.") from None
    if text[end:].strip():
        is_spread = "\n" in text[start:end]  # objects one after another, as jq prints them
        return Sheet(list(_items(text, start) if is_spread else _lines(text))), {}
    if isinstance(document, list):
        return Sheet(list(_items(text, start + 1, len(document)))), {}
    if not isinstance(document, dict):
        return Sheet([_row("line 1", document)]), {}
    return Sheet(_rows_of_object(text, document)), document


def _rows_of_object(text: str, document: dict[str, Any]) -> list[FileRow]:
    """Return the rows of a file that is one JSON object. `text` is used to find line numbers.

    The object may hold a list of records, map ids to records, hold columns, or be one record.
    """
    is_asked = any(document.get(key) for key in ("question", "Question", "problem", "input"))
    lists = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value
        if key.lower() in _LISTS
        or (isinstance(value[0], dict) and _is_record(value[0]) and not is_asked)
    ]
    if lists:
        key = max(lists, key=lambda key: (key.lower() in _LISTS, len(document[key])))
        items = document[key]
        if asks(items[0]) and (
            key.lower() in _UNDER_A_PASSAGE or called(list(document), "context")
        ):
            return [FileRow("line 1", document)]  # its other fields may be what the list asks about
        for opening in re.finditer(rf"{re.escape(json.dumps(key))}\s*:\s*\[", text):
            rows = list(_items(text, opening.end(), len(items)))
            if len(rows) == len(items) and rows[0].values == _row("", items[0]).values:
                return rows
        return [_row(f"item {number}", item) for number, item in enumerate(items, 1)]
    values = list(document.values())
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in values[0]):  # columns, as pandas writes them
            return [
                FileRow(f"row {row}", {name: column.get(row) for name, column in document.items()})
                for row in values[0]
            ]
        return [FileRow(f"item {key!r}", value) for key, value in document.items()]
    if values and all(isinstance(each, list) and len(each) == len(values[0]) for each in values):
        return [
            FileRow(f"item {number}", dict(zip(document, cells, strict=True)))
            for number, cells in enumerate(zip(*values, strict=True), 1)
        ]
    return [FileRow("line 1", document)]


def _is_record(item: dict[str, Any]) -> bool:
    """Return whether a JSON object is a row of data, and not a chat message or a graded step.

    It is a row if it has none of the keys "role", "verdict" and "message".
    """
    return not {"role", "verdict", "message"} & item.keys()


def _lines(text: str) -> Iterator[FileRow]:
    """Yield a row for each line of JSON Lines text. An invalid line gives a row with a `fault`."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith(("#", "//")):
            try:
                yield _row(f"line {number}", _decoder.decode(line.strip().rstrip(",")))
            except (ValueError, RecursionError) as error:
                yield FileRow(f"line {number}", fault=_not_json(error))


def _items(text: str, position: int, count: int | None = None) -> Iterator[FileRow]:
    """Yield a row, with its line number, for each consecutive JSON value from offset `position`.

    Stop after `count` values, if that is given, or after the first invalid value.
    """
    line, counted, number = 1, 0, 0
    while number != count:
        gap = _BETWEEN.match(text, position)
        position = gap.end() if gap else position
        if position == len(text):
            return
        line += text.count("\n", counted, position)
        counted, number = position, number + 1
        place = f"line {line}" if count is None else f"line {line}, item {number}"
        try:
            item, position = _decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            yield FileRow(place, fault=f"{_not_json(error)}, and nothing after it could be read")
            return
        yield _row(place, item)


def _row(place: str, item: Any) -> FileRow:
    """Turn a JSON value into a row. A list gives numbered columns, and a scalar is the problem."""
    if isinstance(item, list):
        return FileRow(place, {str(number): cell for number, cell in enumerate(item, 1)})
    return FileRow(place, item if isinstance(item, dict) else {"problem": item})


def _not_json(error: Exception) -> str:
    """Return a message for the user that explains why JSON parsing failed."""
    if isinstance(error, json.JSONDecodeError):
        return f"this is not JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return "this JSON nests too deep or holds too long a number"
