"""Sets up the session for a new run or a stored one. Every command begins here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from factor.catalog.tasks import make_task
from factor.errors import FactorError
from factor.models.base import Backend
from factor.options.declared import AgentOptions, Fresh, PathLike
from factor.options.values import read_fresh
from factor.records import Agent, Model, PlannedModel, Run
from factor.runner.abilities import require_abilities
from factor.runner.backends import (
    is_safe_from_untrusted_file,
    make_backend,
    planned_model,
    require_sampling_for_repeats,
    require_sampling_for_seeds,
    require_sampling_for_votes,
)
from factor.runner.budget import Budget
from factor.runner.planning import RunSettings, choose_examples, make_plan
from factor.runner.problems import ProblemSet
from factor.runner.session import Channel, Notices, Session, Watcher
from factor.runner.stored import opened
from factor.store import calls, runs
from factor.store.bundle import is_bundle
from factor.store.database import Store, store_path
from factor.tasks.task import Task


@contextmanager
def new_session(
    settings: RunSettings,
    problems: ProblemSet,
    options: AgentOptions,
    watcher: Watcher,
    *,
    is_dry: bool = False,
    later_depths: Iterable[int] = (),
) -> Iterator[Session]:
    """Open the database, create the models' back ends, and yield the state for a new run.

    That state, a `Session`, holds the run's plan, problems, models and cost budget. `later_depths`
    are the depths of problems still to be added, which need few-shot examples too.
    """
    # The store is opened last, so that bad input leaves none behind.
    budget, notices = Budget(options.get("max_cost")), Notices(watcher)
    examples = choose_examples(settings, problems, later_depths)
    task, path, fresh = settings.task, store_path(options.get("db")), read_fresh(options)
    with _store_to_read(path) if is_dry else Store(path, create=True) as store:
        backends, asked = _backends(
            settings.models, settings.tested, task, store, notices, is_dry, fresh
        )
        channels = {label: Channel(each) for label, each in backends.items()}
        yield session_with(
            settings, problems, examples, asked, channels, store, notices, budget, fresh
        )


def session_with(
    settings: RunSettings,
    problems: ProblemSet,
    examples: dict[str, list[list[str]]],
    asked: Mapping[str, PlannedModel],
    channels: dict[str, Channel],
    store: Store,
    notices: Notices,
    budget: Budget,
    fresh: Fresh,
) -> Session:
    """Build and check a new run's plan, and return the `Session` that holds the run's state.

    The database (`store`) and the models' back ends (in `channels`) already exist. Raises
    FactorError if a model does not support the run's settings.
    """
    backends = {label: each.backend for label, each in channels.items()}
    plan = make_plan(settings, problems, examples, asked)
    require_abilities(plan, backends)
    require_sampling_for_votes(plan, backends)
    has_new_examples = settings.shots_follow_seed and any(each.k for each in plan.agents)
    if settings.seeds[1:] and problems.ignores_seed and not has_new_examples:
        require_sampling_for_seeds(plan, backends)
    plan = replace(plan, notices=(*plan.notices, *require_sampling_for_repeats(plan, backends)))
    session = Session(
        plan, settings.task, problems.problems, store, notices.watcher, notices, budget, channels
    )
    session.last_old_call = calls.last_call_id(store)
    session.files = settings.files
    session.fresh_models = frozenset(
        label
        for label, backend in backends.items()
        if fresh and not (fresh == "unpinned" and backend.is_pinned)
    )
    session.fresh_since = session.last_old_call if session.fresh_models else None
    # A check in CI must not pass on the replies that an earlier, unfinished check received.
    session.may_resume = fresh is True
    return session


@contextmanager
def stored_session(
    name: PathLike, db: PathLike | None, watcher: Watcher
) -> Iterator[tuple[Run, Session]]:
    """Open the saved run that `name` refers to, and yield it with its loaded state.

    That state, a `Session`, holds the run's plan, task and problems, but cannot call models.
    """
    with opened(name, db) as (store, run):
        yield run, session_of(store, run, watcher)


def session_of(store: Store, run: Run, watcher: Watcher) -> Session:
    """Load a saved run's task and problems, and return them with its plan as a `Session`.

    The result has no back ends, so it cannot call models.
    """
    task = make_task(run.plan.task, run.plan.task_settings)
    problems = runs.load_problems(store, run.id)
    return Session(run.plan, task, problems, store, watcher, Notices(watcher), Budget(), run=run.id)


@contextmanager
def continued_session(
    stored: Session, agents: Sequence[Agent], options: AgentOptions
) -> Iterator[Session]:
    """Yield a copy of a saved run's state that can call the run's models again, with new agents.

    New replies go to the user's database, and never into an exported run file.
    """
    budget, notices = Budget(options.get("max_cost")), stored.notices
    before = {each.label: each for each in stored.plan.models if each.tested or each.is_variant}
    models = {label: each.model for label, each in before.items()}
    if is_bundle(stored.store.path):
        _require_plain_models(models, stored.store.path)
    path = store_path(options.get("db"))
    with Store(None if is_bundle(path) else path, create=True) as store:
        backends, asked = _backends(models, stored.plan.tested, stored.task, store, notices, False)
        for label, each in asked.items():
            if each.identity != before[label].identity:
                notices.add(f"{label} may not be the model that it was in run {stored.run}.")
        yield replace(
            stored,
            plan=replace(
                stored.plan, models=tuple(asked.values()), agents=tuple(agents), notices=()
            ),
            store=store,
            budget=budget,
            channels={label: Channel(each) for label, each in backends.items()},
            last_old_call=calls.last_call_id(store),
        )


def _store_to_read(path: Path) -> Store:
    """Open the store at this path, or an empty in-memory store if the file does not exist."""
    return Store(path) if path.exists() else Store(":memory:", create=True)


def _backends(
    models: Mapping[str, Model],
    tested: Sequence[str],
    task: Task,
    store: Store,
    notices: Notices,
    is_dry: bool,
    fresh: Fresh = False,
) -> tuple[dict[str, Backend], dict[str, PlannedModel]]:
    """Create a back end for each model, and return two dicts keyed by model label.

    The first holds the back ends. The second holds the model descriptions that are saved with the
    run.
    """
    backends = {
        label: make_backend(model, task, store, notices.add, keep=not is_dry, fresh=fresh)
        for label, model in models.items()
    }
    return backends, {
        label: planned_model(label, model, backends[label], tested=label in tested)
        for label, model in models.items()
    }


def _require_plain_models(models: Mapping[str, Model], bundle: Path) -> None:
    """Raise FactorError if a model from an exported run file (`bundle`) has unsafe settings.

    Those are its own server, API key, price or server arguments. Someone else's file must not
    choose where keys go, what is run, or what a call costs.
    """
    for label, model in models.items():
        if not is_safe_from_untrusted_file(model):
            raise FactorError(
                f"{bundle.name} gives {label} a server, key, price or arguments of its own, and "
                "factor takes none of those from a file. Repeat the run with `factor run`, and use "
                "your own run instead."
            )
