import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted_server import ScriptedServer

import factor


def sql(statement):
    with closing(sqlite3.connect("runs/factor.db")) as db, db:
        return db.execute(statement).fetchall()


def sent(**options):
    return sum(row.calls_sent for row in factor.run(**options).totals)


def test_a_larger_n_reuses_the_smaller_ones_calls(model_that):
    options = {"agent": "direct", "model": model_that(lambda _: "1")}
    assert [sent(n=n, **options) for n in (5, 5, 8)] == [5, 0, 3]


def test_whatever_can_change_a_reply_changes_the_key(model_that):
    model = model_that(lambda _: "1")
    base = {"input": ["(1*0)+1"], "agent": "direct", "model": model}
    changes = [{}, {"k": 3}, {"shot_seed": 1}, {"max_tokens": 9}, {"temperature": 1}]
    changes += [{"model": f"other={model}"}, {"temperature": 1, "seed": 1}]
    changes += [{"temperature": 1, "repeats": 2}]
    assert [sent(**base | change) for change in changes] == [1] * len(changes)


def test_samples_never_collapse_into_one(model_that):
    model = model_that(lambda _: None)
    assert sent(input=["(1*0)+(1*0)"], agent="recursive", model=model) == 2
    assert sent(input=["(1*0)+(1*0)"], agent="recursive", model=model, temperature=1) == 3


def test_fresh_asks_anew_and_overwrites_nothing(model_that):
    said = ["1"]
    options = {"n": 4, "agent": "direct", "model": model_that(lambda _: said[0])}
    first = factor.run(**options)
    said[0] = "Pass."
    assert factor.run(fresh=True, **options).rows[0].outcomes["unparsed"] == 4
    replayed = factor.replay(first.run)
    assert (str(replayed), replayed.changed) == (str(first), [])
    assert sql("SELECT count(*) FROM calls") == [(8,)]


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_an_unfinished_fresh_run_goes_on_even_after_an_upgrade(model_that, is_upgraded):
    failing = {"(1*1)"}

    def script(request):
        if request.expression in failing:
            raise factor.ServiceError("down")

    options = {"input": ["1*0", "1*1"], "agent": "direct", "model": model_that(script)}
    assert sent(fresh=True, **options) == 1
    if is_upgraded:
        sql("UPDATE runs SET fingerprint = 'old', plan = replace(plan, 'no reasoning', 'old')")
    failing.clear()
    assert [sent(fresh=True, **options) for _ in range(2)] == [1, 2]


