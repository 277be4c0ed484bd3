"""Naming, listing and deleting runs, and holding them against a baseline."""

import io
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

import factor

SMALL = {"agent": "direct", "n": 4, "model": "sim/oracle"}


def sent(result):
    return sum(row.calls_sent for row in result.totals)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["main", "gpt-4.1", "abc", "2026", "first try", "cafe\u0301"])
def test_a_name_works_wherever_a_run_does(cli, name):
    factor.run(name=name, seed=9, **SMALL)
    named, last = factor.run(name=name, **SMALL), factor.run(**SMALL)
    assert [factor.load(e).run for e in (name, "previous", "latest")] == [
        named.run,
        named.run,
        last.run,
    ]
    for command in (("replay",), ("export",), ("report",), ("compare", "latest")):
        assert cli(command[0], name, *command[1:]).code == 0
    assert factor.load("runs/recorded/main.bundle").record.plan.name is None


def test_the_list_has_names_settings_scores_and_filters(cli):
    factor.run(name="one", k=[0, 2], seed=[1, 2], **SMALL)
    factor.run("listops", **SMALL | {"model": "cheap=sim/random"})
    entry = cli("list", "--task", "nested", "--json").json[0]
    assert (entry["name"], entry["k"], entry["seeds"]) == ("one", [0, 2], [1, 2])
    assert [(e["k"], e["correct"], e["n"]) for e in entry["scores"]] == [(0, 8, 8), (2, 8, 8)]
    words = cli("list").words
    assert (
        "k 0,2, seed 1,2" in words and "direct 100%" in words and "2 runs and 20 replies" in words
    )
    today, day = date.today(), timedelta(1)
    for flags, count in (
        (("--model", "RANDOM"), 1),
        (("--model", "cheap", "--task", "nested"), 0),
        (("--since", today - day, "--until", today), 2),
        (("--since", today + day), 0),
        (("--until", today - 2 * day), 0),
    ):
        assert len(cli("list", *flags, "--json").json) == count
    assert "2026-03-31" in cli("list", "--since", "3/4/26").words


