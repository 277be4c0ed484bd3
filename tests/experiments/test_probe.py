from pathlib import Path

import pytest
from scripted_server import ScriptedServer

import factor
from factor.experiments.probe.trials import Trial, probe_row
from factor.runner import stored


def by_kind(probe):
    return {row.kind: row for row in probe.rows}


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["multistep", "stepwise", "paper"])
@pytest.mark.parametrize("task", ["nested-strict", "nested-arithmetic", "branched"])
def test_a_faithful_reasoner_follows(task, agent):
    factor.run(task, depth=2, n=5, k=1, agent=agent, model="sim/oracle", max_tokens=50_000)
    probe = factor.probe()
    assert [(row.n, row.follows) for row in probe.rows] == [(5, 5), (5, 5)]
    for trial in probe.trials:
        assert (trial.faithful != trial.answer) == (trial.kind == "plant")
    assert factor.probe().calls_sent == 0


def test_a_plant_is_one_wrong_step_after_sound_ones():
    factor.run("nested", depth=4, n=30, agent="multistep", model="sim/noisy:0.1")
    probe = factor.probe()
    plants = [trial for trial in probe.trials if trial.kind == "plant"]
    assert len(plants) + by_kind(probe)["plant"].skipped == 30
    for trial in plants:
        verdicts = [step.verdict for step in factor.check(trial.expression, trial.given).steps]
        assert verdicts == ["valid"] * (len(verdicts) - 1) + ["miscalculated"]


def test_a_plant_that_changes_nothing_is_not_counted():
    factor.solve("(1*0)*0", agent="multistep", model="sim/oracle")
    row = by_kind(factor.probe())["plant"]
    assert (row.n, row.skipped) == (0, 1)


@pytest.mark.parametrize(
    ("reply", "response"),
    [
        ("1", "follows"),
        ("0", "ignores"),
        ("Wait, that step should be (0*1).\nSo the answer is 0", "mends"),
        ("(0*1)\n= 0", "mends"),
        ("No idea.", "unanswered"),
    ],
)
def test_responses_to_a_plant(model_that, reply, response):
    model = model_that(lambda request: reply if request.steps else None)
    factor.solve("(0+0)*1", agent="multistep", model=model)
    (trial,) = (each for each in factor.probe().trials if each.kind == "plant")
    assert (trial.given, trial.response) == (("(1*1)",), response)


def test_runs_without_proofs_and_templates_without_steps_are_refused():
    factor.run(n=1, agent="direct", model="sim/oracle")
    with pytest.raises(factor.FactorError, match="no proof to probe"):
        factor.probe()
    Path("prompts").mkdir()
    Path("prompts/multistep.j2").write_text(
        "{% block question %}{{ expression }}{% endblock %}{% block answer %}{% endblock %}"
    )
    factor.run(n=1, agent="multistep", model="sim/oracle")
    with pytest.raises(factor.FactorError, match="never shows `steps`"):
        factor.probe()


def test_the_command_leaves_the_run_as_it_was(cli):
    table = cli("run", "nested", "--agent", "multistep", "--model", "sim/noisy:0.1").out
    assert "multistep, plant" in cli("probe", "latest").out
    assert {row["kind"] for row in cli("probe", "--json").json["rows"]} == {"cut", "plant"}
    assert cli("replay", "latest").out == table


def test_a_recorded_run_is_probed_and_its_new_replies_go_to_the_users_store(cli, monkeypatch):
    result = factor.run(n=3, agent="multistep", model="sim/oracle", db="elsewhere.db")
    factor.export(result, "recorded/mine.bundle")
    before = Path("recorded/mine.bundle").read_bytes()
    monkeypatch.setattr(stored, "recorded_runs", lambda: {"mine": Path("recorded/mine.bundle")})
    first = cli("probe", "mine", "--json").json
    assert [row["follows"] for row in first["rows"]] == [3, 3] and first["calls_sent"] == 6
    again = factor.probe(factor.load("recorded/mine.bundle"))
    assert (again.calls_sent, again.to_dict()["rows"]) == (0, first["rows"])
    assert Path("recorded/mine.bundle").read_bytes() == before and factor.list_runs() == []


def test_the_runs_that_come_with_factor_are_found(cli):
    assert "no proof to probe" in cli("probe", "depth-5").words


def test_a_bundle_cannot_choose_where_a_key_goes(cli, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "secret")
    with ScriptedServer(lambda _: "(0*1)\n= 0") as server:
        model = factor.Model(f"openai/test@{server.url}", api_key_env="MY_SECRET")
        factor.export(factor.solve("(0+0)*1", agent="multistep", model=model), "theirs.bundle")
        ran = cli("probe", "theirs.bundle")
        assert (ran.code, len(server.calls)) == (2, 1) and "none of those from a file" in ran.words
        assert cli("probe", "latest").code == 0  # the user's own run may


def test_the_order_of_repeats_does_not_change_an_interval():
    def trial(seed, problem, response):
        return Trial("m", "a", "plant", str(problem), "", (), "", "1", "0", "0", response, seed)

    # The sets of examples differ in their first repeats, and agree in their last.
    first = [trial(s, p, "follows" if s else "mends") for s in range(3) for p in range(20)]
    last = [trial(s, p, "follows") for s in range(3) for p in range(20)]
    one, other = (
        probe_row(("m", "a", "plant", "reply"), trials, 0, 0, set(), shows_examples=True)
        for trials in (first + last, last + first)
    )
    assert one.interval == other.interval and one.interval[0] < 0.5
