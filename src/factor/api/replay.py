"""Implements `factor.replay`, which repeats a stored run from its stored replies."""

from dataclasses import replace

from factor.options.declared import PathLike
from factor.report.result import Result, RunName, located
from factor.report.terminal.progress import Progress
from factor.runner.blocking import block_on
from factor.runner.replay import replay_run
from factor.runner.setup import stored_session


def replay(run: RunName = "latest", *, db: PathLike | None = None) -> Result:
    """Run a stored run's agents again on its stored replies, with no model and no network.

    In the result, `missing` names the calls that are not stored, and `changed` names the verdicts
    that differ from the stored ones. Nothing is written.
    """
    return block_on(_replay(*located(run, db)))


async def _replay(name: PathLike, db: PathLike | None) -> Result:
    """Replay the named run, and return its result with the missing calls and changed verdicts."""
    with stored_session(name, db, Progress(False)) as (run, session):
        summary, missing, changed = await replay_run(run, session)
    return replace(Result.of(summary, session.store), missing=missing, changed=changed)
