"""The kinds of problem. All that differs between them is a method of `Kind`."""

from typing import Any

from factor.checking.kinds.base import CheckedReply, Kind, Posed, Shot
from factor.checking.kinds.formulas import Formulas
from factor.checking.kinds.graphs import Graphs
from factor.checking.kinds.questions import Questions
from factor.tasks.task import Task

__all__ = ["CheckedReply", "Kind", "Posed", "Shot", "kind_of"]

_KINDS: dict[str, type[Kind[Any, Any]]] = {
    "formula": Formulas,
    "graph": Graphs,
    "question": Questions,
}


def kind_of(task: Task, definitions: tuple[str, ...] = ()) -> Kind[Task, Any]:
    """For this task's problems; with `definitions`, for one that has those."""
    return _KINDS[task.kind](task.scoped(definitions) if definitions else task)
