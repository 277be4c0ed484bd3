"""Defines the state of one invocation, whether it runs, replays, probes or scores."""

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
    """Displays a run's progress and notices to the user."""

    def begin(self, plan: Plan) -> None:
        """Start showing the progress of a run with this plan."""

    def advance(self, attempt: Attempt) -> None:
        """Update the progress display for one finished attempt."""

    def notify(self, notice: Notice) -> None:
        """Show a notice to the user."""

    def end(self) -> None:
        """Stop showing progress, whether the run finished or failed."""


class Notices:
    """Keeps each notice once, and shows it as it comes."""

    def __init__(self, watcher: Watcher) -> None:
        self.kept: list[Notice] = []
        self.watcher = watcher

    def add(self, text: str) -> None:
        """Keep a notice and show it to the user, unless it has been added before."""
        notice = text if isinstance(text, Notice) else Notice(text)  # a back end may give any text
        if notice not in self.kept:
            self.kept.append(notice)
            self.watcher.notify(notice)


@dataclass(slots=True)
class Flight:
    """A call in flight. Identical calls wait for it instead of being sent again."""

    landed: asyncio.Event = field(default_factory=asyncio.Event)
    error: str | None = None


@dataclass(eq=False)
class Channel:
    """A back end, with the state that all its callers share, so that it is opened only once."""

    backend: Backend
    info: ModelInfo | None = None
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    flights: dict[str, Flight] = field(default_factory=dict)  # by cache key
    has_failed: bool = False  # in a way that no retry can fix


@dataclass
class Session:
    """The plan, problems, store, budget and back ends of one invocation. See `runner.setup`."""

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
    may_resume: bool = False  # it may use the replies of an unfinished `--fresh` run like itself
    fresh_models: frozenset[str] = frozenset()  # the labels of the models that `--fresh` covers
    is_recorded: bool = False  # the replies that it uses are linked to its run in the store
    files: Files | None = None  # for the templates that a strategy names as it goes
    templates: Templates | None = None  # if they have been compiled already
    shares_backends: bool = False  # with other sessions, so it neither halts nor closes them

    @property
    def backends(self) -> dict[str, Backend]:
        """Return the back end of each model, by label."""
        return {label: each.backend for label, each in self.channels.items()}
