"""A sweep is one run, and gives what its parts would give apart."""

import json
from pathlib import Path
from statistics import stdev

import pytest

import factor
from factor.results.stats import clustered_interval

NOISY = {"model": "sim/noisy:0.2", "agent": ["direct", "multistep"], "n": 6, "depth": "1-2"}


def sent(result):
    return sum(row.calls_sent for row in result.totals)


def test_a_sweep_pools_the_very_runs_that_it_stands_for():
    apart = {(k, s): factor.run(k=k, seed=s, **NOISY) for k in (0, 3) for s in (0, 1, 2)}
    swept = factor.run(k=[3, 0], seed="0-2", **NOISY)
    assert sent(swept) == 0 and len(swept.rows) == 8 and len(factor.list_runs()) == 7
    for row in swept.rows + swept.totals:
        parts = [
            next(r for r in each.rows + each.totals if (r.agent, r.depth) == (row.agent, row.depth))
            for (k, _), each in apart.items()
            if k == row.k
        ]
        assert (row.correct, row.n) == (sum(r.correct for r in parts), sum(r.n for r in parts))
        assert row.by_seed == {str(seed): r.accuracy for seed, r in enumerate(parts)}
        assert row.seed_sd == pytest.approx(stdev(r.accuracy for r in parts))
        if row.agent == "multistep":
            assert row.valid_proofs_seed_sd == pytest.approx(stdev(r.valid_proofs for r in parts))
    replayed = factor.replay(swept.run)
    assert (replayed.missing, replayed.changed, str(replayed)) == ([], [], str(swept))


def test_a_problem_that_several_seeds_draw_counts_once_in_the_interval():
    result = factor.run(model="sim/noisy:0.2", agent="direct", depth=1, n=10, seed="0-9", k=0)
    outcomes = {}
    for each in result.attempts():
        outcomes.setdefault(each.problem.id, []).append(each.outcome == "correct")
    clusters = [(sum(each), len(each)) for each in outcomes.values()]
    assert len(clusters) < result.rows[0].n == 100
    assert result.rows[0].interval == clustered_interval(clusters)


def test_each_seed_has_its_own_examples_unless_they_are_fixed():
    options = {"model": "sim/oracle", "agent": "direct", "n": 2, "seed": [5, 7]}
    assert [a.shot_seed for a in factor.run(**options).attempts()] == [5, 5, 7, 7]
    assert [a.shot_seed for a in factor.run(shot_seed=1, **options).attempts()] == [1] * 4


def test_flags_sweep_as_lists_do_and_a_second_one_adds(cli):
    common = ("run", "nested", "--model", "sim/oracle", "--agent", "direct", "--n", "2", "--json")
    rows = cli(*common, "--k", "0,2", "-k", "10", "--seed", "0-1", "--seed", "4").json["rows"]
    assert [(r["agent"], r["k"], list(r["by_seed"])) for r in rows] == [
        ("direct", k, ["0", "1", "4"]) for k in (0, 2, 10)
    ]
    assert cli(*common, "--seed", "-4").code == 0 and factor.load().record.plan.seeds == [-4]
    exported = [json.loads(line) for line in cli("export", "previous").out.splitlines()]
    assert {(e["agent"], e["k"], e["seed"]) for e in exported} == {
        ("direct", k, seed) for k in (0, 2, 10) for seed in (0, 1, 4)
    }


def test_an_agent_with_its_own_k_stands_outside_the_sweep():
    result = factor.run(model="sim/oracle", agent=["direct:k=5", "multistep"], k=[0, 1], n=1)
    assert [(r.agent, r.k) for r in result.rows] == [
        ("direct:k=5", 5),
        ("multistep", 0),
        ("multistep", 1),
    ]


def test_pairs_differ_in_one_thing_and_filters_take_the_plain_name():
    result = factor.run(k=[0, 2], **NOISY | {"model": ["a=sim/oracle", "b=sim/random"]})
    pairs = {(c.a, c.b) for c in result.comparisons if c.metric == "accuracy"}
    assert len(pairs) == 12 and ("a direct:k=0", "a multistep:k=2") not in pairs
    names = [each.name for each in factor.compare(result, agent="direct", model="b").systems]
    assert names == ["direct:k=0", "direct:k=2"]


def test_a_dry_run_prices_the_whole_sweep():
    options = NOISY | {
        "model": factor.Model("sim/oracle", price=(1, 2)),
        "k": [0, 4],
        "seed": [0, 1],
    }
    forecast = factor.dry_run(**options)
    assert forecast.calls_to_send == sent(factor.run(**options)) > 48


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"k": "0-500"}, "at most 100 values of --k"),
        ({"seed": range(10**12)}, "--seed takes from 1 to"),
        ({"seed": "0-999", "n": 10_000}, "or fewer seeds"),
        ({"seed": "0-99", "k": "0-49", "n": 1_000}, "20,000,000 attempts by one model"),
        ({"k": "two"}, "Cannot read --k 'two'"),
        ({"k": -1}, "--k must be from 0"),
        ({"k": [1.5]}, "--k takes whole numbers"),
        ({"k": []}, "--k takes from 1"),
        ({"n": "many"}, "--n takes a whole number"),
        ({"temperature": "hot"}, "--temperature takes a number"),
        ({"max_tokens": 0}, "--max-tokens must be from 1"),
        ({"distractors": 2}, "--distractors on nested"),
        ({"agent": 3}, "agent= takes a name, or a function"),
        ({"agent": lambda problem, ctx: "1"}, "async def"),
        ({"model": 3}, "--model takes a name"),
        ({"input": [3]}, "--input takes a file's path, or a list"),
        ({"name": "latest"}, "already means a run"),
        ({"name": "a/b"}, "Cannot call a run"),
    ],
)
def test_a_bad_argument_is_blamed_before_any_call(options, words):
    with pytest.raises(factor.FactorError, match=words) as refused:
        factor.run(**{"model": "sim/oracle"} | options)
    assert ".toml" not in str(refused.value) and not Path("runs").exists()


def test_commands_that_make_one_attempt_or_search_take_no_sweep():
    for command in (lambda: factor.frontier(k=[0, 1]), lambda: factor.ask("Why?", seed="0-1")):
        with pytest.raises(factor.FactorError, match="To sweep, use `run`"):
            command()


def test_a_function_is_an_agent(python):
    async def direct(problem, ctx):
        """Asks once."""
        return await ctx.ask("answer", problem.expression)

    result = factor.run(model="sim/oracle", agent=[direct, "multistep"], n=2, k=[0, 1])
    assert [(r.agent, r.accuracy) for r in result.rows[:2]] == [("direct", 1), ("direct", 1)]
    assert result.record.plan.agents[0].description == "Asks once."
    assert factor.replay(result.run).changed == []
    elsewhere = python("-m", "factor", "replay", "latest")
    assert elsewhere.code == 0 and "was not run" in elsewhere.words
