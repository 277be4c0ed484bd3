from pathlib import Path

import pytest

import factor


def by_kind(probe):
    return {row.kind: row for row in probe.rows}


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
