"""Checks replies that were recorded elsewhere, and stores them as a run."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from factor import __version__
from factor.api.inputs import likeliest_task, with_likelier_task, without_folder
from factor.api.options import PathLike
from factor.api.result import Result
from factor.catalog.files import Files
from factor.catalog.tasks import load_task
from factor.checking import attempts as judge
from factor.errors import FactorError
from factor.importers.entries import Entry
from factor.importers.fields import Fields
from factor.importers.sources import Source, open_source, read_entries
from factor.importers.transcripts import (
    Transcript,
    agent_names,
    by_author,
    index_problems,
    make_attempts,
)
from factor.records import LABELS_DISAGREE, Agent, Model, Plan, PlannedModel
from factor.results.summary import summarise
from factor.runner.planning import list_problems
from factor.store import runs
from factor.store.database import Store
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
) -> Result:
    """Check the replies in files of text, tables or JSON, or in harnesses' logs.

    Each file counts as one agent, named after it; a `model` field parts it by model. By default the
    task is told from the problems, and the fields by their usual names. `model` names who wrote the
    replies. A bad row is an error that names it, or with `skip_bad`, a notice.
    """
    began = time.monotonic()
    paths = [Path(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise FactorError("Name at least one file of replies.")
    fields = Fields(problem_field, label_field, reply_field, steps_field)
    sources = [open_source(path, fields, replies=True) for path in paths]
    own = Files()
    loaded = load_task(task or likeliest_task(sources[0]).name, own)
    transcripts: list[Transcript] = []
    for path, name, source in zip(paths, agent_names(paths), sources, strict=True):
        entries = _entries(source, loaded, skip_bad, is_only=len(paths) == 1)
        flags = (LABELS_DISAGREE,) if source.labels_disagree else ()
        author = model or source.sheet.model or _UNKNOWN_MODEL
        whole = Transcript(path.name, name, author, entries, flags)
        transcripts += by_author(whole, keeps_model=bool(model or source.sheet.model))
    index = index_problems(transcripts)
    problems, counts, baselines = list_problems(loaded, index.items)
    problems = index.told_apart(problems)
    attempts = [
        judge.judge(loaded, attempt)
        for transcript, placements in zip(transcripts, index.placements, strict=True)
        for attempt in make_attempts(loaded, transcript, placements, problems)
    ]
    planned: dict[str, Counter[int]] = {}
    for each in attempts:
        planned.setdefault(f"{each.model} {each.agent}", Counter())[each.problem.depth] += 1
    labels = dict.fromkeys(each.model for each in transcripts)
    agents = dict.fromkeys(each.agent for each in transcripts)
    notices = [f"The task is taken to be {loaded.name}; --task names another."] * (task is None)
    plan = Plan(
        task=loaded.name,
        task_settings=loaded.settings.model_dump(mode="json"),
        models=tuple(PlannedModel(label, Model(label)) for label in labels),
        agents=tuple(Agent(each, "recorded", k=0) for each in agents),
        counts=counts,
        source=", ".join(path.name for path in paths),
        baselines=baselines,
        own_files=tuple(own.own),
        notices=(*notices, *(line for each in sources for line in without_folder(each))),
        planned={side: dict(each) for side, each in planned.items()},
    )
    scores = [judge.score(each) for each in attempts]
    status = "incomplete" if any(each.outcome == "error" for each in scores) else "done"
    with Store(db, create=True) as store:
        record = runs.add_run(store, "score", plan, problems, __version__)
        runs.add_attempts(store, record.id, zip(attempts, scores, strict=True))
        record = replace(record, status=status, seconds=time.monotonic() - began)
        runs.finish_run(store, record)
        return Result.of(summarise(record, loaded, problems, scores), store)


def _entries(source: Source, task: Task, skip_bad: bool, *, is_only: bool) -> list[Entry]:
    try:
        return read_entries(source, task, skip_bad=skip_bad)
    except FactorError as error:
        cure = "give that as --task" if is_only else "a run has one task, so score this file apart"
        raise with_likelier_task(error, source, task, cure) from None
