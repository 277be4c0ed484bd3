from collections import Counter
from itertools import accumulate

import pytest

import factor
from factor.catalog.tasks import load_task, task_names
from factor.tasks.tree import Expr, deepest_path, postorder


def problems(task, depth, n, **options):
    return list(factor.generate(task, depth=depth, n=n, proof=False, **options))


def trees(task, depth, n=40):
    return [load_task(task).parse(each["expression"]) for each in problems(task, depth, n)]


@pytest.mark.parametrize("task", [name for name in task_names() if name != "questions"])
@pytest.mark.parametrize("depth", [1, 2, 4])
def test_problems_are_distinct_of_their_depth_and_extend(task, depth):
    many = problems(task, depth, 16)
    assert len({each["id"] for each in many}) == 16
    assert {each["depth"] for each in many} == {depth}
    assert problems(task, depth, 5) == many[:5]
    assert problems(task, depth, 16, seed=1) != many


@pytest.mark.parametrize("task", ["nested", "nested-strict", "nested-xor", "nested-chain"])
def test_any_first_n_are_balanced_within_one(task):
    signs = [1 if each["answer"] == "1" else -1 for each in problems(task, 3, 201)]
    assert max(map(abs, accumulate(signs))) == 1


def test_asking_for_more_than_exist_gives_all_and_a_notice():
    notices = []
    assert len(problems("nested", 1, 100, notices=notices)) == 64
    assert "64" in notices[0]
    assert len(set(load_task("nested").population(2))) == 18_432


def test_neighbouring_seeds_share_nothing():
    first, second = ({each["id"] for each in problems("nested", 5, 100, seed=s)} for s in (0, 1))
    assert not first & second


def test_notations_share_problems_and_ids():
    ids = [
        [p["id"] for p in problems(t, 3, 9)] for t in ("nested", "nested-polish", "nested-words")
    ]
    assert ids[0] == ids[1] == ids[2]


def test_ids_never_change():
    """Stored runs are paired by them."""
    result = factor.solve("~((1*0)+~(0+1))*(1+0)", model="sim/oracle")
    assert next(result.attempts()).problem.id == "ffc25ec9d5ea2663"


def sides(expr):
    while len(expr.args) == 1:
        expr = expr.args[0]
    return [arg.depth for arg in expr.args]


def test_shapes():
    assert all(left == 3 > right for left, right in map(sides, trees("nested-left", 4)))
    assert all(right == 3 > left for left, right in map(sides, trees("nested-right", 4)))
    assert all(sides(expr) == [3, 3] for expr in trees("nested-balanced", 4))
    for expr in trees("nested-chain", 6):
        assert all(min(sides(node)) == 0 for node in postorder(expr) if len(node.args) == 2)


@pytest.mark.slow
def test_the_shallower_side_has_any_depth_equally_often():
    counts = Counter(min(sides(expr)) for expr in trees("nested", 4, 2000))
    assert all(430 < counts[depth] < 570 for depth in range(4))


@pytest.mark.parametrize("depth", [1, 3, 8])
def test_flipping_the_deepest_leaf_flips_a_strict_problem(depth):
    task = load_task("nested-strict")
    for expr in trees("nested-strict", depth, 16):
        path = deepest_path(expr)
        flipped = Expr("1" if path[-1][0].args[path[-1][1]].head == "0" else "0")
        for node, index in reversed(path):
            flipped = node.with_arg(index, flipped)
        assert task.evaluate(flipped) != task.evaluate(expr)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "share"), [("nested", 0.75), ("nested-strict", 0.5)])
def test_the_outermost_operator_baseline(task, share):
    row = factor.run(task, depth=5, n=1500, agent="direct", model="sim/oracle", k=0).rows[0]
    assert row.baselines["outermost operator"] == pytest.approx(share, abs=0.04)


def test_length_is_bounded_apart_from_depth():
    bounded = problems("nested", 4, 30, min_length=40, max_length=44)
    assert {each["depth"] for each in bounded} == {4}
    assert all(40 <= len(each["expression"]) <= 44 for each in bounded)
    with pytest.raises(factor.FactorError, match="widen the bounds"):
        problems("nested", 2, 1, min_length=500)


def test_answers_agree_with_python():
    for each in problems("nested-words", 4, 50) + problems("nested-arithmetic", 6, 50):
        assert str(eval(each["expression"])) == each["answer"]
    for each in problems("branched", 3, 20):
        names = {}
        for line in each["definitions"]:
            names[line[0]] = eval(f"lambda x: {line.partition('=')[2]}", names)
        assert str(eval(each["expression"], names)) == each["answer"]
