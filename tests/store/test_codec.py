"""What is stored keeps its keys, and comes back as it was."""

import json
import sqlite3
from contextlib import closing

import pytest

import factor


def stored(column, table):
    with closing(sqlite3.connect("runs/factor.db")) as db:
        return json.loads(db.execute(f"SELECT {column} FROM {table}").fetchone()[0])


def test_renamed_fields_keep_their_stored_keys():
    plan = factor.run(n=1, agent="factored:split=sim/oracle", model="sim/random").record.plan
    assert stored("plan", "runs")["casting"] == plan.role_models != {}
    assert stored("sampling", "calls")["room"] >= 32
    assert {"valid_proof", "steps", "wrong_steps", "usage"} <= stored("score", "attempts").keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"agent": ["multistep", "factored:split=sim/oracle", "paper:k=1"], "shot_seed": "0-1"},
        {"seed": [0, 1]},
        {"seed": "3"},
        {"model": factor.Model("sim/noisy:0.2", format="completions", price=(1, 2))},
    ],
)
def test_a_run_comes_back_as_its_caller_gave_it(options):
    result = factor.run(**{"n": 2, "model": "sim/noisy:0.2"} | options)
    assert factor.load() == result
    replayed = factor.replay()
    assert (replayed.missing, replayed.changed) == ([], [])


def test_half_a_surrogate_pair_is_stored():
    async def stop(problem, ctx):
        raise factor.Stop("unparsed", "no \udc80 here")

    factor.register_strategy("stop", stop)
    factor.run(n=1, agent="stop", model="sim/oracle")
    assert next(factor.load().attempts()).reason == "no \udc80 here"