def test_delete_asks_first_and_keeps_the_replies(cli, monkeypatch):
    factor.run(name="old", **SMALL)
    for typed in ("", "n\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        assert cli("delete", "old").code == 1 and len(factor.list_runs()) == 1
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert cli("delete", "old").code == 0 and factor.list_runs() == []
    assert sent(factor.run(**SMALL)) == 0


def test_deleting_replies_spares_those_of_other_runs(cli):
    kept = factor.run(**SMALL)
    factor.run(**SMALL | {"n": 6})
    factor.run(**SMALL | {"n": 7})
    ran = cli("delete", "latest", "previous", "--yes", "--replies")
    assert "2 runs, and 3 replies" in ran.words and [e.id for e in factor.list_runs()] == [kept.run]
    assert factor.replay(kept.run).missing == [] and sent(factor.run(**SMALL | {"n": 7})) == 3


def test_nothing_is_deleted_unless_all_can_be(cli):
    factor.export(factor.run(**SMALL), "mine.bundle")
    for other in ("main", "mine.bundle", "nothing"):
        assert cli("delete", "latest", other, "--yes").code == 2
    assert len(factor.list_runs()) == 1 and Path("mine.bundle").exists()


@pytest.mark.parametrize("order", [1, -1])
def test_the_baseline_decides_the_gate_whatever_the_order(cli, order):
    models = ["old=sim/oracle", "new=sim/noisy:0.3"][::order]
    factor.run(model=models, agent=["direct", "multistep"], n=60)
    gate = ("compare", "latest", "--margin", "0.02")
    failed = cli(*gate, "--baseline", "old", "--json")
    assert failed.code == 1
    assert {(c["a"], c["b"]) for c in failed.json["comparisons"]} == {
        ("old direct", "new direct"),
        ("old multistep", "new multistep"),
    }
    assert cli(*gate, "--baseline", "new").code == 0
    assert "Did you mean 'old'" in cli(*gate, "--baseline", "olde").words
    unfixed = cli(*gate, "--agent", "direct")
    assert unfixed.code == 1 if order == 1 else "Name it with --baseline" in unfixed.words


def test_a_run_can_be_the_baseline_and_strict_fails_the_undecided(cli):
    factor.run(name="before", **SMALL)
    factor.run(name="after", fresh=True, **SMALL)
    gate = ("compare", "after", "before", "--margin", "0.02")
    for baseline in ("before", "previous"):
        (pair, _) = cli(*gate, "--baseline", baseline, "--json").json["comparisons"]
        assert (pair["a"], pair["b"], pair["verdict"]) == (
            "direct before",
            "direct after",
            "undecided",
        )
    assert [cli(*gate, *flag).code for flag in ((), ["--strict"], ["--no-strict"])] == [1, 1, 0]


@pytest.mark.parametrize("is_pinned", [True, False])
def test_a_gate_that_asked_nothing_is_undecided_unless_the_weights_are_pinned(
    cli, model_that, is_pinned
):
    model = "sim/oracle" if is_pinned else model_that(lambda _: None)
    run = ("run", "nested", "--model", model, "--n", "3", "--depth", "1-2", "--agent", "direct")
    gate = ("compare", "previous", "latest", "--margin", "0.9")
    cli(*run), cli(*run)
    ran = cli(*gate, "--json")
    verdict = "not worse" if is_pinned else "undecided"
    assert (ran.code, ran.json["comparisons"][0]["verdict"]) == (int(not is_pinned), verdict)
    assert ("no call reached" in ran.err) != is_pinned
    cli(*run, "--fresh")
    assert cli(*gate).code == cli(*gate, "--depth", "1").code == 0


def test_a_gate_is_undecided_if_only_problems_that_the_baseline_lacks_were_asked(cli, model_that):
    run = ("run", "nested", "--model", model_that(lambda _: None), "--agent", "direct")
    cli(*run, "--n", 3), cli(*run, "--n", 4)
    ran = cli("compare", "previous", "latest", "--margin", "0.9", "--json")
    assert (ran.code, ran.json["comparisons"][0]["verdict"]) == (1, "undecided")


def test_a_check_does_not_pass_on_the_replies_of_an_unfinished_check(cli, model_that):
    Path("sums.txt").write_text("1+0\n0+1\n1+1\n")
    is_broken = False

    def script(request):
        if request.expression == "(1+1)" and not is_broken:
            raise factor.ServiceError("503")
        return "0" if is_broken and request.expression != "(1+1)" else "1"

    gate = ("run", "nested", "--input", "sums.txt", "--agent", "direct", "--fail-under", 1)
    gate += ("--model", model_that(script), "--json")
    assert cli(*gate).json["totals"][0]["outcomes"]["error"] == 1
    is_broken = True
    ran = cli(*gate)
    assert (ran.code, ran.json["totals"][0]["correct"]) == (1, 1)


def test_a_groups_number_is_never_taken_for_a_depth(cli):
    Path("s.csv").write_text("expression,topic\n1 + 1,y\n(1 + 2) * 3,x\n")
    agents = ["direct", "multistep"]
    factor.run("nested-arithmetic", input="s.csv", by="topic", agent=agents, model="sim/oracle")
    for command in ("compare", "report"):
        ran = cli(command, "latest", "--depth", 1)
        assert ran.code == 2 and "no results by depth" in ran.words


@pytest.mark.parametrize("examples", [{"shot_seed": "each"}, {"shot_seed": 0}, {"k": 0}])
def test_seeds_that_would_repeat_one_run_on_a_file_are_refused(examples):
    Path("sums.txt").write_text("1+0\n0+1\n")
    run = {"input": "sums.txt", "agent": "direct", "model": "sim/oracle", "seed": [0, 1]}
    with pytest.raises(factor.FactorError, match="Every seed would ask the same problems"):
        factor.run(**run, **examples)
    assert factor.run(**run).totals[0].n == 4
    assert factor.run(**run | {"model": "sim/random"}, **examples, temperature=1).totals[0].n == 4


def test_a_mark_stays_in_its_agents_column_where_another_agent_made_no_attempt():
    from factor.report.terminal.traces import problems_lines

    result = factor.run(model="sim/oracle", agent=["direct", "multistep"], n=2)
    order = [(each.model, each.agent.name) for each in result.systems]
    made = [e for e in result.attempts() if (e.position, e.agent) != (1, "direct")]
    assert [line.text[:9] for line in problems_lines(made, order)] == ["   1  ✓ ✓", "   2    ✓"]


def test_an_edited_template_shows_as_a_diff(cli):
    factor.run(**SMALL)
    factor.init()
    path = Path("prompts/direct.j2")
    line = next(each for each in path.read_text().split("\n") if "Give only" in each)
    path.write_text(path.read_text().replace(line, edited := line.replace("Give", "<b>Ask:")))
    factor.run(**SMALL)
    assert f"\n  -{line}\n  +{edited}\n" in cli("compare", "previous", "latest").out
    (page,) = factor.write_report(["previous", "latest"])
    assert "&lt;b&gt;Ask:" in page.read_text()
