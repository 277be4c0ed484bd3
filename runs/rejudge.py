"""Judges recorded runs again with today's checker, and saves each in place. No reply changes.

python runs/rejudge.py runs/recorded/*.bundle
"""

import sys
from pathlib import Path

from factor.judging.judge import judge
from factor.report.terminal.progress import Progress
from factor.results.scores import score
from factor.runner.setup import stored_session
from factor.store import runs
from factor.store.bundle import write_bundle


def rejudge(path: Path) -> None:
    with stored_session(path, None, Progress(False)) as (run, session):
        store = session.store
        before = list(runs.load_attempts(store, run))
        after = [judge(session.task, attempt) for attempt in before]
        changed = sum(score(old) != score(new) for old, new in zip(before, after, strict=True))
        if after != before:
            store.sql.execute("DELETE FROM attempts WHERE run = ?", (run.id,))
            runs.add_attempts(store, run.id, [(attempt, score(attempt)) for attempt in after])
            with path.open("wb") as out:
                write_bundle(store, run.id, out)
    print(f"{path.name}: {changed} of {len(before)} attempts are scored differently")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        rejudge(Path(name))
