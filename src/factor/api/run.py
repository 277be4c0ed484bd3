"""Runs agents on problems."""

from typing import Unpack, cast

from factor import __version__
from factor.api.blocking import block_on
from factor.api.options import AgentOptions, RunOptions
from factor.api.problems import read_problem
from factor.api.result import Result
from factor.api.setup import prepared
from factor.results.summary import summarise
from factor.runner.running import execute


def run(task: str = "nested", **options: Unpack[RunOptions]) -> Result:
    """Run agents on a task's problems, check every step, and store it all.

    The options are the flags of `factor run`: `depth` (3, "2-6" or a list), `k`, `n`, `agent` and
    `model` (one or a list), `seed`, `base_url`, `temperature`, `max_tokens`, `concurrency`,
    `repeats`, `shot_seed`, `shot_depth`, `min_length`, `max_length`, `input` (a file, or a list of
    expressions), `problem_field`, `label_field`, `skip_bad`, `fresh`, `max_cost` and `db`.
    `progress=True` shows the header and the progress bar. A `factor.Model` in the place of a
    model's name holds its other settings.

    Raises FactorError for bad input or set-up. If some calls fail, `complete` is false on the
    result, and the same call again fills the holes.
    """
    return block_on(arun(task, **options))


async def arun(task: str = "nested", **options: Unpack[RunOptions]) -> Result:
    """The async twin of `run`."""
    return await _run("run", task, options)


def solve(expression: str, task: str = "nested", **options: Unpack[AgentOptions]) -> Result:
    """Run one problem, by default with the `recursive` agent. See the result's `attempts()`."""
    read_problem(expression, task)
    chosen = cast(RunOptions, options)
    chosen["input"], chosen["agent"] = [expression], options.get("agent") or "recursive"
    return block_on(_run("solve", task, chosen))


async def _run(kind: str, task: str, options: RunOptions) -> Result:
    with prepared(task, options) as setup:
        fresh, max_cost = options.get("fresh", False), options.get("max_cost")
        record, scores = await execute(setup, kind, __version__, fresh=fresh, max_cost=max_cost)
        return Result.of(summarise(record, setup.task, setup.problems, scores), setup.store)
