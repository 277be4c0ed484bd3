"""The luck of the few-shot examples is not taken for an effect."""

from random import Random
from statistics import fmean

import pytest
from scipy import stats

import factor
from factor.records import Score, Usage
from factor.results.example_sets import doubt_of_difference
from factor.results.metrics import accuracy
from factor.results.stats import student_p, student_t

TRIALS = 400
PROBLEMS = 30  # for each set
# A model's skill under a set of examples, and its mean.
SKILLS = {
    "even": (lambda rng: rng.uniform(0.3, 0.9), 0.6),
    "two kinds": (lambda rng: rng.choice([0.55, 1]), 0.775),
    "mostly perfect": (lambda rng: rng.choice([1] * 5 + [0.44, 0.55, 0.7, 0.92]), 7.61 / 9),
}


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 31, 500])
def test_students_t_agrees_with_scipy(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=2e-4)
    for t in (0, 0.5, 2, 15):
        assert student_p(t, freedom) == pytest.approx(2 * stats.t.sf(t, freedom), abs=1e-12)


def scores(rng, skill, seeds, is_crossed):
    made = []
    for seed in range(seeds):
        chance = skill(rng)
        for at in range(PROBLEMS):
            problem, measures = (
                f"{0 if is_crossed else seed} {at}",
                {"correct": rng.random() < chance},
            )
            rest = (measures, 0, 0, Usage(), (), None, None, None)
            made.append(Score(at, problem, 1, "m", "a", seed, 0, "correct", *rest))
    return made


def simulate(skill, seeds, is_crossed):
    """The share of intervals that hold the truth, and of null comparisons that are called clear."""
    rng, (draw, truth), held, clear = Random(0), SKILLS[skill], [], []
    for _ in range(TRIALS):
        a, b = (scores(rng, draw, seeds, is_crossed) for _ in range(2))
        low, high = accuracy.interval_of(a, shows_examples=True)
        held.append(low <= truth <= high)
        cells = [accuracy.by_example_set(each) for each in (a, b)]
        doubt = doubt_of_difference(*cells, list(accuracy.by_problem(a)), {})
        clear.append(doubt.p(accuracy.mean(a) - accuracy.mean(b)) < 0.05)
    return fmean(held), fmean(clear)


@pytest.mark.slow
@pytest.mark.parametrize("is_crossed", [False, True], ids=["own problems", "the same problems"])
@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("skill", SKILLS)
def test_intervals_hold_the_truth_and_null_comparisons_stay_open(skill, seeds, is_crossed):
    held, clear = simulate(skill, seeds, is_crossed)
    assert held >= 0.93
    assert clear <= 0.06


@pytest.fixture
def lucky(model_that):
    """Its skill depends on its examples, and on nothing else."""

    def script(request):
        skill = Random(request.preamble.id).uniform(0.2, 1)
        return None if Random(request.preamble.id + request.question).random() < skill else "x"

    return model_that(script)


@pytest.mark.slow
def test_a_sweep_over_k_finds_no_effect_of_luck_and_asks_for_more_seeds(lucky, cli):
    for first in range(0, 18, 3):
        seeds = f"{first}-{first + 2}"
        result = factor.run(agent="direct", k="2,3", seed=seeds, n=100, model=lucky)
        assert {each.verdict for each in result.comparisons} == {"open"}
        assert all(row.interval[0] < 0.6 < row.interval[1] for row in result.rows)
    pooled = result.comparisons[0]
    assert (pooled.seeds, pooled.problems_to_settle, pooled.seeds_to_settle > 3) == (3, None, True)
    assert "seeds would settle it; there are 3" in cli("compare", "latest").words


def test_more_problems_are_not_said_to_settle_a_gap_that_the_sets_leave_in_doubt():
    compared = factor.compare("sweep", model="360M", baseline="direct", metric="accuracy")
    narrow = [each for each in compared.comparisons if 0 < abs(each.difference) < 0.35]
    assert any(each.seeds_to_settle is None for each in narrow)
    assert {each.problems_to_settle for each in narrow} == {None}


def test_runs_with_other_sets_of_examples_are_compared_with_both_in_doubt(lucky):
    runs = [factor.run(agent="direct", shot_seed=e, n=100, model=lucky) for e in ("0-2", "3-6", 7)]
    compared = factor.compare(runs).comparisons
    assert {(each.verdict, each.seeds) for each in compared} == {("open", 3), ("open", 4)}


def test_a_real_effect_is_still_found_and_no_examples_leave_no_doubt(model_that):
    models = ["sim/oracle", model_that(lambda _: "x")]
    few = factor.run(agent="direct", seed="0-2", n=30, model=models)
    assert few.comparisons[0].verdict == "a is better"
    none = factor.run(agent="direct", seed="0-2", n=30, k=0, model=models)
    assert few.totals[0].interval[0] < 0.7 < 0.9 < none.totals[0].interval[0]
