"""The kinds of problem. All that differs between them is a method of `Kind`."""

from functools import cache
from typing import Any

from factor.checking.kinds.base import CheckedReply, Kind, Posed, Shot
from factor.checking.kinds.formulas import Formulas
from factor.tasks.task import Task

__all__ = ["CheckedReply", "Kind", "Posed", "Shot", "kind_of"]


def kind_of(task: Task, definitions: tuple[str, ...] = ()) -> Kind[Task, Any]:
    """For this task's problems; with `definitions`, for one that has those."""
    return _kind_named(task.kind)(task.scoped(definitions) if definitions else task)


@cache
def _kind_named(name: str) -> type[Kind[Any, Any]]:
    if name == "formula":
        return Formulas
    # Their patterns for English take a tenth of a second to compile.
    from factor.checking.kinds.graphs import Graphs
    from factor.checking.kinds.questions import Questions

    return Graphs if name == "graph" else Questions
