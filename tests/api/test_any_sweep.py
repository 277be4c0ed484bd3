"""`--sweep`, over the settings of agents, models and tasks."""

from pathlib import Path

import pytest
from scripted_server import ScriptedServer, refusal, reply

import factor

ORACLE = ("--model", "sim/oracle")


def test_k_is_short_for_a_sweep_and_shares_its_replies():
    short = factor.run(k="0,2", n=3, agent="direct", model="sim/noisy:0.3")
    long = factor.run(sweep={"k": [2, 0]}, n=3, agent="direct", model="sim/noisy:0.3")
    assert [row.sweep for row in long.rows] == [{"k": 0}, {"k": 2}]
    assert str(short) == str(long) and not any(row.calls_sent for row in long.rows)


def test_a_grid_compares_rows_that_differ_in_one_key_and_leaves_out_idle_settings(cli):
    sweep = ("--sweep", "filler-tokens=0,8", "--sweep", "temperature=0,.5")
    agents = ("--agent", "direct", "--agent", "direct-padded")
    result = cli("run", "nested", "--n", 2, *ORACLE, *agents, *sweep, "--json").json
    assert [(row["agent"], *row["sweep"].values()) for row in result["rows"]] == [
        *(("direct", t) for t in (0, 0.5)),
        *(("direct-padded", f, t) for f in (0, 8) for t in (0, 0.5)),
    ]
    assert sum(each["depth"] is None for each in result["comparisons"]) == 1 + 4 + 4
    figure = factor.load().plot("accuracy-by-filler-tokens")
    assert [each.get_text() for each in figure.axes[0].get_xticklabels()] == ["0", "8"]


def test_a_models_setting_is_swept_replayed_and_shares_replies_with_a_run_of_its_own(cli):
    def script(call):
        return reply(call, "1" if call.body["reasoning_effort"] == "high" else "0", reasoning="Hm.")

    with ScriptedServer(script) as server:
        run = ("run", "nested", "--n", 4, "--agent", "direct", "--model", f"openai/m@{server.url}")
        cli(*run, "--reasoning-effort", "low")
        rows = cli(*run, "--sweep", "reasoning_effort=low,high", "--json").json["rows"]
        assert [(row["model"], row["calls_sent"]) for row in rows] == [
            ("openai/m", 0),
            ("openai/m", 4),
        ]
        assert [each.predicted for each in factor.load().attempts(1)] == ["0", "1"]
        Path("again.toml").write_text(cli("export", "latest", "--format", "config").out)
        again = cli("run", "--config", "again.toml", "--json").json["rows"]
        assert [(row["sweep"], row["calls_sent"]) for row in again] == [
            (r["sweep"], 0) for r in rows
        ]
    assert factor.replay().complete
    assert factor.compare("latest").differences["model.effort"].keys() == {
        f"direct:reasoning_effort={effort}" for effort in ("low", "high")
    }


def test_distractors_are_swept_over_the_same_problems_as_in_runs_of_their_own(cli):
    options = {"n": 3, "depth": "2,3", "k": 1, "agent": "multistep", "model": "sim/noisy:0.1"}
    options |= {"seed": "0,1"}
    swept = factor.run("story-arithmetic", sweep="distractors=0,4", **options)
    assert [row.n for row in swept.totals] == [12, 12] and swept.comparisons[0].n == 12
    assert str(factor.replay(swept)) == str(swept)
    Path("again.toml").write_text(cli("export", "latest", "--format", "config").out)
    assert str(factor.run(config="again.toml")) == str(swept)
    for count, row in zip((0, 4), swept.totals, strict=True):
        (alone,) = factor.run("story-arithmetic", distractors=count, **options).totals
        assert (alone.calls_sent, alone.tokens_in) == (0, row.tokens_in)


def test_a_flag_replaces_what_a_config_sweeps_and_a_sweep_what_it_sets():
    Path("c.toml").write_text('n = 1\nagent = "direct"\nk = 1\n[sweep]\ntemperature = [0, 1]\n')
    (row,) = factor.run(config="c.toml", model="sim/oracle", temperature=0.5).rows
    assert (row.sweep, row.k) == ({}, 1)
    assert len(factor.run(config="c.toml", model="sim/oracle", sweep="k=0,2").rows) == 4


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--sweep temprature=0,1", "Did you mean 'temperature'"),
        ("--sweep temperature", "Write KEY=A,B"),
        ("--sweep temperature=0,,1", "Cannot read the values"),
        ("--sweep temperature=0,hot", "temperature"),
        ("--sweep temperature=0,NaN", "temperature"),
        ("--sweep temperature=0,1 --temperature 1", "both set and swept"),
        ("--sweep k=0,1 --sweep k=2", "swept twice"),
        ("--sweep depth=1,2", "--depth takes several values"),
        ("--sweep k=0-99 --sweep votes=0-99", "at most 1,000 combinations"),
        ("--sweep chunk=0,2 --agent direct", "would do nothing"),
        ("--sweep distractors=0,2", "--distractors on nested"),
        ("--sweep reasoning_effort=low,high", "are the same"),
    ],
)
def test_a_bad_sweep_is_refused(cli, flags, words):
    done = cli("run", "nested", *ORACLE, *flags.split())
    assert done.code == 2 and words in done.words


@pytest.mark.parametrize(
    ("model", "sweep"),
    [
        ("openai/m", "thinking_budget=0,64"),
        ("ollama/m", "thinking_budget=0,64"),
        ("anthropic/claude-opus-5", "thinking_budget=0,2048"),
        ("anthropic/claude-haiku-4-5", "thinking_budget=512,2048"),
        ("gemini/gemini-3.8-flash", "temperature=0,1"),
        ("openai/m", "dtype=float32,bfloat16"),
        ("openai/m", "filler_in=reply,user"),
    ],
)
def test_what_a_back_end_cannot_do_is_refused_before_any_call(model, sweep):
    with ScriptedServer() as server, pytest.raises(factor.FactorError, match=r"cannot|the same"):
        factor.run(model=f"{model}@{server.url}", sweep=sweep)
    assert not server.calls


def test_a_sweep_stops_once_the_server_refuses_what_is_swept():
    def script(call):
        return refusal("temperature") if "temperature" in call.body else "1"

    with ScriptedServer(script) as server, pytest.raises(factor.FactorError, match="heed temper"):
        factor.run(model=f"openai/m@{server.url}", sweep="temperature=0,0.5", agent="multistep")


def test_past_a_number_each_is_compared_with_the_best_and_tests_allow_for_every_pair(cli):
    models = [f"m{at}=sim/noisy:{at / 60}" for at in reversed(range(30))]
    result = factor.run("nested-arithmetic", n=30, depth=2, agent="direct", model=models)
    pooled = [each for each in result.comparisons if each.depth is None]
    assert len(pooled) == 29 and len({each.a for each in pooled}) == 1
    clearest = min(pooled, key=lambda each: each.p)
    assert clearest.p_holm == pytest.approx(clearest.p * 30 * 29 / 2)
    for command in ("compare", "show"):
        assert "only with the best" in cli(command, "latest").words
