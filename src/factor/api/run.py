"""Implements `factor.run` and its variants, which run agents on problems."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Unpack, cast

from factor.api.inputs import problems_of_run
from factor.catalog.code import announcing
from factor.errors import FactorError
from factor.options.config import read_config
from factor.options.declared import AgentOptions, RunOptions
from factor.options.values import as_list
from factor.report.result import Result
from factor.report.terminal.lines import announce_code
from factor.report.terminal.progress import Progress
from factor.results.forecast import Forecast
from factor.runner.blocking import block_on
from factor.runner.dry_run import forecast_run
from factor.runner.logprobs import require_candidates
from factor.runner.planning import read_settings, with_examples_at_hand
from factor.runner.recording import record_run
from factor.runner.session import Session
from factor.runner.setup import new_session


class _DefaultTask(str):
    """A string type that marks the default task, to tell it from a task that the caller names."""


_UNNAMED = _DefaultTask("nested")


def run(task: str = _UNNAMED, **options: Unpack[RunOptions]) -> Result:
    """Run agents on a task's problems, check every step, store the run, and return its results.

    The options are named after the flags of `factor run`, such as `depth`, `n`, `k` and `max_cost`.
    `depth`, `k` and `seed` each take a number, a range such as "2-6", or a list. `agent` and
    `model` take one value or a list. `input` is a file, or a list of problems. An agent may be a
    strategy function, and a `factor.Model` holds a model's other settings. `config` is a TOML file
    of options, which the options given here override. `sweep={"temperature": [0, 1]}` varies a
    setting. `progress=True` shows the header and the progress bar.

    Raise FactorError for bad input or set-up. If some model calls fail, the result's `complete` is
    false. Call `run` again to retry them.
    """
    return block_on(arun(task, **options))


async def arun(task: str = _UNNAMED, **options: Unpack[RunOptions]) -> Result:
    """Run agents on a task's problems as `run` does, from async code."""
    return await run_as("run", task, options)


def solve(expression: str, task: str = "nested", **options: Unpack[AgentOptions]) -> Result:
    """Run an agent on one problem, and return the result. The default agent is `recursive`.

    The result's `attempts()` gives the calls that were made and their verdicts.
    """
    chosen = cast(RunOptions, options)
    chosen["input"], chosen["agent"] = [expression], options.get("agent") or "recursive"
    return block_on(run_as("solve", task, chosen))


def dry_run(task: str = _UNNAMED, **options: Unpack[RunOptions]) -> Forecast:
    """Estimate the prompts, calls, tokens and price of `run`, leaving out calls that are cached.

    No model is called, and nothing is stored. Replies that are not cached are assumed to be
    correct.
    """

    async def forecast(chosen: RunOptions) -> Forecast:
        """Estimate a run, and also with one shared example set if each problem has its own."""
        with _session(task, chosen, is_dry=True) as session:
            found, plan = await forecast_run(session), session.plan
        if not plan.shots_per_problem:
            return found
        shared = await forecast({**chosen, "shot_seed": plan.seed, "progress": False})
        return replace(found, with_one_set=shared)

    return block_on(forecast(options))


async def run_as(kind: str, task: str, options: RunOptions) -> Result:
    """Evaluate agents on a task's problems, store the run, and return its results.

    `kind` is the name of the command that started the run. It is stored too, and `factor list`
    shows it.
    """
    with _session(task, options, is_dry=False) as session:
        return Result.of(await record_run(session, kind), session.store)


def _session(task: str, options: RunOptions, *, is_dry: bool) -> AbstractContextManager[Session]:
    """Merge the options with any config file, load the task and problems, and return a session.

    The session is a context manager. `is_dry` makes it a session for a dry run.
    """
    config = read_config(options.get("config"))
    if config.command.get("dry_run") and not is_dry:
        raise FactorError(f"{options['config']} asks for a dry run. Call factor.dry_run instead.")
    if not isinstance(task, str):
        raise FactorError(f"The task must be a name, or a TOML file's path as text, not {task!r}.")
    options = config.under(options)
    task = config.task or str(task) if task is _UNNAMED else task
    with announcing(announce_code) if options.get("progress") else nullcontext():
        settings = read_settings(task, options, config.files)
    problems = problems_of_run(settings, options)
    if options.get("logprobs"):
        require_candidates(settings.task, problems.problems)
    each_k: list[Any] = settings.sweep.get("k") or as_list(options.get("k"))
    settings = with_examples_at_hand(settings, problems, max(each_k, default=None))
    # A dry run supposes that every reply is right, so its scores mean nothing.
    progress = Progress(options.get("progress", False), shows_scores=not is_dry)
    return new_session(settings, problems, options, progress, is_dry=is_dry)
