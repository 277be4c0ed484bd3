"""Horizons, error rates by step, and what repeats add: each against a known truth."""

import re
from collections import Counter
from itertools import combinations
from math import comb, exp, log
from random import Random
from statistics import fmean

import pytest

import factor
from factor.results.horizon import gap_between, horizon_of
from factor.results.repeats import Votes, majority_at
from factor.results.stats import mean_interval, rate_estimate

# The curve, the depth at which it crosses, the chance of a guess, and the depths that are run.
CURVES = {
    "independent errors": (lambda d: 0.9**d, log(0.5) / log(0.9), 0, (1, 2, 4, 8, 16)),
    "logistic": (lambda d: 1 / (1 + exp(d - 4.5)), 4.5, 0, range(1, 9)),
    "logistic in log depth": (lambda d: 1 / (1 + (d / 10) ** 2), 10, 0, (2, 8, 32)),
    "steps that double": (lambda d: 0.95 ** (2**d - 1), 3.859, 0, range(1, 7)),
    "two values": (lambda d: 0.5 + 0.5 * 0.85**d, log(0.5) / log(0.85), 0.5, (1, 2, 4, 8, 16)),
}


def coverage(name, n, trials):
    curve, truth, chance, depths = CURVES[name]
    rng, held = Random(0), 0
    for _ in range(trials):
        tallies = {d: (sum(rng.random() < curve(d) for _ in range(n)), n) for d in depths}
        low, high = horizon_of(tallies, chance).interval
        held += (low or 0) <= truth <= (high or 1e9)
    return held / trials


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n"), [*((name, 30) for name in CURVES), ("steps that double", 200)]
)
def test_the_horizons_interval_holds_the_truth(name, n):
    assert coverage(name, n, 150) >= 0.93


def drawn_horizon(rng, base, level=None):
    tallies = {
        d: (sum(rng.random() < base**d for _ in range(60)), 60) for d in (1, 2, 4, 8, 16, 32)
    }
    return horizon_of(tallies, level=level)


def holds(interval, truth):
    low, high = interval
    return (low is None or low <= truth) and (high is None or truth <= high)


@pytest.mark.slow
def test_the_intervals_of_a_difference_and_of_the_horizon_at_80_percent_hold_the_truth():
    rng, truth = Random(0), log(0.5) / log(0.93) - log(0.5) / log(0.85)
    gaps = [gap_between(drawn_horizon(rng, 0.93), drawn_horizon(rng, 0.85)) for _ in range(100)]
    assert fmean(holds(each.interval, truth) for each in gaps) >= 0.93
    assert fmean(each.interval[0] > 0 for each in gaps) >= 0.8
    high = [drawn_horizon(rng, 0.93, 0.8) for _ in range(100)]
    assert fmean(holds(each.interval, log(0.8) / log(0.93)) for each in high) >= 0.93


@pytest.mark.slow
def test_two_horizons_are_compared_and_drawn(cli):
    models = ["sim/noisy:0.02", "sim/noisy:0.15"]
    result = factor.run("variables", depth="2,8,32,64", n=40, k=0, agent="multistep", model=models)
    a, b = result.totals
    pooled = result.comparisons[0]
    assert pooled.horizon_difference == pytest.approx(a.horizon - b.horizon)
    assert pooled.horizon_difference_interval[0] > 0 and a.horizon_80 < a.horizon
    assert "Differences between horizons" in cli("compare", "latest").out
    (axes,) = result.plot().axes
    drawn = [line.get_xydata().tolist() for line in axes.lines]
    assert (
        axes.get_xscale() == "log" and [[a.horizon, 0.5]] in drawn and [[b.horizon, 0.5]] in drawn
    )
    assert sum(len(points) > 20 for points in drawn) == 2
    before, after = result.plot("step-errors").axes
    assert (before.get_xlim(), before.get_ylim()) == (after.get_xlim(), after.get_ylim())


def test_the_errors_by_position_end_where_the_proofs_do():
    result = factor.run("variables", depth=10, n=30, k=0, agent="multistep", model="sim/noisy:0.1")
    for axes in result.plot("step-errors").axes:
        assert max(x for line in axes.lines for x in line.get_xdata()) == 10


def test_a_horizon_outside_the_depths_is_a_bound(cli):
    run = ("run", "variables", "--depth", "2,4,6", "--agent", "direct", "--model")
    for model, interval, words in (
        ("oracle", [6, None], "6.0 or more"),
        ("noisy:0.9", [None, 2], "2.0 or less"),
    ):
        (total,) = cli(*run, f"sim/{model}", "--json").json["totals"]
        assert (total["horizon"], total["horizon_interval"]) == (None, interval)
        assert words in cli("show", "latest").out
    assert factor.run(depth="1,2", n=2, model="sim/oracle").totals[0].horizon_interval is None


