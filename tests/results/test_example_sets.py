"""The luck of the few-shot examples is not taken for an effect, and does not hide one.

`python tests/results/test_example_sets.py` prints each error rate beside its power.
"""

import html
from pathlib import Path
from random import Random
from statistics import fmean

import pytest
from scipy import stats

import factor
from factor.records import Score, Usage
from factor.results.example_sets import paired_over_sets, variance_of_difference
from factor.results.metrics import accuracy
from factor.results.stats import paired, student_p, student_t

PROBLEMS = 300  # in all
GAP = 0.13
# A model's skill under one set of examples.
SKILLS = {
    "even": lambda rng: rng.uniform(0.3, 0.9),
    "two kinds": lambda rng: rng.choice([0.55, 1]),
    "mostly perfect": lambda rng: rng.choice([1] * 5 + [0.44, 0.55, 0.7, 0.92]),
}


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 31, 500])
def test_students_t_agrees_with_scipy(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=2e-4)
    for t in (0, 0.5, 2, 15):
        assert student_p(t, freedom) == pytest.approx(2 * stats.t.sf(t, freedom), abs=1e-12)


def scores(rng, skill, sets, is_crossed, handicap):
    """Return a run's scores. With "each", every problem has a set of examples of its own."""
    made, count = [], 1 if sets == "each" else sets
    for seed in range(count):
        chance = skill(rng)
        for at in range(PROBLEMS // count):
            chance = skill(rng) if sets == "each" else chance
            measures = {"correct": rng.random() < chance - handicap}
            rest = (measures, 0, 0, Usage(), (), None, None, None)
            problem = f"{0 if is_crossed else seed} {at}"
            made.append(Score(at, problem, 1, "m", "a", seed, 0, "correct", *rest))
    return made


def share_called_clear(skill, sets, *, gap=0, is_crossed=False, trials=2_000):
    rng, clear = Random(0), []
    for _ in range(trials):
        a, b = (scores(rng, SKILLS[skill], sets, is_crossed, each) for each in (0, gap))
        of_a, of_b = accuracy.by_problem(a), accuracy.by_problem(b)
        test = paired([(of_a[p][0] / of_a[p][1], of_b[p][0] / of_b[p][1]) for p in of_a])
        cells = [accuracy.by_example_set(each) for each in (a, b)]
        test = paired_over_sets(test, variance_of_difference(*cells, list(of_a), {}))
        clear.append(test.p < 0.05)
    return fmean(clear)


@pytest.mark.slow
@pytest.mark.parametrize("sets", [3, 5, "each"])
@pytest.mark.parametrize("skill", SKILLS)
def test_null_comparisons_stay_open(skill, sets):
    assert share_called_clear(skill, sets) <= 0.06


@pytest.mark.slow
@pytest.mark.parametrize("skill", ["two kinds", "mostly perfect"])
def test_examples_for_each_problem_find_a_gap_of_13_points(skill):
    assert share_called_clear(skill, "each", gap=GAP) >= 0.9


@pytest.mark.slow
def test_near_a_half_they_have_all_the_power_of_an_exact_test_which_is_under_90_percent():
    only_a, only_b = 0.6 * (1 - 0.6 + GAP), (0.6 - GAP) * (1 - 0.6)
    power = 0
    for differing in range(1, PROBLEMS + 1):
        most = stats.binom.ppf(0.025, differing, 0.5) - 1  # that b may win, for p to be under 0.05
        is_clear = stats.binom.cdf(most, differing, only_b / (only_a + only_b))
        power += stats.binom.pmf(differing, PROBLEMS, only_a + only_b) * is_clear
    assert power < 0.9
    assert share_called_clear("even", "each", gap=GAP) == pytest.approx(power, abs=0.02)


@pytest.fixture
def lucky(model_that):
    """Its skill depends on its examples, and on nothing else."""

    def script(request):
        skill = Random(request.preamble.id).uniform(0.2, 1)
        return None if Random(request.preamble.id + request.question).random() < skill else "x"

    return model_that(script)


@pytest.mark.slow
def test_a_sweep_over_k_finds_no_effect_of_luck_and_asks_for_more_seeds(lucky, cli):
    held = []
    for first in range(0, 18, 3):
        seeds = f"{first}-{first + 2}"
        result = factor.run(agent="direct", k="2,3", seed=seeds, n=100, model=lucky)
        assert {each.verdict for each in result.comparisons} == {"open"}
        held += [row.interval[0] < 0.6 < row.interval[1] for row in result.rows]
    assert sum(held) >= 10  # of 12, which 95% intervals reach 49 times in 50
    pooled = result.comparisons[0]
    assert (pooled.seeds, pooled.problems_to_settle, pooled.seeds_to_settle > 3) == (3, None, True)
    assert "seeds would settle it; there are 3" in cli("compare", "latest").words
    for words in (("compare", "latest"), ("show", "latest")):
        said = cli(*words).words
        assert "--shot-seed each" in said and "Student's t on 3 sets of examples" in said


def test_more_problems_are_not_said_to_settle_a_gap_that_the_sets_leave_in_doubt():
    compared = factor.compare("sweep", model="360M", baseline="direct", metric="accuracy")
    narrow = [each for each in compared.comparisons if 0 < abs(each.difference) < 0.35]
    assert any(each.seeds_to_settle is None for each in narrow)
    assert {each.problems_to_settle for each in narrow} == {None}


def test_runs_with_other_sets_of_examples_are_compared_with_both_in_doubt(lucky):
    runs = [factor.run(agent="direct", shot_seed=e, n=100, model=lucky) for e in ("0-2", "3-6", 7)]
    compared = factor.compare(runs).comparisons
    assert {(each.verdict, each.seeds) for each in compared} == {("open", 3), ("open", 4)}


def test_a_real_effect_is_found_with_two_sets_of_examples(model_that):
    half = model_that(lambda request: None if Random(request.question).random() < 0.45 else "x")
    result = factor.run(agent="direct", seed="0-1", n=100, model=["sim/oracle", half])
    assert result.comparisons[0].verdict == "a is better"
    assert result.totals[0].interval[0] > 0.95


@pytest.mark.slow
def test_every_format_names_the_method_that_made_an_interval(cli):
    options = {"model": "sim/noisy:0.2", "agent": "direct", "n": 10, "shot_seed": "0-2"}
    (row, *_) = factor.run(name="mine", sweep={"k": [1, 2, 4]}, **options).totals
    assert row.methods["interval"].endswith(
        "Student's t on 3 sets of examples if that is more cautious"
    )
    cli("report", "mine", "-o", "report.html")
    for name in ("totals", "summary", "comparisons", "trends"):
        cli("report", "mine", "--only", name, "-o", "table.tex")
        assert "Student's t on 3 sets" in Path("table.tex").read_text("utf-8")
    page = html.unescape(Path("report.html").read_text("utf-8"))
    assert row.methods["interval"] in page and "Intervals: Wilson." not in page
    assert "confidence intervals: Wilson." not in page


def print_error_rates_and_power():
    print(f"{'':30}{'no gap':>10}{'13 points':>10}")
    for skill in SKILLS:
        for sets in (2, 3, 5, "each"):
            for is_crossed in (False, True)[: 1 + (sets != "each")]:
                shares = (
                    share_called_clear(skill, sets, gap=gap, is_crossed=is_crossed)
                    for gap in (0, GAP)
                )
                design = f"{skill}, {sets}{', same problems' * is_crossed}"
                print(f"{design:30}" + "".join(f"{each:10.1%}" for each in shares), flush=True)


if __name__ == "__main__":
    print_error_rates_and_power()
