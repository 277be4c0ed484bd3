"""Implements `factor.score`, which checks replies recorded elsewhere and stores them as a run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from factor.api.files import entries_of, likeliest_task
from factor.api.inputs import grouped
from factor.catalog.files import Files
from factor.catalog.rules import Match
from factor.catalog.tasks import load_task
from factor.errors import FactorError
from factor.importers.fields import Fields
from factor.importers.sources import InputFile, open_source
from factor.importers.transcripts import (
    Transcript,
    agent_names,
    by_author,
    index_problems,
    make_attempts,
)
from factor.kinds import kind_of
from factor.options.declared import PathLike
from factor.options.validation import checked
from factor.records import IMPORTED, Agent, Attempt, Notice
from factor.report.result import Result
from factor.report.terminal.progress import Progress
from factor.runner.blocking import block_on
from factor.runner.jobs import imported_jobs
from factor.runner.planning import RunSettings, require_options_of
from factor.runner.problems import ProblemSet
from factor.runner.recording import record_run
from factor.runner.setup import new_session
from factor.tasks.task import Task

_UNKNOWN_MODEL = "recorded"


def score(
    files: PathLike | Sequence[PathLike],
    *,
    task: str | None = None,
    model: str | None = None,
    problem_field: str | None = None,
    reply_field: str | None = None,
    steps_field: str | None = None,
    label_field: str | None = None,
    skip_bad: bool = False,
    db: PathLike | None = None,
    by: str | None = None,
    choices_field: str | None = None,
    context_field: str | None = None,
    match: Match = None,
    name: str | None = None,
    encoding: str | None = None,
    ignore_field: str | None = None,
    labels: str | None = None,
    sheet: str | None = None,
    trust_computed: bool = False,
) -> Result:
    """Check replies that were recorded elsewhere, store them as a run, and return its results.

    A file may hold text, a table, JSON, or the log of an evaluation harness. Each file counts as
    one agent, named after the file, and a `model` field divides its rows by model. By default the
    task is detected from the problems, and the fields are found by their usual names. `model` names
    the model that wrote the replies.

    A row that cannot be read raises an error that names the row, or with `skip_bad` gives a notice.
    A list of replies in one row counts as repeats. The other options are the same as for `run`.
    """
    paths = [Path(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise FactorError("Name at least one file of replies.")
    shared = {
        "problem_field": problem_field,
        "label_field": label_field,
        "choices_field": choices_field,
        "context_field": context_field,
        "ignore_field": ignore_field,
        "labels": labels,
        "sheet": sheet,
        "trust_computed": trust_computed,
        "encoding": encoding,
        "by": by,
    }
    options = checked({**shared, "name": name, "input": paths[0]})
    fields = Fields.of({**options, "reply_field": reply_field, "steps_field": steps_field})
    own = Files()
    named = None if task is None else load_task(task, own, match=match)
    english = named is not None and kind_of(named).is_worded
    sources = [open_source(path, fields, replies=True, english=english) for path in paths]
    loaded = named or load_task(likeliest_task(sources[0]).name, own, match=match)
    require_options_of(loaded, options)
    transcripts = _transcripts(loaded, sources, model, skip_bad)
    problems = ProblemSet(loaded, ", ".join(path.name for path in paths))
    if task is None:
        guessed = f"The task is taken to be {loaded.name}; --task names another."
        problems.notices.append(Notice(guessed, "info"))
    problems.notices += [notice for each in sources for notice in each.notices]
    entries = iter(grouped([entry for each in transcripts for entry in each.entries], problems, by))
    transcripts = [
        replace(each, entries=list(islice(entries, len(each.entries)))) for each in transcripts
    ]
    attempts = _attempts(loaded, transcripts, problems)
    agents = dict.fromkeys(each.agent for each in transcripts)
    settings = RunSettings(
        task=loaded,
        agents=tuple(Agent(each, "recorded", k=0, traits=IMPORTED) for each in agents),
        tested=tuple(dict.fromkeys(each.model for each in transcripts)),
        own_files=tuple(own.own),
        name=options.get("name"),
    )

    async def judge_all() -> Result:
        """Judge the imported attempts, store them as a run, and return its results."""
        with new_session(settings, problems, {"db": db}, Progress(False)) as session:
            jobs = imported_jobs(session.plan, attempts)
            return Result.of(await record_run(session, "score", lambda _: [jobs]), session.store)

    return block_on(judge_all())


def _transcripts(
    task: Task, sources: Sequence[InputFile], model: str | None, skip_bad: bool
) -> list[Transcript]:
    """Parse files of recorded replies, and return their rows grouped by file, model and agent.

    Each group is one `Transcript`. `model` names the model that wrote the replies, and `skip_bad`
    leaves out unreadable rows instead of raising an error.
    """
    is_alone = len(sources) == 1
    advice = "give that as --task" if is_alone else "a run has one task, so score this file apart"
    transcripts = []
    names = agent_names([Path(each.name) for each in sources])
    for name, source in zip(names, sources, strict=True):
        entries = entries_of(source, task, skip_bad, advice)
        author = model or source.sheet.model
        whole = Transcript(source.short_name, name, author or _UNKNOWN_MODEL, entries)
        transcripts += by_author(whole, keeps_model=bool(author))
    return transcripts


def _attempts(task: Task, transcripts: Sequence[Transcript], problems: ProblemSet) -> list[Attempt]:
    """Return an attempt for each recorded reply, and add the replies' problems to `problems`."""
    index = index_problems(transcripts)
    for entry in index.entries:
        problems.add_problem(entry.problem, entry.item)
    problems.problems = index.told_apart(problems.problems)
    attempts = [
        attempt
        for transcript, placements in zip(transcripts, index.placements, strict=True)
        for attempt in make_attempts(task, transcript, placements, problems.problems)
    ]
    for each in attempts:
        problems.plan_attempts(each.model, each.agent, each.problem.level)
    return attempts
