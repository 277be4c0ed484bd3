"""A plugin that declares its traits is treated as a built-in strategy is."""

from dataclasses import replace

import pytest

import factor
from factor.agents.builtin import STRATEGIES, controller
from factor.catalog import plugins

NOISY = {"model": "sim/noisy:0.1", "n": 10}


@factor.traits(roles=["split", "answer", "combine"], recurses=True)
async def own_controller(problem, ctx):
    return await controller(problem, ctx)


@factor.traits(roles=["work"], continues=True)
async def own_chain(problem, ctx):
    return await ctx.ask("work", problem.expression, ctx.given)


@factor.traits(roles=["answer"], shows_working=False)
async def own_answer(problem, ctx):
    return await ctx.ask("answer", problem.expression)


@pytest.fixture(autouse=True)
def registered(own_plugins):
    for strategy in (own_controller, own_chain, own_answer):
        factor.register_strategy(strategy.__name__, strategy)


@pytest.mark.parametrize("settings", ["", ",chunk=2", ",retries=1"])
def test_a_recursive_plugin_gets_the_rows_of_the_built_in_one(settings):
    agents = [f"{name}:split=parser{settings}" for name in ("recursive", "own_controller")]
    built_in, own = factor.run(agent=agents, **NOISY).rows
    assert (own.structure, own.predicted_accuracy is None) == ("parser", False)
    assert replace(own, agent="", calls_sent=0) == replace(built_in, agent="", calls_sent=0)


def test_its_results_keep_their_caveat_where_it_is_not_installed(monkeypatch):
    result = factor.run(agent="own_controller:split=parser", **NOISY)
    monkeypatch.setitem(plugins._registered, "strategies", {})
    assert factor.load().rows == result.rows
    assert "parser split each problem" in " ".join(str(factor.load()).split())


def test_one_that_continues_can_be_probed():
    factor.run(agent=["own_chain", "own_answer"], model="sim/oracle", n=3)
    assert [(row.agent, row.follows) for row in factor.probe().rows] == [("own_chain", 3)] * 2


def test_one_without_working_is_searched_by_accuracy():
    found = factor.frontier(agent="own_answer", model="sim/oracle", max_depth=2, n=10)
    assert (found.frontiers[0].metric, found.frontiers[0].depth) == ("accuracy", 2)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("own_chain:chunk=2", "does not split"),
        ("own_chain:filler=dots", "no place for filler"),
        ("own_answer:split=parser", "no role split"),
    ],
)
def test_a_setting_that_it_could_not_use_is_refused(agent, message):
    with pytest.raises(factor.FactorError, match=message):
        factor.run(agent=agent, **NOISY)


@pytest.mark.parametrize(("roles", "message"), [(["anwser"], "'answer'"), ([], "at least one")])
def test_bad_roles_are_named(roles, message):
    with pytest.raises(factor.FactorError, match=message):
        factor.traits(roles=roles)


def test_runs_of_the_first_release_get_the_traits_of_their_strategies():
    from factor.store.codec import _FIRST_TRAITS

    for name in ("single", "stepwise", "controller"):
        assert _FIRST_TRAITS[name] == STRATEGIES[name].traits
