"""A trend over a swept number, against known truths.

`python tests/results/test_trends.py` prints each error rate beside its power.
"""

from random import Random
from statistics import fmean, linear_regression

import pytest

import factor
from factor.results.trends import slope_of

SWEEPS = {"3 values": [0, 1, 2], "7 budgets": [0, 16, 32, 64, 128, 256, 512]}


def line(rng, values, problems, rise, sets=1):
    """Return scores of problems that differ in hardness, under sets that differ in luck."""
    ease = [rng.uniform(0.1, 0.6) for _ in range(problems)]
    cells = {}
    for value in values:
        gain = rise * value / values[-1]
        cells[value] = {}
        for seed in range(sets):
            luck = rng.uniform(-0.1, 0.1) if sets > 1 else 0
            cells[value][seed] = {
                at: float(rng.random() < own + gain + luck) for at, own in enumerate(ease)
            }
    return cells


def simulate(values, problems, rise, sets=1, trials=500):
    """Return the share of trends that are clear, and of intervals that hold the true slope."""
    rng = Random(0)
    lines = (line(rng, values, problems, rise, sets) for _ in range(trials))
    slopes = [slope_of([each], {}, has_sets=sets > 1) for each in lines]
    held = fmean(each.interval[0] <= rise / values[-1] <= each.interval[1] for each in slopes)
    return fmean(each.p < 0.05 for each in slopes), held


def test_the_slope_is_that_of_least_squares():
    values = SWEEPS["7 budgets"]
    cells = line(Random(0), values, 30, 0.3)
    means = [fmean(cells[value][0].values()) for value in values]
    found = slope_of([cells], {}, has_sets=False)
    assert found.slope == pytest.approx(linear_regression(values, means).slope)


@pytest.mark.slow
@pytest.mark.parametrize(("sweep", "sets"), [("3 values", 1), ("3 values", 3), ("7 budgets", 1)])
def test_a_null_trend_is_seldom_clear(sweep, sets):
    clear, held = simulate(SWEEPS[sweep], 30, 0, sets)
    assert clear <= 0.06 and held >= 0.93


def test_a_sweep_of_budgets_on_a_simulated_model_leads_with_its_trend(cli):
    run = ("run", "variables", "--depth", 6, "--agent", "direct", "--model", "sim/noisy:0.02")
    ran = cli(
        *run, "--sweep", "thinking_budget=0,48,96,128", "--sweep", "temperature=0,1", "--json"
    )
    (trend,) = ran.json["trends"]  # two temperatures are only a pair
    named = [trend[key] for key in ("key", "model", "agent", "metric", "n")]
    assert named == ["thinking_budget", "sim/noisy:0.02", "direct", "accuracy", 20]
    assert 0 < trend["interval"][0] < trend["slope"] < trend["interval"][1] and trend["p"] < 0.001
    words = cli("show", "latest").words
    assert (
        0 < words.index("Accuracy of direct rises with thinking_budget") < words.index("Accuracy:")
    )
    assert "Not tested: 12 other pairs" in words and "among the 16 pairs tested" in words
    for row in ran.json["rows"]:
        assert row["tokens_thinking"] <= row["n"] * row["sweep"]["thinking_budget"]


def test_a_trend_is_of_the_metric_that_is_plotted_and_of_numbers_alone():
    options = {"agent": "direct", "model": "sim/noisy:0.1", "n": 6}
    assert [e.metric for e in factor.run(k="0,1,2", logprobs=True, **options).trends] == [
        "p_correct"
    ]
    sweep = {"position": ["start", "middle", "end"]}
    assert factor.run("variables", distractors=3, sweep=sweep, **options).trends == []


if __name__ == "__main__":
    print(f"{'':32}{'no trend':>10}{'30 points':>10}{'held':>8}")
    for name, values in SWEEPS.items():
        for problems, sets in ((30, 1), (100, 1), (30, 3)):
            null, _ = simulate(values, problems, 0, sets, 2_000)
            power, held = simulate(values, problems, 0.3, sets, 500)
            design = f"{name}, {problems} problems, {sets} sets"
            print(f"{design:32}{null:10.1%}{power:10.1%}{held:8.1%}", flush=True)
