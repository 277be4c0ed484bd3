import json
from pathlib import Path

import pytest
from scipy import stats

import factor


def scored(name, right, n=200):
    """A run of sums, of which those in `right` are answered rightly."""
    rows = ({"problem": f"{i} + 1", "reply": str(i + (i in right))} for i in range(2, n + 2))
    Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return factor.score(f"{name}.jsonl", task="nested-arithmetic")


def test_two_runs_are_paired_and_an_open_difference_says_what_would_settle_it(cli):
    a, b = scored("a", range(2, 162)), scored("b", range(22, 171))
    ran = cli("compare", a.run, b.run, "--json")
    pooled = ran.json["comparisons"][0]
    assert ran.code == 0 and ran.json["runs"] == [a.run, b.run]
    assert (pooled["a"], pooled["b"], pooled["only_a"], pooled["only_b"]) == ("a", "b", 20, 9)
    assert pooled["p"] == pytest.approx(stats.binomtest(9, 29).pvalue)
    assert pooled["scores"] == [0.8, 0.745] and pooled["difference"] == pytest.approx(0.055)
    assert pooled["verdict"] == "open" and 300 < pooled["problems_to_settle"] < 500
    assert pooled["tokens"] == pooled["cost"] == [None, None]


@pytest.mark.parametrize(
    ("right", "verdict", "code"),
    [(range(2, 150), "worse", 1), (range(2, 199), "not worse", 0), (range(6, 194), "undecided", 1)],
)
def test_a_margin_asks_whether_the_later_run_is_worse(cli, right, verdict, code):
    old, new = scored("old", range(2, 192)), scored("new", right)
    ran = cli("compare", old.run, new.run, "--margin", 0.02, "--json")
    assert (ran.json["comparisons"][0]["verdict"], ran.code) == (verdict, code)
    assert verdict in cli("compare", old.run, new.run, "--margin", 0.02).out
    lenient = cli("compare", old.run, new.run, "--margin", 0.02, "--no-strict")
    assert lenient.code == (verdict == "worse")


def test_one_run_compares_as_it_did_when_it_ran():
    result = factor.run(model="sim/noisy:0.1", depth="2-3", n=10)
    found = factor.compare(result)
    key = lambda c: (c.a, c.b, c.metric, c.depth, c.difference, c.interval, c.p_holm)  # noqa: E731
    assert list(map(key, found.comparisons)) == list(map(key, result.comparisons))
    direct = result.totals[0]
    assert found.comparisons[0].tokens[0] == (direct.tokens_in + direct.tokens_out) / direct.n
    assert max(map(len, str(found).splitlines())) <= 80


def test_every_setting_that_differs_is_listed_and_no_other():
    shared = {"model": "sim/oracle", "agent": "multistep", "n": 4}
    a = factor.run(**shared)
    factor.init()
    template = Path("prompts/multistep.j2")
    template.write_text(template.read_text() + "{# edited #}")
    b = factor.run(**shared, k=2, temperature=0.5)
    differences = factor.compare([a, b]).differences
    assert differences.keys() == {"k", "temperature", "template.work"}
    assert differences["k"] == {f"multistep {a.run}": 8, f"multistep {b.run}": 2}


def test_notations_of_one_task_are_paired():
    runs = [
        factor.run(task, model="sim/oracle", agent="direct", n=5)
        for task in ("nested", "nested-polish")
    ]
    found = factor.compare(runs)
    assert found.comparisons[0].n == 5 and "task.notation" in found.differences


def test_runs_that_share_no_problems_are_said_to(cli):
    ids = [factor.run(model="sim/oracle", agent="direct", depth=d, n=3).run for d in (3, 4)]
    ran = cli("compare", *ids, "--json")
    assert ran.code == 1 and ran.json["comparisons"] == [] and "share no problems" in ran.err
    assert "share no problems" in " ".join(cli("compare", *ids).out.split())


def test_sides_and_depths_can_be_chosen_and_ordered(cli):
    factor.run(model="sim/noisy:0.1", depth="2-4", n=5)
    flags = ("--agent", "recursive", "--agent", "direct", "--depth", "3-4", "--json")
    found = cli("compare", "latest", *flags).json
    assert {(c["a"], c["b"]) for c in found["comparisons"]} == {("recursive", "direct")}
    assert [(c["depth"], c["n"]) for c in found["comparisons"]] == [(None, 10), (3, 5), (4, 5)]
    assert [row["n"] for row in found["totals"]] == [10, 10] and found["complete"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--agent", "direct"), "only one model and agent"),
        (("--agent", "dierct"), "Did you mean 'direct'"),
        (("--depth", 9), "that --depth"),
        (("--margin", 2), "such as 0.02"),
        (("--margin", "nan"), "such as 0.02"),
        (("--metric", "valid_proofs"), "Fewer than two models or agents have working"),
        (("missing.bundle",), "Cannot read missing.bundle"),
    ],
)
def test_bad_options_name_their_cure(cli, flags, words):
    factor.run(model="sim/oracle", agent=["direct", "multistep"], n=2)
    ran = cli("compare", "latest", *flags)
    assert ran.code == 2 and words in ran.words
