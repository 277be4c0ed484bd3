"""Replays a stored run."""

from dataclasses import replace

from factor.options.declared import PathLike
from factor.report.result import Result, RunName, located
from factor.report.terminal.progress import Progress
from factor.runner.blocking import block_on
from factor.runner.replay import replay_run
from factor.runner.setup import stored_session


def replay(run: RunName = "latest", *, db: PathLike | None = None) -> Result:
    """Drive a run's agents again from its stored replies, with no model and no network.

    The result's `missing` names the calls that are not stored, and its `changed` the verdicts
    that differ from the stored ones. Nothing is written.
    """
    return block_on(_replay(*located(run, db)))


async def _replay(name: PathLike, db: PathLike | None) -> Result:
    with stored_session(name, db, Progress(False)) as (run, session):
        summary, missing, changed = await replay_run(run, session)
    return replace(Result.of(summary, session.store), missing=missing, changed=changed)
