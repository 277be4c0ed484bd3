"""Defines the `factor list` and `factor delete` commands."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import factor
from factor.cli import options as shared
from factor.cli.options import flag
from factor.cli.output import print_json, say, say_lines
from factor.errors import FactorError
from factor.report.facts import run_title, started
from factor.report.terminal.lines import Line, wrapped, write
from factor.report.terminal.listing import entry_lines, run_entry
from factor.text import counted

_DELETED_HELP = "A run's name, all 8 characters of its id, `latest` or `previous`."


def list_things(
    what: Annotated[Literal["runs", "recorded", "tasks", "agents"], typer.Argument()] = "runs",
    task: Annotated[str | None, flag("Only runs of this task.", "NAME")] = None,
    model: Annotated[
        str | None, flag("Only runs of a model with this in its name.", "TEXT")
    ] = None,
    since: Annotated[str | None, flag("Only runs of this day or later.", "YYYY-MM-DD")] = None,
    until: Annotated[str | None, flag("Only runs of this day or earlier.", "YYYY-MM-DD")] = None,
    db: shared.Db = None,
    as_json: shared.Json = False,
) -> None:
    """List stored runs, recorded runs, tasks or agents.

    Recorded runs are runs of real models that come with factor.
    """
    filters = (task, model, since, until)
    if what == "tasks" or what == "agents":
        if any(filters):
            raise FactorError(f"--task, --model, --since and --until choose runs, not {what}.")
        entries, lines = _described(what)
    elif what == "recorded":
        entries = _recorded(filters)
        lines = [line for each in entries for line in entry_lines(each)]
    else:
        entries, about = _stored(filters, db)
        lines = [line for each in entries for line in entry_lines(each)] + wrapped(about, "dim")
        if not entries and not any(filters) and not as_json:
            say("No runs yet. Make one with: factor run nested --depth 3 --k 10")
            say("Or look at a real one that comes with factor: factor list recorded")
    if as_json:
        print_json(entries)
    else:
        write(lines)


def _stored(filters: tuple[Any, ...], db: Path | None) -> tuple[list[dict[str, Any]], str]:
    """Return a listing entry for each stored run that matches, and a sentence on the store's size.

    `filters` is (task, model, since, until).
    """
    from factor.api.stored import run_filter
    from factor.store import calls, runs
    from factor.store.database import Store, store_path

    is_wanted = run_filter(*filters)
    if not store_path(db).exists():
        return [], ""
    with Store(db) as store:
        every = runs.list_runs(store)
        entries = [run_entry(e, runs.right_and_scored(store, e.id)) for e in every if is_wanted(e)]
        replies = counted(calls.count_calls(store), "reply", "replies")
        held = f"{counted(len(every), 'run')} and {replies}, in {store.size / 1e6:,.1f} MB"
    chosen = f"Shown: {len(entries):,}. " if any(filters) else ""
    return entries, f"{chosen}{store.path} holds {held}."


def _recorded(filters: tuple[Any, ...]) -> list[dict[str, Any]]:
    """Return a listing entry for each run that ships with factor and matches the filters.

    `filters` is (task, model, since, until).
    """
    from factor.api.stored import run_filter
    from factor.runner.stored import opened, recorded_runs
    from factor.store.runs import right_and_scored

    entries, is_wanted = [], run_filter(*filters)
    for name, path in recorded_runs().items():
        with opened(path, None) as (store, run):
            if is_wanted(run):
                entries.append(run_entry(run, right_and_scored(store, run.id)) | {"run": name})
    return entries


def _described(what: Literal["tasks", "agents"]) -> tuple[list[dict[str, Any]], list[Line]]:
    """Return the name and description of each task or agent, as JSON entries and as text lines."""
    from factor.api.extending import descriptions

    described = descriptions(what)
    width = min(max(map(len, described)), 28) + 2
    lines = [
        line
        for name, text in described.items()
        for line in wrapped(text, indent=f"{name} ".ljust(width), hang=" " * width) or [Line(name)]
    ]
    return [{"name": name, "description": text} for name, text in described.items()], lines


def delete(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help=_DELETED_HELP)],
    replies: Annotated[
        bool,
        flag("Delete the replies too, but for those that another run used.", None, "--replies"),
    ] = False,
    yes: Annotated[bool, flag("Do not ask first.", None, "--yes", "-y")] = False,
    db: shared.Db = None,
) -> None:
    """Delete runs from the store.

    Their replies stay in the cache, since they were paid for, unless you add --replies.
    """
    from factor.api.stored import deletable
    from factor.store.database import Store
    from factor.store.runs import right_and_scored

    # All runs are looked up first, since deleting one changes what `latest` and `previous` mean.
    chosen = {run.id: run for run in (deletable(name, db) for name in runs)}
    if not yes:
        with Store(db) as store:
            entries = [run_entry(run, right_and_scored(store, run.id)) for run in chosen.values()]
        say_lines(line for each in entries for line in entry_lines(each))
        fate = "and the replies that no other run used" if replies else "and keep the replies"
        try:
            typer.confirm(f"Delete {counted(len(chosen), 'run')}, {fate}?", abort=True, err=True)
        except typer.Abort:
            say("Nothing was deleted. To delete without being asked, add --yes.")
            raise typer.Exit(1) from None
    gone = 0
    for run in chosen.values():
        gone += factor.delete(run.id, replies=replies, db=db)
        say(f"Run {run_title(run)}, of {started(run)}, is gone.")
    fate = f", and {counted(gone, 'reply', 'replies')}." if replies else ". The replies are kept."
    say(f"Deleted {counted(len(chosen), 'run')}{fate}")
