from random import Random

import pytest
from scripted_server import ScriptedServer

import factor
from factor.experiments.frontier.search import Search, Tally


def searched(search, chance, rng):
    tallies = {}
    while probe := search.next_probe(tallies):
        depth, n = probe
        old = tallies.get(depth, Tally())
        assert n > old.n
        successes = old.successes + sum(rng.random() < chance(depth) for _ in range(n - old.n))
        tallies[depth] = Tally(successes, n, n >= search.most_problems)
    return tallies


CURVES = {
    "cliff": lambda depth: 0.99 if depth <= 5 else 0.3,
    "slope": lambda depth: 0.995 ** (depth * depth),
    "just above": lambda depth: 0.901 if depth <= 8 else 0.5,
    "just below": lambda depth: 0.999 if depth <= 2 else 0.899,
    "level with it": lambda depth: 0.9,
    "always just under": lambda depth: 0.899,
    "never": lambda depth: 0.5,
    "always": lambda depth: 1.0,
}


@pytest.mark.slow
@pytest.mark.parametrize("curve", CURVES)
def test_the_bounds_hold_the_true_frontier_95_times_in_100(curve):
    search, rng, chance = Search(0.9, 16, 160), Random(0), CURVES[curve]
    true = max((depth for depth in range(1, 17) if chance(depth) >= 0.9), default=0)
    bounds = [search.bounds(searched(search, chance, rng)) for _ in range(300)]
    assert sum(low <= true <= (16 if high is None else high) for low, high in bounds) >= 285


def test_a_cliff_is_found_with_a_tenth_of_a_sweeps_problems():
    search, rng = Search(0.9, 16, 160), Random(0)
    searches = [searched(search, CURVES["cliff"], rng) for _ in range(200)]
    assert sum(search.crossing(each)[0] == 5 for each in searches) >= 195
    assert sum(tally.n for each in searches for tally in each.values()) / 200 < 16 * 160 / 10


def test_a_model_that_does_worse_on_the_shallowest_problems_is_not_written_off():
    search = Search(0.9, 16, 160)
    tallies = searched(search, lambda depth: 1.0 if 2 <= depth <= 7 else 0.4, Random(0))
    assert search.bounds(tallies) == (7, 7)


@pytest.mark.slow
def test_a_search_is_a_run_that_replays_and_shares_its_calls(cli):
    ran = cli(
        "frontier", "nested", "--model", "sim/noisy:0.03", "--target", 0.7, "--n", 30, "--json"
    )
    assert ran.code == 0 and ran.json["complete"]
    for edge in ran.json["frontiers"]:
        assert edge["metric"] == "valid_proofs" and edge["flags"] == ["simulated"]
        # 0.97 to the power of the operations: 6 at depth 2, and 17 at depth 4.
        assert edge["at_least"] <= edge["depth"] <= edge["at_most"] and 2 <= edge["depth"] <= 4
        rows = [row for row in ran.json["rows"] if row["agent"] == edge["agent"]]
        assert [(p["depth"], p["n"]) for p in edge["probes"]] == [
            (r["depth"], r["n"]) for r in rows
        ]
    replayed = factor.replay()
    assert not replayed.missing and not replayed.changed and replayed.complete
    again = factor.run(model="sim/noisy:0.03", agent="multistep", depth=2, n=10)
    assert again.totals[0].calls_sent == 0
    assert cli("report", ran.json["run"], "-o", "r.md").code == 0


def test_a_baseline_that_meets_the_target_is_a_warning(cli):
    flags = ("--model", "sim/oracle", "--agent", "direct", "--max-depth", 3, "--n", 20)
    words = cli("frontier", "nested", *flags, "--target", 0.7).words
    assert "depth 3 or more" in words and "a baseline meets this target" in words
    assert "baseline" not in cli("frontier", "nested", *flags, "--target", 0.95).words


def test_a_depth_with_few_problems_ends_the_search_there():
    (edge,) = factor.frontier(
        model="sim/oracle", agent="multistep", target=0.99, max_depth=1
    ).frontiers
    assert (edge.depth, edge.at_least, edge.at_most, edge.probes[0].n) == (1, 0, None, 64)


def test_a_controller_with_chunks_is_not_failed_for_shallow_problems():
    found = factor.frontier(model="sim/oracle", agent="recursive-chunk2", max_depth=3, n=10)
    assert found.frontiers[0].depth == 3


def test_a_search_that_is_cut_short_claims_no_frontier(cli):
    with ScriptedServer() as server:
        model = ("--model", f"openai/test@{server.url}", "--price", "100,100")
        ran = cli(
            "frontier",
            "nested",
            *model,
            "--agent",
            "direct",
            "--max-tokens",
            8,
            "--max-cost",
            0.1,
            "--json",
        )
    (edge,) = ran.json["frontiers"]
    assert (
        server.calls and ran.code == 1 and edge["depth"] is None and "incomplete" in edge["flags"]
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--target", 1), "between 0 and 1"),
        (("--target", 90), "between 0 and 1"),
        (("--n", 0), "1 or more"),
        (("--max-depth", 500), "limit"),
        (("--agent", "direct", "--metric", "valid_proofs"), "shows no working"),
    ],
)
def test_bad_options_name_their_cure(cli, flags, words):
    ran = cli("frontier", "nested", "--model", "sim/oracle", *flags)
    assert ran.code == 2 and words in ran.words and not factor.list_runs()