def test_replay_needs_no_server_socket_or_torch(cli, python):
    with ScriptedServer(lambda call: str(len(call.prompt) % 2)) as server:
        ran = cli("run", "nested", "--n", 6, "--model", f"openai/test@{server.url}")
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "openai", "tiktoken"]))
def refuse(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(refuse)
from factor.cli import main
main()
"""
    replayed = python("-c", script, "replay", "latest")
    assert (ran.code, replayed.code, replayed.out) == (0, 0, ran.out)


def test_replay_uses_the_stored_templates_and_task():
    factor.init()
    result = factor.run(n=3, model="sim/noisy:0.1")
    for path in (*Path("prompts").rglob("*.j2"), *Path("tasks").iterdir()):
        path.write_text("{% broken")
    replayed = factor.replay()
    assert (str(replayed), replayed.missing) == (str(result), [])


def test_replay_names_a_missing_call(cli):
    factor.run(input=["1*0", "1*1"], agent="direct", model="sim/oracle")
    sql("DELETE FROM calls WHERE question LIKE '(1*0)%'")
    replayed = cli("replay", "latest")
    assert replayed.code == 1
    assert "Missing" in replayed.err
    assert "(1*0)" in replayed.err


def test_replay_reports_a_changed_verdict():
    factor.run(input=["1*0"], agent="direct", model="sim/oracle")
    sql("UPDATE calls SET text = '1'")
    replayed = factor.replay()
    assert replayed.rows[0].accuracy == 0
    assert "the outcome was correct, and is now wrong" in replayed.changed[0]


def test_traces_do_not_depend_on_timing():
    import asyncio
    from random import Random

    from factor.models.simulated import SimulatedBackend

    def trace(seed):
        rng = Random(seed)

        class Slow(SimulatedBackend):
            async def complete(self, request, key):
                await asyncio.sleep(rng.random() / 1000)
                return await super().complete(request, key)

        factor.register_model("slow", Slow)
        options = {"agent": "factored", "model": "slow/noisy:0.05", "db": f"{seed}.db"}
        return list(factor.run("branched", depth=2, n=3, k=1, **options).attempts())

    assert trace(0) == trace(1)


def test_a_store_of_format_1_opens_replays_and_still_serves_as_a_cache():
    """Never make this file again: it stands for what users have stored."""
    packed = Path(__file__).parents[1] / "data" / "store-format-1.db.gz"
    Path("runs").mkdir()
    Path("runs/factor.db").write_bytes(gzip.decompress(packed.read_bytes()))
    stored, replayed = factor.load(), factor.replay()
    assert (len(list(stored.attempts())), replayed.missing, replayed.changed) == (8, [], [])
    assert str(replayed) == str(stored)
    agents = [row.agent for row in stored.rows]
    assert sent(depth=2, n=2, k=1, model="sim/noisy:0.2", agent=agents) == 0


def test_a_store_and_a_bundle_of_format_2_open_whole_and_the_store_still_serves_as_a_cache():
    """Never make these files again: they stand for what users have stored."""
    data = Path(__file__).parents[1] / "data"
    Path("runs").mkdir()
    Path("runs/factor.db").write_bytes(
        gzip.decompress((data / "store-format-2.db.gz").read_bytes())
    )
    for name in ("questions", data / "bundle-format-2.bundle"):
        stored, replayed = factor.load(name), factor.replay(name)
        assert [(row.group, row.correct) for row in stored.rows] == [("easy", 1)] * 2 + [
            ("hard", 0)
        ] * 2
        assert [each.problem.label for each in stored.attempts()] == ["15", "15", "16", "16"]
        places = {(each.problem.depth, each.problem.group.name) for each in stored.attempts()}
        assert places == {(0, "easy"), (0, "hard")}
        assert (replayed.missing, replayed.changed) == ([], [])
    assert [row.correct for row in factor.replay("story").rows] == [1, 1, 1, 2]
    again = factor.run("story-arithmetic", depth=2, n=3, k=2, model="sim/noisy:0.25")
    assert sum(row.calls_sent for row in again.rows) == 0


def test_a_store_and_a_bundle_of_format_3_open_whole_and_no_prompt_is_paid_for_again(model_that):
    """Never make these files again: they stand for what users have stored."""
    data = Path(__file__).parents[1] / "data"
    Path("runs").mkdir()
    Path("runs/factor.db").write_bytes(
        gzip.decompress((data / "store-format-3.db.gz").read_bytes())
    )
    text = "It rained all day. " * 120 + "Ada has 7 pens."
    for name in ("equations", "multistep", data / "bundle-format-3.bundle"):
        (attempt,) = factor.load(name).attempts()
        assert attempt.predicted == "7" and text in attempt.problem.text
        assert "[[document" not in repr(attempt.nodes)
        assert factor.replay(name).missing == []
    Path("pens.txt").write_text(text)
    model = model_that(lambda request: "", "old")
    again = factor.ask("How many has Ada?", document="pens.txt", model=model, agent="multistep")
    assert (again.answer, again.calls_sent) == ("7", 0)
    # Only the worksheets are new. The goal and the equation come from the cache.
    assert factor.ask("How many has Ada?", document="pens.txt", model=model).answer == "7"
    assert {request.role for request in model_that.requests} == {"worksheet"}


def test_a_replay_names_what_is_missing_and_what_has_changed():
    models = ["sim/noisy:0.2", "sim/oracle"]
    factor.run(depth="2,3", n=5, agent=["direct", "multistep", "recursive"], model=models)
    sql("DELETE FROM calls WHERE role = 'work' AND id % 2")
    sql("UPDATE attempts SET outcome = 'refused' WHERE agent = 'direct' AND position < 5")
    alone = factor.replay()
    assert len(alone.missing) > 5
    assert len(alone.changed) == 10
