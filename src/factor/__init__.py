"""Shows where a language model's reasoning breaks on nested problems, why, and what mends it.

Only the names in `__all__` are public. Each is imported at its first use, so that the command
starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from factor.agents.asking import Stop
    from factor.agents.context import Context
    from factor.api.compare import compare
    from factor.api.export import export
    from factor.api.extending import init, register_model, register_strategy, register_task
    from factor.api.forecast import dry_run
    from factor.api.frontier import frontier
    from factor.api.judge import judge
    from factor.api.probe import probe
    from factor.api.proofs import check, generate
    from factor.api.report import write_report
    from factor.api.result import Result
    from factor.api.run import arun, run, solve
    from factor.api.score import score
    from factor.api.stored import list_runs, load, replay
    from factor.errors import FactorError, ServiceError
    from factor.models.base import Backend
    from factor.paper.studies.running import study
    from factor.paper.train import train
    from factor.records import Attempt, Model, Problem, Reply, Request
    from factor.tasks.infix import Infix
    from factor.tasks.notation import Operator
    from factor.tasks.task import Item, Task
    from factor.tasks.tree import Expr

_HOMES = {
    "api.compare": ("compare",),
    "api.export": ("export",),
    "api.extending": ("init", "register_model", "register_strategy", "register_task"),
    "api.forecast": ("dry_run",),
    "api.frontier": ("frontier",),
    "api.judge": ("judge",),
    "api.probe": ("probe",),
    "api.proofs": ("check", "generate"),
    "api.report": ("write_report",),
    "api.result": ("Result",),
    "api.run": ("arun", "run", "solve"),
    "api.score": ("score",),
    "api.stored": ("list_runs", "load", "replay"),
    "paper.train": ("train",),
    "errors": ("FactorError", "ServiceError"),
    "models.base": ("Backend",),
    "records": ("Attempt", "Model", "Problem", "Reply", "Request"),
    "agents.asking": ("Stop",),
    "agents.context": ("Context",),
    "paper.studies.running": ("study",),
    "tasks.infix": ("Infix",),
    "tasks.notation": ("Operator",),
    "tasks.task": ("Item", "Task"),
    "tasks.tree": ("Expr",),
}

__all__ = [
    "Attempt",
    "Backend",
    "Context",
    "Expr",
    "FactorError",
    "Infix",
    "Item",
    "Model",
    "Operator",
    "Problem",
    "Reply",
    "Request",
    "Result",
    "ServiceError",
    "Stop",
    "Task",
    "arun",
    "check",
    "compare",
    "dry_run",
    "export",
    "frontier",
    "generate",
    "init",
    "judge",
    "list_runs",
    "load",
    "probe",
    "register_model",
    "register_strategy",
    "register_task",
    "replay",
    "run",
    "score",
    "solve",
    "study",
    "train",
    "write_report",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"factor.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'factor' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
