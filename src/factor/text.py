"""Formats counts, lists and flag names for the messages of every layer."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun in the singular or plural, such as "1,200 calls"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object]) -> str:
    """Join one or more items as an English list, such as "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def flag_of(name: str) -> str:
    """Return the command-line flag for an option's name: `max_cost` gives `--max-cost`."""
    return f"--{name.replace('_', '-')}"
