"""`probe --error-rate` finds a model that conditions on its errors, and clears others."""

from pathlib import Path
from random import Random

import pytest

import factor
from factor.catalog.tasks import load_task
from factor.records import ERRORS
from factor.tasks.graph import value_of

RATES = [0, 0.25, 0.5]
TASK = load_task("variables")


def model_slipping(chance_of_a_slip):
    """Return a script that works `variables` a line at a time, from the values shown so far."""

    def script(request):
        story = TASK.read_story(request.expression)
        rng = Random(f"{request.question} {request.steps}")
        values, lines, errors = story.values(TASK.apply), [], 0
        for place, name in enumerate(story.order):
            follows = value_of(story.formulas[name], values, TASK.apply)
            if place < len(request.steps):
                values[name] = int(request.steps[place].rpartition("=")[2])
            else:
                values[name] = follows + (rng.random() < chance_of_a_slip(story, place, errors))
                lines.append(story.worked(name, values))
            errors += values[name] != follows
        return "\n".join([*lines, f"The answer is {values[story.goal]}."])

    return script


BEHAVIOURS = {
    "conditions on its errors": lambda story, place, errors: 0.05 + 0.08 * errors,
    "finds some problems harder": lambda story, *_: Random(story.text).choice([0.01, 0.01, 0.4]),
    "tires along the proof": lambda story, place, errors: 0.03 * place,
}


@pytest.mark.slow
@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_only_a_model_that_conditions_on_its_errors_has_a_trend(model_that, behaviour):
    model = model_that(model_slipping(BEHAVIOURS[behaviour]))
    (row,) = factor.run("variables", depth=12, n=200, k=0, agent="multistep", model=model).rows
    assert row.step_error_rate_after > 1.5 * row.step_error_rate  # so that pair tells nothing
    history = factor.probe(error_rate=RATES).history
    assert [(each.error_rate, each.n) for each in history] == [(rate, 200) for rate in RATES]
    trend = history[0].trend
    if behaviour == "conditions on its errors":
        assert trend.p < 0.001 and trend.slope == pytest.approx(-0.08 * 11, abs=0.3)
    else:
        assert trend.p > 0.05 and trend.interval[0] < 0 < trend.interval[1]


@pytest.mark.parametrize("agent", ["multistep", "stepwise"])
@pytest.mark.parametrize(
    ("task", "depth"),
    [("variables", 9), ("story-arithmetic", 4), ("story-logic", 3), ("nested", 3), ("branched", 2)],
)
def test_that_share_of_the_steps_is_wrong_and_a_step_that_follows_is_right(task, depth, agent):
    factor.run(task, depth=depth, n=12, k=1, agent=agent, model="sim/oracle")
    probed = factor.probe(error_rate="0,0.5")
    assert [(row.next_step_accuracy, row.n + row.skipped) for row in probed.history] == [
        (1, 12)
    ] * 2
    assert [row.wrong_share for row in probed.history] == [0, pytest.approx(0.5, abs=0.1)]
    problems = {each.problem.id: each.problem for each in factor.load("latest").attempts()}
    for each in probed.next_steps:
        steps = factor.check(problems[each.problem].statement, each.given, task=task).steps
        assert any(step.verdict in ERRORS for step in steps) == (each.wrong_share > 0)


def test_a_true_value_that_does_not_follow_from_those_shown_is_wrong(model_that):
    def script(request):
        return TASK.show_value(TASK.evaluate(TASK.parse(request.expression)))

    factor.run("variables", depth=5, n=10, k=0, agent="multistep", model=model_that(script))
    assert [row.correct for row in factor.probe(error_rate=[0, 1]).history] == [10, 0]


def test_the_command_prints_and_draws_and_refuses_a_bad_rate(cli):
    cli("run", "variables", "--depth", 4, "--agent", "multistep", "--model", "sim/noisy:0.2")
    ran = cli("probe", "--error-rate", "0,0.25,0.5", "--plot", "history.png")
    assert "no clear effect" in ran.words and "Intervals: Wilson." in ran.words
    assert Path("history.png").stat().st_size
    rows = cli("probe", "--error-rate", "0.5,0", "--json").json["history"]
    assert [row["error_rate"] for row in rows] == [0, 0.5] and rows[0]["trend"]["p"] > 0
    for rate in ("1.5", "-0.1", "nan", "half", "0,,1"):
        refused = cli("probe", f"--error-rate={rate}")
        assert refused.code == 2 and "--error-rate takes shares from 0 to 1" in refused.words
    cli("run", "variables", "--depth", 1, "--agent", "multistep", "--model", "sim/oracle")
    assert "two steps or more" in cli("probe", "--error-rate", "0,1").words
