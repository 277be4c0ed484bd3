"""This module defines the rows that every file format is parsed into, and reads their text."""

from dataclasses import dataclass, field
from typing import Any

from factor.records import Notice, Outcome


@dataclass(slots=True)
class FileRow:
    """One raw record of an input file, with its location in the file."""

    place: str  # "line 3", or "sample 7" where a file has no lines
    values: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None  # why it could not be read
    ending: tuple[Outcome, str] | None = None  # an outcome that a log gives, with its reason


@dataclass(slots=True)
class Sheet:
    """All the raw rows of an input file of any format, with what was learned in parsing it."""

    rows: list[FileRow]
    has_names: bool = True  # False: the fields are columns, numbered from 1
    model: str | None = None  # who wrote the replies, where the file says
    encoding: str | None = None  # None for UTF-8
    is_table: bool = False  # its cells are text, as a person or a spreadsheet wrote them
    delimiter: str = ""
    notices: list[Notice] = field(default_factory=list)


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Return the record with a dotted key added for each nested field, up to three levels down."""
    flat = {}
    pending = [("", record)]
    for prefix, nested in pending:
        for key, value in nested.items():
            flat[prefix + key] = value
            if isinstance(value, dict) and prefix.count(".") < 3:
                pending.append((f"{prefix}{key}.", value))
    return flat


def as_text(value: Any, speaker: str = "assistant") -> str | None:
    """Return the text in a field's value, unwrapping nested objects, or None if there is none.

    For a list of chat messages, return the last message from `speaker` ("user" or "assistant").
    """
    for _ in range(8):
        if isinstance(value, dict):
            inner = ("stem", "body", "choices", "message", "content", "text", "value")
            value = next((value[key] for key in inner if key in value), None)
        elif isinstance(value, list):
            value = _from_list(value, speaker)
        else:
            break
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int | float):
        return None
    # JSON may hold half of a surrogate pair, which no store or terminal takes.
    return str(value).encode(errors="replace").decode()


def earlier_turns(value: Any) -> list[str]:
    """Return the texts of a chat's messages before the last user message, to use as context.

    Exchanges that the assistant has already answered are left out. System messages are kept.
    """
    turns = [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
    roles = [each.get("role", each.get("from")) for each in turns]
    last = max((at for at, role in enumerate(roles) if role in ("user", "human")), default=0)
    answered = max(
        (at for at in range(last) if roles[at] in ("assistant", "gpt", "model")), default=-1
    )
    said = (
        turns[at] for at in range(last) if at > answered or roles[at] in ("system", "developer")
    )
    return [text for each in said if (text := as_text(each))]


def as_thinking(value: Any) -> str:
    """Return a message's reasoning text, from a field or a content block, or "" if it has none."""
    for _ in range(8):
        if isinstance(value, dict):
            if isinstance(said := value.get("reasoning_content") or value.get("reasoning"), str):
                return as_text(said) or ""
            value = next(
                (value[k] for k in ("body", "choices", "message", "content") if k in value), None
            )
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            blocks = [each for each in value if each.get("type") in ("thinking", "reasoning")]
            if blocks:  # a redacted block is encrypted, and its summary is not the reasoning
                texts = (each.get(each["type"]) for each in blocks if not each.get("redacted"))
                return "\n".join(as_text(each) or "" for each in texts).strip()
            value = value[-1]
    return ""


def _from_list(items: list[Any], speaker: str) -> Any:
    """Return the part of a list that holds its text, or None if no part does.

    This is the only item, the last chat message from `speaker`, or the text blocks joined together.
    """
    if len(items) == 1 and not (isinstance(items[0], dict) and "role" in items[0]):
        return items[0]
    if not items or not all(isinstance(item, dict) for item in items):
        return None
    if "role" in items[0] or "from" in items[0]:
        names = {"user": ("user", "human"), "assistant": ("assistant", "gpt", "model")}[speaker]
        said = [item for item in items if item.get("role", item.get("from")) in names]
        # If a chat ends with a question, its assistant messages only answer few-shot examples.
        return said[-1] if said and (speaker == "user" or said[-1] is items[-1]) else None
    texts = [item["text"] for item in items if isinstance(item.get("text"), str)]
    return "\n".join(texts) if texts else None
