"""factor shows where a language model's reasoning breaks, why, and what fixes it.

Only the names in `__all__` are public. Each is imported when it is first used, so that the command
line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from factor.version import __version__ as __version__

if TYPE_CHECKING:
    from factor.agents.asking import Stop
    from factor.agents.context import Context
    from factor.agents.traits import traits
    from factor.api.ask import aask, ask
    from factor.api.compare import compare
    from factor.api.documents import Documents
    from factor.api.export import export
    from factor.api.extending import init, register_model, register_strategy, register_task
    from factor.api.generate import generate
    from factor.api.judge import judge
    from factor.api.proofs import check
    from factor.api.replay import replay
    from factor.api.report import write_report
    from factor.api.reward import reward
    from factor.api.run import arun, dry_run, run, solve
    from factor.api.score import score
    from factor.api.stored import delete, list_runs, load
    from factor.errors import FactorError, ServiceError
    from factor.experiments.frontier.running import frontier
    from factor.experiments.probe.running import probe
    from factor.models.base import Backend
    from factor.paper.studies.running import study
    from factor.paper.train import train
    from factor.records import Attempt, Model, Problem, Reply, Request
    from factor.report.result import Result
    from factor.tasks.infix import Infix
    from factor.tasks.notation import Operator
    from factor.tasks.task import Item, Task
    from factor.tasks.tree import Expr

_HOMES = {
    "agents.asking": ("Stop",),
    "agents.context": ("Context",),
    "agents.traits": ("traits",),
    "api.ask": ("aask", "ask"),
    "api.compare": ("compare",),
    "api.documents": ("Documents",),
    "api.export": ("export",),
    "api.extending": ("init", "register_model", "register_strategy", "register_task"),
    "api.judge": ("judge",),
    "api.generate": ("generate",),
    "api.proofs": ("check",),
    "api.reward": ("reward",),
    "api.replay": ("replay",),
    "api.report": ("write_report",),
    "api.run": ("arun", "dry_run", "run", "solve"),
    "api.score": ("score",),
    "api.stored": ("delete", "list_runs", "load"),
    "errors": ("FactorError", "ServiceError"),
    "experiments.frontier.running": ("frontier",),
    "experiments.probe.running": ("probe",),
    "models.base": ("Backend",),
    "paper.studies.running": ("study",),
    "paper.train": ("train",),
    "records": ("Attempt", "Model", "Problem", "Reply", "Request"),
    "report.result": ("Result",),
    "tasks.infix": ("Infix",),
    "tasks.notation": ("Operator",),
    "tasks.task": ("Item", "Task"),
    "tasks.tree": ("Expr",),
}

__all__ = [
    "Attempt",
    "Backend",
    "Context",
    "Documents",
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
    "aask",
    "arun",
    "ask",
    "check",
    "compare",
    "delete",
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
    "reward",
    "run",
    "score",
    "solve",
    "study",
    "train",
    "traits",
    "write_report",
]


def __getattr__(name: str) -> Any:
    """Import a public name from its module on first use, and cache it in this package."""
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"factor.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'factor' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
