"""Which models are asked afresh, and when asking a problem several times is refused."""

from pathlib import Path

import pytest
from scripted_server import ScriptedServer, error

import factor

SMALL = {"agent": "direct", "n": 4}


def sent(result):
    return {row.model: row.calls_sent for row in result.totals}


def test_only_a_model_whose_weights_may_have_changed_is_asked_afresh():
    with ScriptedServer() as server:
        options = SMALL | {"model": [f"served=openai/m@{server.url}", "pinned=sim/random"]}
        factor.run(**options)
        assert sent(factor.run(fresh="unpinned", **options)) == {"served": 4, "pinned": 0}
        assert sent(factor.run(fresh=True, **options)) == {"served": 4, "pinned": 4}
        assert len(server.calls) == 12
    with pytest.raises(factor.FactorError, match="unpinned"):
        factor.run(fresh="pinned", **options)


@pytest.mark.parametrize(("fresh", "asked_twice"), [(True, 0), ("unpinned", 2)])
def test_an_interrupted_run_keeps_its_new_replies_unless_it_is_a_check(fresh, asked_twice):
    with ScriptedServer(lambda call: error(401) if call.number == 6 else "1") as server:
        options = SMALL | {"model": f"m=openai/m@{server.url}", "concurrency": 1}
        factor.run(**options)
        with pytest.raises(factor.FactorError):
            factor.run(fresh=fresh, **options)
        assert factor.run(fresh=fresh, **options).complete
        assert len(server.calls) == 4 + 4 + 1 + asked_twice


def test_repeats_that_would_all_be_the_same_are_refused_before_any_call(cli):
    with ScriptedServer() as server:
        run = ("run", "nested", "--n", 2, "--repeats", 3, "--model", f"m=openai/m@{server.url}")
        ran = cli(*run, "--agent", "direct")
        assert ran.code == 2 and "--temperature" in ran.words and not server.calls
        ran = cli(*run, "--agent", "direct", "--temperature", 1)
        assert ran.code == 0 and "Greedy" not in ran.words
        ran = cli(*run, "--agent", "direct", "--agent", "direct:temperature=1")
        assert ran.code == 0 and ran.words.count("same reply again: direct on m. ") == 1


def test_a_gate_fails_once_its_server_has_gone_bad(cli):
    with ScriptedServer(lambda call: answer) as server:
        Path("ones.txt").write_text("(1*1)\n(1+0)\n")
        gate = ("run", "nested", "--input", "ones.txt", "--agent", "direct", "--fail-under", 1)
        gate += ("--model", f"openai/test@{server.url}")
        answer = "1"
        assert cli(*gate).code == 0
        answer = "0"
        assert cli(*gate).code == 1
