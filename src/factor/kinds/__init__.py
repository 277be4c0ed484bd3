"""The kinds of problem, and the register in which a task finds its own."""

from pkgutil import resolve_name

from factor.errors import unknown
from factor.kinds.kind import Kind
from factor.tasks.task import Task

__all__ = ["Kind", "kind_of", "register_kind"]

# Ours are imported at their first use: patterns for English take a tenth of a second to compile.
_KINDS: dict[str, type[Kind] | str] = {
    "formula": "factor.kinds.formulas:Formulas",
    "graph": "factor.kinds.graphs:Graphs",
    "question": "factor.kinds.questions:Questions",
}


def register_kind(name: str, kind: type[Kind]) -> None:
    """Use this kind for every task whose `kind` is `name`."""
    _KINDS[name] = kind


def kind_of(task: Task, definitions: tuple[str, ...] = ()) -> Kind:
    """Return the kind of a task's problems, knowing the `definitions` that one of them has."""
    if (kind := _KINDS.get(task.kind)) is None:
        raise unknown("kind of problem", task.kind, _KINDS)
    if isinstance(kind, str):
        kind = _KINDS[task.kind] = resolve_name(kind)
    return kind(task.scoped(definitions) if definitions else task)
