"""Builds the problem set of a run, either by generating problems or from the user's input."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factor.catalog.tasks import with_settings
from factor.errors import FactorError
from factor.kinds import kind_of
from factor.options.declared import DEFAULT_DEPTH, DEFAULT_N, PathLike, RunOptions
from factor.options.values import read_numbers
from factor.records import Group, Notice, split_of, task_variants_of
from factor.runner.planning import RunSettings, require_few_enough
from factor.runner.problems import ProblemSet, draw_items, require_amount, shuffled
from factor.tasks.families.questions import QuestionTask
from factor.tasks.task import MOST_TO_ENUMERATE, Task

if TYPE_CHECKING:
    from factor.importers.entries import InputRow

_MOST_GROUPS = 100
_Row = str | Mapping[str, Any]


def problems_of_run(settings: RunSettings, options: RunOptions) -> ProblemSet:
    """Return the problems of a run: generated, or read from the `input` option and filtered.

    In a sweep over seeds, the problems of each seed follow in turn.
    """
    depth = options.get("depth")
    depths = None if depth is None else read_numbers(depth, "--depth")
    if (given := options.get("input")) is None:
        return _generated(settings, depths or [DEFAULT_DEPTH], options.get("n", DEFAULT_N) or 0)
    task = settings.task
    problems, entries = _read(task, given, options)
    entries = grouped(entries, problems, options.get("by"))
    is_sampled = isinstance(task, QuestionTask) and options.get("n") is not None
    problems.ignores_seed = isinstance(given, str | os.PathLike) and not is_sampled
    for seed in settings.seeds:
        own = entries
        if not isinstance(given, str | os.PathLike):
            own = [each for each, row in zip(entries, given, strict=True) if _is_for(seed, row)]
        chosen = _chosen(own, depths, seed if is_sampled else None, options)
        if not chosen:
            raise FactorError(f"No problem is left of the {len(entries):,} in {problems.source}.")
        require_few_enough(settings, len(chosen) * len(settings.seeds))
        if len(chosen) < len(own):
            text = (
                f"The options choose {len(chosen):,} of {len(own):,} problems in {problems.source}"
            )
            if is_sampled:
                text += ", by each seed" if settings.seeds[1:] else f", by seed {seed}"
            elif options.get("n") is not None:
                text += ", taking the first that fit"
            problems.notices.append(Notice(f"{text}."))
        for each in chosen:
            problems.add_problem(each.problem, each.item)
        problems.end_seed(seed)
    return problems


def _generated(settings: RunSettings, depths: list[int], n: int) -> ProblemSet:
    """Generate up to `n` problems at each depth, for each seed of the run.

    If the run tries several values of a task setting, such as the number of `distractors`, each
    problem is written out once for each combination of values.
    """
    task, problems = settings.task, ProblemSet(settings.task)
    most = require_amount(task, depths, n, len(settings.seeds))
    if (
        n > MOST_TO_ENUMERATE or settings.seeds[1:]
    ):  # otherwise drawing is quick, and may give fewer
        require_few_enough(settings, most)
    for seed in settings.seeds:
        problems.add(draw_items(task, depths, n, seed, problems.notices.append, settings.split))
        problems.end_seed(seed)
    if (tellings := task_variants_of(settings.sweep)) != [{}]:
        tasks = [with_settings(task, telling) for telling in tellings]
        require_amount(tasks[-1], depths, n, len(settings.seeds) * len(tasks))
        problems.retell(tasks)
    return problems


def _read(
    task: Task, given: PathLike | Sequence[_Row], options: RunOptions
) -> tuple[ProblemSet, list["InputRow"]]:
    """Read the user's problems from a file or a list, and any file of few-shot examples.

    Return a problem set that holds the notices and examples but no problems yet, and the rows read.
    """
    from factor.api.files import read_examples, read_input

    if isinstance(given, str | os.PathLike):
        problems = ProblemSet(task, Path(given).name)
        entries, problems.notices = read_input(task, Path(given), options)
    else:
        problems = ProblemSet(
            task, f"the given {'texts' if kind_of(task).is_worded else 'expressions'}"
        )
        if not isinstance(task, QuestionTask) or all(isinstance(each, str) for each in given):
            entries = [_entry(task, each, options.get("by")) for each in given]
        else:
            entries, _ = read_input(task, [_as_record(each) for each in given], options)
    if examples := options.get("examples"):
        problems.examples, notices = read_examples(task, Path(examples))
        problems.notices += notices
    return problems, entries


def _entry(task: Task, given: _Row, by: str | None) -> "InputRow":
    """Parse one problem, given as text or as a row. `by` names the field that holds its group."""
    from factor.api.problems import problem_of_row, typed_problem
    from factor.importers.entries import InputRow, group_name

    if isinstance(given, str):
        return InputRow("", *typed_problem(task, given), given)
    problem, item = problem_of_row(task, given)
    return InputRow("", problem, item, problem.asked, group=group_name(given.get(by or "")))


def _as_record(given: _Row) -> Mapping[str, Any]:
    """Convert a problem given as a string or a dict to a dict with the key "question".

    A "text" key is renamed to "question" if there is none. Strings and dicts may be mixed in one
    list, so they need the same key.
    """
    if isinstance(given, str):
        return {"question": given}
    is_renamed = "question" not in given and "text" in given
    return {"question" if is_renamed and key == "text" else key: given[key] for key in given}


def _is_for(seed: int, row: _Row) -> bool:
    """Return whether a row is used with this seed. Its `seeds` field may limit it to some seeds."""
    return isinstance(row, str) or seed in row.get("seeds", [seed])


def grouped(
    entries: Sequence["InputRow"], problems: ProblemSet, by: str | None
) -> list["InputRow"]:
    """Return the rows with each problem assigned to its group, by the value of the field `by`.

    The groups are also recorded on `problems`. If `by` is None, the rows are returned unchanged.
    """
    if by is None:
        return list(entries)
    if entries and not any(entry.group for entry in entries):
        raise FactorError(f"--by {by} names no field that any row of {problems.source} has.")
    names = [(entry.group or "(none)").encode(errors="replace").decode() for entry in entries]
    # Sorted so that level 10 follows level 9.
    ordered = sorted(set(names), key=lambda name: (len(name) * name.isdecimal(), name))
    if len(ordered) > _MOST_GROUPS:
        raise FactorError(
            f"--by {by} would make {len(ordered):,} groups; the limit is {_MOST_GROUPS}. Name a "
            "field whose values repeat."
        )
    problems.by, problems.groups = by, dict(enumerate(ordered, 1))
    return [
        replace(each, problem=replace(each.problem, group=Group(ordered.index(name) + 1, name)))
        for each, name in zip(entries, names, strict=True)
    ]


def _chosen(
    entries: Sequence["InputRow"], depths: list[int] | None, seed: int | None, options: RunOptions
) -> list["InputRow"]:
    """Return the rows that pass the depth, length and split filters, at most n per depth or group.

    With no `seed`, the first n are taken. With a seed, a random sample is. File order is kept.
    """
    seen: Counter[int] = Counter()
    least, most = options.get("min_length") or 0, options.get("max_length") or float("inf")
    n, places = options.get("n"), range(len(entries))
    chosen = []
    for at in places if seed is None else shuffled(places, f"sample {seed}"):
        problem = entries[at].problem
        length = len(problem.expression or problem.text)
        is_in_split = options.get("split") in (None, split_of(problem.id))
        if is_in_split and (depths is None or problem.depth in depths) and least <= length <= most:
            seen[problem.level] += 1
            if n is None or seen[problem.level] <= n:
                chosen.append(at)
    return [entries[at] for at in sorted(chosen)]
