"""What one invocation works with, whether it runs, replays, probes or scores."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from factor.catalog.files import Files
from factor.catalog.templates import Templates
from factor.models.base import Backend
from factor.records import Attempt, ModelInfo, Notice, Plan, Problem
from factor.runner.budget import Budget
from factor.store.database import Store
from factor.tasks.task import Task


class Watcher(Protocol):
    """Shows a run to a person."""

    def begin(self, plan: Plan) -> None: ...

    def advance(self, attempt: Attempt) -> None: ...

    def notify(self, notice: Notice) -> None: ...

    def end(self) -> None: ...


class Notices:
    """Keeps each notice once, and shows it as it comes."""

    def __init__(self, watcher: Watcher) -> None:
        self.kept: list[Notice] = []
        self.watcher = watcher

    def add(self, text: str) -> None:
        notice = text if isinstance(text, Notice) else Notice(text)  # a back end may give any text
        if notice not in self.kept:
            self.kept.append(notice)
            self.watcher.notify(notice)


@dataclass(slots=True)
class Flight:
    """A call that is under way, which equal ones wait for."""

    landed: asyncio.Event = field(default_factory=asyncio.Event)
    error: str | None = None


@dataclass(eq=False)
class Channel:
    """A back end, with what all of its callers must share. It is opened once."""

    backend: Backend
    info: ModelInfo | None = None
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    flights: dict[str, Flight] = field(default_factory=dict)  # by cache key
    has_failed: bool = False  # in a way that no retry can fix


@dataclass
class Session:
    """`runner.setup` makes it."""

    plan: Plan
    task: Task
    problems: Sequence[Problem]
    store: Store
    watcher: Watcher
    notices: Notices
    budget: Budget
    channels: dict[str, Channel] = field(default_factory=dict)  # none, where no model is asked
    run: str = ""  # the id of the run that its calls belong to, once there is one
    last_old_call: int = 0  # calls with a greater id were made since it began
    fresh_since: int | None = None  # under `--fresh`, calls up to this id do not count as cached
    fresh_models: frozenset[str] = frozenset()  # the labels of those that this holds for
    is_recorded: bool = False  # the replies that it uses are claimed for its run
    files: Files | None = None  # for the templates that a strategy names as it goes
    templates: Templates | None = None  # if they have been compiled already
    shares_backends: bool = False  # with other sessions, so it neither halts nor closes them

    @property
    def backends(self) -> dict[str, Backend]:
        return {label: each.backend for label, each in self.channels.items()}
