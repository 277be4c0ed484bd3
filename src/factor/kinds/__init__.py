"""This package implements each kind of problem, and the registry that maps a task to its kind."""

from pkgutil import resolve_name

from factor.errors import unknown
from factor.kinds.kind import Kind
from factor.tasks.task import Task

__all__ = ["Kind", "kind_of", "register_kind"]

# The built-in kinds are imported on first use, since their patterns for English take a tenth of a
# second to compile.
_KINDS: dict[str, type[Kind] | str] = {
    "formula": "factor.kinds.formulas:Formulas",
    "graph": "factor.kinds.graphs:Graphs",
    "question": "factor.kinds.questions:Questions",
}


def register_kind(name: str, kind: type[Kind]) -> None:
    """Register the class that handles every task whose `kind` attribute is `name`."""
    _KINDS[name] = kind


def kind_of(task: Task, definitions: tuple[str, ...] = ()) -> Kind:
    """Return the `Kind` that loads, solves and checks this task's problems.

    `definitions` are the function definitions of one problem, if it has any.
    """
    if (kind := _KINDS.get(task.kind)) is None:
        raise unknown("kind of problem", task.kind, _KINDS)
    if isinstance(kind, str):
        kind = _KINDS[task.kind] = resolve_name(kind)
    return kind(task.scoped(definitions) if definitions else task)
