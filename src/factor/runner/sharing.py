"""Shares settings, stores and back ends between the questions asked on one event loop.

They are opened by the first question that needs them, and closed when none has been asked for a
minute, or when the loop ends.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from factor.catalog.strategies import register_check
from factor.catalog.templates import Templates
from factor.options.declared import Fresh, RunOptions
from factor.options.values import as_list, read_fresh
from factor.records import Model
from factor.runner.backends import close_backends, make_backend, planned_model
from factor.runner.budget import Budget
from factor.runner.planning import RunSettings, choose_examples
from factor.runner.problems import ProblemSet
from factor.runner.session import Channel, Notices, Session, Watcher
from factor.runner.setup import session_with
from factor.store.database import Store, store_path
from factor.tasks.task import Task

_IDLE_SECONDS = 60
_MOST_SETTINGS = 64
_OF_ONE_QUESTION = ("check", "name", "max_cost", "input", "db", "fresh")

_by_loop: dict[asyncio.AbstractEventLoop, "SharedResources"] = {}


@dataclass(eq=False)
class _Open:
    """A back end, and the notices of the questions that are using it."""

    channel: Channel
    users: list[Notices] = field(default_factory=list)


class SharedResources:
    """The settings, stores and back ends of one event loop."""

    def __init__(self) -> None:
        self._settings: dict[Hashable, tuple[RunSettings, Templates]] = {}
        self._stores: list[Store] = []
        self._backends: dict[Hashable, _Open] = {}
        self._users = 0
        self._was_used = False
        self._turn = asyncio.Lock()
        self._keeper = asyncio.create_task(self._close_when_idle())

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[Self]:
        """Keep these resources open for the duration of the block, and yield them."""
        self._users += 1
        try:
            async with self._turn:  # questions begin one at a time, so a burst stalls no other task
                await asyncio.sleep(0)
            yield self
        finally:
            self._users, self._was_used = self._users - 1, True

    def settings(
        self, options: RunOptions, read: Callable[[RunOptions], RunSettings]
    ) -> tuple[RunSettings, Templates]:
        """Return the run settings and prompt templates for these options, from a cache.

        If they are not cached yet, `read(options)` loads the settings.
        """
        common = cast(RunOptions, {k: v for k, v in options.items() if k not in _OF_ONE_QUESTION})
        key = (repr(common), Path.cwd(), os.environ.get("FACTOR_MODEL"))
        # A function is registered under its name, which another may have taken since.
        agents: list[Any] = as_list(common.get("agent"))
        if key not in self._settings or not all(isinstance(each, str) for each in agents):
            if len(self._settings) >= _MOST_SETTINGS:
                self._settings.clear()
            own = read(common)
            self._settings[key] = own, Templates(own.templates, own.task, own.files)
        settings, templates = self._settings[key]
        if options.get("check") is not None:
            check = register_check(options["check"])
            settings = replace(
                settings, agents=tuple(replace(e, check=check) for e in settings.agents)
            )
        return replace(settings, name=options.get("name")), templates

    @asynccontextmanager
    async def session(
        self, settings: RunSettings, problems: ProblemSet, options: RunOptions, watcher: Watcher
    ) -> AsyncIterator[Session]:
        """Yield the state (a `Session`) that is needed to ask the models one question.

        It has its own cost budget, but shares the open database and model back ends with other
        questions.
        """
        budget, notices = Budget(options.get("max_cost")), Notices(watcher)
        examples = choose_examples(settings, problems, ())
        path, fresh = store_path(options.get("db")).absolute(), read_fresh(options)
        store = self._store(path)
        with store.explained():
            used = {
                label: self._backend(model, settings.task, store, fresh, notices)
                for label, model in settings.models.items()
            }
            try:
                channels = {label: each.channel for label, each in used.items()}
                asked = {
                    label: planned_model(
                        label, model, channels[label].backend, tested=label in settings.tested
                    )
                    for label, model in settings.models.items()
                }
                session = session_with(
                    settings, problems, examples, asked, channels, store, notices, budget, fresh
                )
                session.shares_backends = True
                yield session
            finally:
                for each in used.values():
                    each.users.remove(notices)
                unused = (each.channel for each in used.values() if not each.users)
                await close_backends(each.backend for each in unused if each.has_failed)

    def _store(self, path: Path) -> Store:
        """Return the open store at this path. If its file has been removed, a new one is made."""
        store = next((each for each in reversed(self._stores) if each.path == path), None)
        if store is None or not path.exists():
            self._stores.append(store := Store(path, create=True))
        return store

    def _backend(
        self, model: Model, task: Task, store: Store, fresh: Fresh, notices: Notices
    ) -> _Open:
        """Return the model's shared back end, creating it if there is none or it has failed.

        `notices` is subscribed to the back end's messages.
        """
        key = (repr(model), store, fresh)
        if key in self._backends and not self._backends[key].channel.has_failed:
            self._backends[key].users.append(notices)
            return self._backends[key]
        users = [notices]

        def notify(text: str) -> None:
            """Pass a back end's notice to every question that is using it."""
            for each in users:
                each.add(text)

        backend = make_backend(model, task, store, notify, keep=True, fresh=fresh)
        self._backends[key] = _Open(Channel(backend), users)
        return self._backends[key]

    async def _close_when_idle(self) -> None:
        """Wait until a minute passes with no use, or the loop ends, and then close everything."""
        try:
            while self._users or self._was_used:
                self._was_used = False
                await asyncio.sleep(_IDLE_SECONDS)
        finally:
            del _by_loop[self._keeper.get_loop()]
            while self._users:  # the loop is ending, and they are storing what they have
                with suppress(asyncio.CancelledError):
                    await asyncio.sleep(0.01)
            channels = (each.channel for each in self._backends.values())
            await close_backends(each.backend for each in channels if not each.has_failed)
            for store in self._stores:
                store.sql.close()


def shared() -> AbstractAsyncContextManager[SharedResources]:
    """Return a context manager that yields this event loop's shared databases and model back ends.

    They stay open while it is held, and are reused when questions are asked one by one.
    """
    loop = asyncio.get_running_loop()
    if loop not in _by_loop:
        _by_loop[loop] = SharedResources()
    return _by_loop[loop].in_use()