@pytest.mark.slow
def test_a_run_and_a_search_find_the_horizon_of_a_simulated_model():
    options = {"agent": "multistep", "model": "sim/noisy:0.1", "k": 0}
    (row,) = factor.run("variables", depth="2,4,8,16", n=60, **options).totals
    (found,) = factor.frontier(
        "variables", target=0.5, metric="accuracy", n=40, **options
    ).frontiers
    for low, high in (row.horizon_interval, found.horizon_interval):
        assert 3 < low < log(0.5) / log(0.9) < high < 14


@pytest.mark.slow
@pytest.mark.parametrize("task", ["variables", "story-variables", "nested-arithmetic"])
def test_the_error_rate_of_a_simulated_model_is_recovered(task):
    depth = 5 if task == "nested-arithmetic" else 30
    (row,) = factor.run(
        task, depth=depth, n=120, k=0, agent="multistep", model="sim/noisy:0.05"
    ).rows
    rates = (row.step_error_rate, row.step_error_rate_after)
    for rate, (low, high) in zip(
        rates, (row.step_error_rate_interval, row.step_error_rate_after_interval), strict=True
    ):
        assert abs(rate - 0.05) < 0.75 * (high - low) < 0.08  # three standard errors


def rate_coverage(rate, steps, n, trials):
    rng, held = Random(0), 0
    for _ in range(trials):
        firsts = [
            next((at for at in range(1, steps + 1) if rng.random() < rate), 0) for _ in range(n)
        ]
        low, high = rate_estimate([(first > 0, first or steps) for first in firsts]).interval
        held += low <= rate <= high
    return held / trials


@pytest.mark.parametrize(("rate", "steps"), [(0.05, 5), (0.05, 100), (0.001, 50)])
def test_the_interval_of_an_error_rate_holds_the_truth(rate, steps):
    assert rate_coverage(rate, steps, 30, 1000) >= 0.93


@pytest.mark.slow
def test_the_two_error_rates_are_told_apart_and_drawn_over_many_steps(model_that):
    def script(request):
        value = int(re.search(r"x0 = (\d+)", request.question)[1])
        rng, rate, lines = Random(value), 0.01, []
        for at in range(1, 301):
            is_wrong = rng.random() < rate
            lines.append(f"x{at} = {value} + 1 = {value + 1 + is_wrong}")
            value, rate = value + 1 + is_wrong, 0.2 if is_wrong else rate
        return "\n".join(lines)

    chain = "; ".join(f"x{at} = x{at - 1} + 1" for at in range(1, 301))
    problems = [f"x0 = {first}; {chain}; x300" for first in range(40)]
    result = factor.run(
        "variables", input=problems, agent="multistep", k=0, model=model_that(script)
    )
    (row,) = result.rows
    assert row.step_error_rate_interval[0] < 0.01 < row.step_error_rate_interval[1] < 0.02
    assert row.step_error_rate_after == pytest.approx(0.2, abs=0.015)
    assert max(result.plot("step-errors").axes[1].lines[0].get_xdata()) == 300


def test_pass_at_is_the_unbiased_estimator_and_one_repeat_is_accuracy(cli):
    result = factor.run("nested-arithmetic", n=15, repeats=6, agent="direct", model="sim/noisy:0.2")
    (row,) = result.rows
    right = Counter(each.position for each in result.attempts() if each.outcome == "correct")
    for k in range(1, 7):
        assert row.pass_at[k] == pytest.approx(
            fmean(1 - comb(6 - right[at], k) / comb(6, k) for at in range(15))
        )
        assert row.pass_at_interval[k][0] <= row.pass_at[k] <= row.pass_at_interval[k][1]
    assert row.majority_at[1] == pytest.approx(row.accuracy) and row.majority_at[6] > row.accuracy
    assert factor.load().rows == result.rows and "majority" in cli("show", "latest").out


def test_majority_at_is_the_mean_over_every_choice_of_repeats():
    rng = Random(0)
    for _ in range(60):
        answers = rng.choices(["right", "right too", "a", "b", "c", None], k=rng.randint(2, 8))
        counts = Counter(answers)
        right, wrong = (
            tuple(counts[name] for name in names if counts[name])
            for names in (("right", "right too"), "abc")
        )
        k, shares = rng.randint(1, len(answers)), []
        for chosen in combinations(answers, k):
            votes = Counter(filter(None, chosen))
            leaders = [name for name in votes if votes[name] == max(votes.values())]
            shares.append(fmean([name.startswith("right") for name in leaders] or [0]))
        assert majority_at(Votes(len(answers), right, wrong), k) == pytest.approx(fmean(shares))


@pytest.mark.parametrize(("a", "b"), [(0.2, 0.2), (5, 0.3), (20, 20)])
def test_the_interval_of_a_mean_probability_holds_the_truth(a, b):
    rng = Random(0)
    found = [mean_interval([(rng.betavariate(a, b), 1) for _ in range(20)]) for _ in range(400)]
    assert fmean(low <= a / (a + b) <= high for low, high in found) >= 0.93


if __name__ == "__main__":
    for name in CURVES:
        print(name, [coverage(name, n, 400) for n in (10, 30, 200)])
