"""Seeded properties of the parser and the checker, on every task."""

from functools import cache
from random import Random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from proofs import check_proof, check_step

import factor
from factor.catalog.tasks import load_task, task_names
from factor.tasks.proof import least_proof_chars, reference_steps
from factor.tasks.tree import Expr

load = cache(load_task)
# A step of these rewrites an expression. A graph has no such steps.
GENERATED = [name for name in task_names() if name != "questions" and "variables" not in name]


@st.composite
def problems(draw, names=None, depths=(1, 2, 3)):
    task = load(draw(st.sampled_from(names or GENERATED)))
    rng = Random(draw(st.integers(0, 10**6)))
    item = task.draw(rng, draw(st.sampled_from(depths)))
    return task.scoped(item.definitions), item.expr, rng


def places(expr, path=()):
    yield path, expr
    for index, arg in enumerate(expr.args):
        yield from places(arg, (*path, index))


def replaced(expr, path, new):
    return expr.with_arg(path[0], replaced(expr.args[path[0]], path[1:], new)) if path else new


@given(problems())
def test_printing_and_parsing_are_inverses(problem):
    task, expr, _ = problem
    assert task.parse(task.show(expr)) == expr
    assert task.parse(f"  {task.show(expr).upper()} ") == expr


@given(problems(["variables", "story-variables"]))
def test_printing_and_parsing_a_graph_are_inverses(problem):
    task, expr, _ = problem
    assert task.parse(task.show(expr)) == expr


@given(st.sampled_from(task_names()), st.text("01+*~()[] -fgx,{}MAX9∧\n", max_size=30) | st.text())
def test_any_text_parses_or_is_refused(name, text):
    task = load(name)
    try:
        expr = task.parse(text)
    except factor.FactorError as error:
        assert str(error).endswith(".")
    else:
        assert task.parse(task.show(expr)) == expr


booleans = st.recursive(
    st.sampled_from(["True", "False"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([" and ", " or "]), inner).map("".join)
        | inner.map("not {}".format)
        | inner.map("( {} )".format)
    ),
)
integers = st.recursive(
    st.integers(0, 20).map(str),
    lambda inner: (
        st.tuples(inner, st.sampled_from([" + ", " - ", " * ", " // ", " % "]), inner).map("".join)
        | inner.map("-{}".format)
        | inner.map("({})".format)
    ),
)


@given(booleans)
def test_boolean_precedence_is_pythons(text):
    task = load("nested")
    assert task.evaluate(task.parse(text)) == str(int(eval(text)))


@given(integers)
def test_arithmetic_is_pythons(text):
    task = load("nested-arithmetic")
    try:
        value = eval(text)
    except ZeroDivisionError:
        value = None
    assert task.try_evaluate(task.parse(text)) == value


@given(problems())
def test_the_reference_is_a_valid_proof_of_one_operation_a_step(problem):
    task, expr, _ = problem
    texts = [task.show(step) for step in reference_steps(task, expr)]
    working = check_proof(task, expr, texts)
    assert (working.valid_proof, working.exact_match, working.malformed) == (True, True, False)
    assert [step.operations for step in working.steps] == [1] * task.operations(expr)
    value = task.evaluate(expr)
    # A story's answer is a word, and its hidden tree is in symbols.
    assert texts[-1] == (str(value) if task.kind == "graph" else task.show_value(value))
    assert least_proof_chars(task, expr) <= sum(map(len, texts))


@given(problems())
def test_any_part_may_be_replaced_by_its_value_and_by_no_other(problem):
    task, expr, rng = problem
    path, part = rng.choice([each for each in places(expr) if each[1].args])
    true = task.evaluate(part)
    right = replaced(expr, path, Expr(true))
    assert check_step(task, expr, task.show(right)).verdict == "valid"
    wrong = replaced(expr, path, Expr(task.wrong_value(true, rng)))
    # With the same value, a law may explain the step just as well.
    assume(task.evaluate(wrong) != task.evaluate(expr))
    step = check_step(task, expr, task.show(wrong))
    assert step.verdict == "miscalculated"
    assert task.evaluate(task.parse(step.expected)) == task.evaluate(expr)


@given(problems())
def test_a_changed_leaf_is_miscopied_or_unjustified_by_its_value(problem):
    task, expr, rng = problem
    path, leaf = rng.choice([each for each in places(expr) if not each[1].args])
    copied = replaced(expr, path, Expr(task.wrong_value(leaf.head, rng)))
    verdict = "unjustified" if task.evaluate(copied) == task.evaluate(expr) else "miscopied"
    assert check_step(task, expr, task.show(copied)).verdict == verdict


@given(problems(depths=(2, 3)), st.sampled_from(["ill-formed", "repeat", "miscalculated"]))
def test_one_planted_fault_counts_once_and_in_its_place(problem, kind):
    task, expr, rng = problem
    steps = list(reference_steps(task, expr))
    at = rng.randrange(1, len(steps))
    texts = [task.show(step) for step in steps]
    if kind == "miscalculated":
        path, part = rng.choice([each for each in places(steps[at - 1]) if each[1].args])
        slip = replaced(steps[at - 1], path, Expr(task.wrong_value(task.evaluate(part), rng)))
        assume(task.evaluate(slip) != task.evaluate(expr))
        texts[at:] = map(task.show, [slip, *reference_steps(task, slip)])
    else:
        texts.insert(at, texts[at - 1] + " ?" * (kind == "ill-formed"))
    working = check_proof(task, expr, texts)
    faults = [(i, step.verdict) for i, step in enumerate(working.steps) if step.verdict != "valid"]
    assert faults == [(at, kind)]
    assert working.first_error == (None if kind == "repeat" else at)
    assert working.valid_proof == (kind == "repeat")
    assert not working.exact_match


@given(problems(["nested", "nested-xor", "nested-arithmetic", "listops"], (1, 2)), st.integers())
def test_a_valid_step_never_changes_the_value(problem, seed):
    task, expr, _ = problem
    rng = Random(seed)
    others = [part for _, part in places(expr)] + [task.draw(rng, 1).expr]
    for _ in range(30):
        after = replaced(expr, rng.choice(list(places(expr)))[0], rng.choice(others))
        verdict = check_step(task, expr, task.show(after)).verdict
        if verdict in ("valid", "repeat", "unjustified"):
            assert task.evaluate(after) == task.evaluate(expr)
        elif verdict == "miscopied":
            assert task.evaluate(after) != task.evaluate(expr)


@pytest.mark.parametrize("name", ["nested-chain", "nested-arithmetic"])
def test_the_greatest_depth_needs_no_recursion(name):
    task = load(name)
    expr = task.draw(Random(0), 10_000 if name == "nested-chain" else 6_000).expr
    again = task.parse(task.show(expr))
    assert again == expr
    assert hash(again) == hash(expr)
    step = next(reference_steps(task, expr))
    assert check_step(task, again, task.show(step)).verdict == "valid"
