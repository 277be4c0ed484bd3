"""A flag that takes one value is refused when it is given two."""

from pathlib import Path

import pytest

import factor

RUN = "run nested --agent direct --model a=sim/oracle --model b=sim/random"


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (f"{RUN} --reasoning-effort low --reasoning-effort high", "--reasoning-effort"),
        (f"{RUN} --price a=1,2 --price a=3,4", "--price for a"),
        (f"{RUN} --price role=1,2 --price role=3,4", "--price for role"),
        (f"{RUN} --extra top_k=1 --extra top_k=2", "--extra top_k"),
        (f"{RUN} -n 2 --n=3", "--n"),
        (f"{RUN} --max-cost 1 --max-cost 100", "--max-cost"),
        ("solve -1+2 --task nested --task listops", "--task"),
        ("list --db a.db --db b.db", "--db"),
        ("compare main --margin 0.1 --margin 0.2", "--margin"),
    ],
)
def test_two_values_are_refused(cli, command, flag):
    ran = cli(*command.split())
    assert ran.code == 2 and f"Error: {flag} " in ran.words and "twice" in ran.words
    assert not Path("runs").exists()


def test_the_same_value_again_and_values_for_different_models_are_taken(cli):
    flags = "--n 2 --n 2 --depth 1 --depth 2"
    flags += " --price a=3,4 --price 1,2 --price 1.0,2 --extra x=1 --extra y=2 --extra b=x=3"
    assert cli(*f"{RUN} {flags}".split()).code == 0
    plan = factor.load().record.plan
    assert plan.counts == {1: 2, 2: 2}
    assert [(each.model.price, each.model.extra) for each in plan.models] == [
        ((3, 4), {"x": 1, "y": 2}),
        ((1, 2), {"x": 3, "y": 2}),
    ]
