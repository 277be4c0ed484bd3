"""Intervals and tests, against SciPy and by seeded simulation."""

from random import Random

import pytest
from scipy import optimize, stats

from factor.results.stats import (
    Z,
    binomial_tail,
    clustered_interval,
    holm,
    mcnemar,
    paired,
    problems_to_settle,
    wilson,
)

TRIALS = 1500  # a coverage of 95% is then measured to about one point


def table(only_a, only_b, same):
    return [(1, 0)] * only_a + [(0, 1)] * only_b + [(1, 1)] * same


def share(rng, chance, repeats):
    return sum(rng.random() < chance for _ in range(repeats)) / repeats


@pytest.mark.parametrize(
    ("k", "n"), [(0, 1), (1, 1), (0, 20), (7, 20), (20, 20), (221, 250), (499_000, 10**6)]
)
def test_wilson_agrees_with_scipy(k, n):
    expected = stats.binomtest(k, n).proportion_ci(method="wilson")
    assert wilson(k, n) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize(
    ("a", "b"), [(20, 9), (0, 1), (0, 6), (5, 5), (5, 6), (300, 2), (499_000, 501_000)]
)
def test_mcnemar_agrees_with_scipy(a, b):
    assert mcnemar(a, b) == pytest.approx(stats.binomtest(a, a + b).pvalue, rel=1e-7)


@pytest.mark.parametrize("chance", [0.01, 0.5, 0.9])
@pytest.mark.parametrize(("k", "n"), [(0, 0), (0, 10), (9, 10), (10, 10), (140, 160), (900, 2000)])
def test_binomial_tails_agree_with_scipy(k, n, chance):
    assert binomial_tail(k, n, chance) == pytest.approx(stats.binom.cdf(k, n, chance), rel=1e-8)


def test_paired_on_single_attempts_is_mcnemar():
    result = paired(table(20, 9, 221))
    assert (result.n, result.only_a, result.only_b) == (250, 20, 9)
    assert result.difference == pytest.approx(0.044)
    assert result.p == pytest.approx(stats.binomtest(20, 29).pvalue)


@pytest.mark.parametrize(("a", "b", "same"), [(20, 9, 221), (3, 1, 6), (1, 12, 30)])
def test_the_interval_inverts_the_score_test(a, b, same):
    n = a + b + same
    for end in paired(table(a, b, same)).interval:
        lost = optimize.minimize_scalar(
            lambda q, d=end: -stats.multinomial.logpmf([a, b, same], n, [q + d, q, 1 - 2 * q - d]),
            bounds=(max(0, -end) + 1e-9, (1 - end) / 2 - 1e-9),
            options={"xatol": 1e-10},
        ).x
        score = (a - b - n * end) / (n * (2 * lost + end * (1 - end))) ** 0.5
        assert abs(score) == pytest.approx(Z, abs=1e-4)


def test_sides_that_never_differ_are_not_known_to_be_equal():
    result = paired(table(0, 0, 20))
    assert result.p == 1
    assert result.interval == pytest.approx((-wilson(0, 20)[1], wilson(0, 20)[1]))
    assert paired(table(5, 0, 0)).interval[1] == 1
    assert paired([]).interval == (-1, 1)


@pytest.mark.parametrize("repeats", [3, 17])
def test_the_test_with_repeats_is_scipys_permutation_test(repeats):
    rng = Random(repeats)
    pairs = [(share(rng, 0.7, repeats), share(rng, 0.55, repeats)) for _ in range(12)]
    expected = stats.permutation_test(
        ([round((a - b) * repeats) for a, b in pairs],),
        lambda gaps, axis: gaps.sum(axis),
        permutation_type="samples",
        n_resamples=float("inf"),
    )
    assert paired(pairs).p == pytest.approx(expected.pvalue)


def test_many_problems_with_repeats_agree_with_the_t_test():
    rng = Random(0)
    pairs = [(share(rng, 0.61, 4), share(rng, 0.6, 4)) for _ in range(5000)]
    expected = stats.ttest_rel(*zip(*pairs, strict=True))
    assert paired(pairs).p == pytest.approx(expected.pvalue, rel=0.05)
    assert paired(pairs).interval == pytest.approx(tuple(expected.confidence_interval()), abs=1e-4)


def test_repeats_that_always_agree_add_nothing():
    assert clustered_interval([(1, 1)] * 7 + [(0, 1)] * 13) == wilson(7, 20)
    assert clustered_interval([(5, 5)] * 7 + [(0, 5)] * 13) == pytest.approx(wilson(7, 20))
    assert clustered_interval([(5, 5)] * 20) == pytest.approx(wilson(20, 20))
    assert clustered_interval([(0, 0)]) == clustered_interval([]) == (0, 1)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


@pytest.mark.slow
@pytest.mark.parametrize(("n", "repeats"), [(20, 1), (20, 5), (100, 3)])
@pytest.mark.parametrize("beta", [(0.3, 0.1), (2, 2), (14, 6)])
def test_intervals_cover_95_percent(n, repeats, beta):
    """Problems differ in difficulty, from nearly all-or-nothing to nearly alike."""
    rng = Random(0)
    covered = 0
    for _ in range(TRIALS):
        hits = [round(share(rng, rng.betavariate(*beta), repeats) * repeats) for _ in range(n)]
        low, high = clustered_interval([(each, repeats) for each in hits])
        covered += low <= beta[0] / sum(beta) <= high
    assert 0.93 <= covered / TRIALS <= 0.98


@pytest.mark.slow
@pytest.mark.parametrize(("n", "repeats"), [(20, 1), (100, 1), (20, 5), (50, 3)])
@pytest.mark.parametrize("handicap", [1.0, 0.8])
def test_differences_cover_95_percent_and_false_alarms_are_rare(n, repeats, handicap):
    rng = Random(0)
    covered = alarms = 0
    for _ in range(TRIALS):
        chances = [rng.betavariate(2, 1) for _ in range(n)]
        result = paired(
            [(share(rng, c, repeats), share(rng, c * handicap, repeats)) for c in chances]
        )
        covered += result.interval[0] <= (1 - handicap) * 2 / 3 <= result.interval[1]
        alarms += result.p < 0.05
    assert 0.93 <= covered / TRIALS <= 0.98
    if handicap == 1:
        assert alarms / TRIALS <= 0.06


def test_the_problems_said_to_settle_a_difference_do_so_four_times_in_five():
    needed = problems_to_settle(paired(table(20, 9, 221)))
    rng = Random(0)
    draws = (rng.choices("ab=", (20, 9, 221), k=needed) for _ in range(TRIALS))
    settled = sum(mcnemar(draw.count("a"), draw.count("b")) < 0.05 for draw in draws)
    assert 0.76 <= settled / TRIALS <= 0.85
    assert problems_to_settle(paired(table(4, 4, 10))) is None
