"""Keeps a reply that only recites the operators' tables from earning a reward."""

from collections.abc import Iterator, Sequence

from factor.records import SOUND, Step
from factor.tasks.task import Task


def without_recital(task: Task, text: str, steps: Sequence[Step]) -> Iterator[str]:
    """Where values are few, facts such as `1*0 = 0` fit almost any problem, read or not.

    So if one does more or less than it shows, there are two readings of what is left: the reply up
    to that fact, and the reply with no such facts at all.
    """
    facts = [e for e in steps if e.span and e.verdict in SOUND and task.try_parse(e.text) is None]
    loose = next((each for each in facts if each.operations != _shown(task, each)), None)
    if loose is not None and loose.span:
        yield text[: loose.span[0]]
        letters = list(text)
        for start, end in filter(None, (each.span for each in facts)):
            letters[start:end] = " " * (end - start)
        yield "".join(letters)


def _shown(task: Task, fact: Step) -> int:
    left = task.try_parse(fact.text.partition("=")[0])
    return 1 if left is None else max(1, left.size)
