"""Deleting runs and replies changes no other run, even one that is under way."""

import asyncio
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from scripted_server import ScriptedServer

import factor

SMALL = {"agent": "direct", "n": 4, "model": "sim/oracle"}
FACTOR = (sys.executable, "-c", "from factor.cli import main; main()")


def sql(query):
    with closing(sqlite3.connect("runs/factor.db")) as store, store:
        return store.execute(query).fetchall()


def right_sum(call):
    first, second = re.findall(r"(\d+) ?\+ ?(\d+)", call.prompt)[-1]
    return str(int(first) + int(second))


@contextmanager
def run_held_at_its_last_call():
    """`small` has five replies. `large`, in another process, has reused them, and waits."""
    has_arrived, may_go = threading.Event(), threading.Event()

    async def script(call):
        if "77" in call.prompt:
            has_arrived.set()
            await asyncio.to_thread(may_go.wait, 60)
        return right_sum(call)

    sums = [f"{each}+1" for each in range(10, 15)]
    Path("sums.txt").write_text("\n".join([*sums, "77+1"]))
    with ScriptedServer(script) as server:
        options = {"agent": "direct", "k": 0, "model": f"openai/m@{server.url}"}
        factor.run("nested-arithmetic", input=sums, name="small", **options)
        flags = [f"--{name}={value}" for name, value in options.items()]
        command = [*FACTOR, "run", "nested-arithmetic", "--input=sums.txt", "--name=large", *flags]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                assert has_arrived.wait(60)
                yield process, may_go
            finally:
                may_go.set()
                process.kill()


def test_a_live_run_and_the_replies_that_it_has_used_are_not_deleted(cli):
    with run_held_at_its_last_call() as (process, may_go):
        refused = cli("delete", "large", "--yes")
        assert refused.code == 2 and "still running" in refused.words
        assert factor.delete("small", replies=True) == 0
        may_go.set()
        assert process.wait(60) == 0
    replayed = factor.replay("large")
    assert (replayed.totals[0].correct, replayed.missing, replayed.changed) == (6, [], [])
    assert not list(Path("runs").glob("*-live-*"))


def test_a_run_that_was_killed_can_be_deleted(cli):
    with run_held_at_its_last_call() as (process, _):
        process.kill()
        process.wait()
    assert factor.list_runs()[0].status == "running"
    assert cli("delete", "large", "--yes", "--replies").code == 0
    assert [run.plan.name for run in factor.list_runs()] == ["small"]
    assert not list(Path("runs").glob("*-live-*"))


def test_no_reply_gets_the_id_of_a_deleted_one():
    ids = []
    for _ in range(3):
        result = factor.run(**SMALL)
        ids += sql("SELECT id FROM calls")
        assert factor.delete(result, replies=True) == 4
    assert len(set(ids)) == 12


WORKER = """
import random, sys, factor

rng = random.Random(sys.argv[1])
for _ in range(12):
    result = factor.run(
        model="sim/oracle", agent=["direct", "recursive"], k=1, depth=2,
        n=rng.randint(2, 12), seed=rng.randint(0, 1),
    )
    assert all(row.correct == row.n > 0 for row in result.rows), result
    replayed = factor.replay(result.run)
    assert (replayed.missing, replayed.changed) == ([], [])
    print(factor.delete(result, replies=True))
"""


@pytest.mark.slow
def test_runs_and_deletes_in_several_processes_change_no_score():
    commands = ([sys.executable, "-c", WORKER, str(seed)] for seed in range(3))
    workers = [subprocess.Popen(each, stdout=subprocess.PIPE, text=True) for each in commands]
    deleted = [int(count) for each in workers for count in each.communicate()[0].split()]
    assert [each.returncode for each in workers] == [0, 0, 0]
    assert sum(deleted) > 0 and sql("SELECT count(*) FROM calls") == [(0,)]


def test_a_name_that_has_gone_is_not_taken_for_the_start_of_an_id(cli):
    other = factor.run(**SMALL).run
    named = factor.run(name=other[0], **SMALL).run
    ran = cli("delete", other[0], "--yes")
    assert ran.code == 0 and f"{named} ({other[0]})" in ran.words
    for start in (other[0], other[:7]):
        ran = cli("delete", start, "--yes")
        assert ran.code == 2 and "8 characters" in ran.words
        with pytest.raises(factor.FactorError, match="No run is named"):
            factor.delete(start)
    assert other in cli("delete", other, "--yes").words and factor.list_runs() == []


def test_looking_at_a_store_keeps_the_locks_of_a_run_in_the_same_process(model_that, python):
    """Without them, the next process to close the store would remove its log."""
    has_log = []

    def script(request):
        factor.load("latest")
        python("-c", "import factor; factor.list_runs()")
        has_log.append(Path("runs/factor.db-wal").exists())

    factor.run(**SMALL | {"n": 1, "model": model_that(script)})
    assert has_log == [True]
