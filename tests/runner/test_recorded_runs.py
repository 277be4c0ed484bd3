"""The real runs that come with factor."""

import gzip
import re
import tomllib
from pathlib import Path

import pytest

import factor
from factor.models.spec import DEFAULT_MODEL
from factor.runner.stored import recorded_runs

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", recorded_runs())
def test_a_recorded_run_is_real_replays_unchanged_and_names_no_folder(name):
    result = factor.replay(name)
    assert result.complete and result.missing == result.changed == []
    assert not any("simulated" in row.flags for row in result.totals)
    assert not re.search(rb'"/\w+/', gzip.decompress(recorded_runs()[name].read_bytes()))
    assert not Path("runs").exists()


def test_they_are_listed_and_a_near_miss_is_pointed_to(cli):
    assert {"main", "depth-5"} <= {each["run"] for each in cli("list", "recorded", "--json").json}
    assert cli("show", factor.load("main").run, 1).code == 0
    assert "Did you mean 'depth-5'" in cli("show", "depth5").err


def test_show_corrects_a_wrong_equation_by_the_right_one(cli):
    assert "should be: Mira = Olga - Mei\n" in cli("show", "equations-arithmetic-360m", 8).out


def test_the_walkthrough_prints_what_the_commands_do(cli):
    page = (Path(__file__).parents[2] / "docs/guide/compare-ways-of-prompting.md").read_text(
        "utf-8"
    )
    shown = re.findall(r"```console\n\$ factor ([^\n]+)\n(.*?)```", page, re.DOTALL)
    assert len(shown) >= 3
    for command, excerpt in shown:
        printed = cli(*command.split()).out.splitlines()
        assert [line for line in excerpt.splitlines() if line not in (*printed, "...")] == []
    config, code = (
        re.findall(rf"```{each}\n(.*?)```", page, re.DOTALL)[0] for each in ("toml", "python")
    )
    recorded = tomllib.loads(cli("export", "walkthrough", "--format", "config").out)
    assert tomllib.loads(config) | {"seed": 0, "model": [DEFAULT_MODEL]} == recorded
    exec(code, names := {})
    assert list(names["question"].value_counts().index[:2].str.strip()) == ["~1 =", "(1+1) ="]


def test_a_bundle_in_format_1_opens_and_its_replay_blames_the_checker(cli):
    old = Path(__file__).parents[1] / "data" / "bundle-format-1.bundle"
    stored, replayed = factor.load(old), factor.replay(old)
    assert [row.correct for row in stored.rows] == [10, 9, 3, 20]
    assert [row.correct for row in replayed.rows] == [10, 9, 3, 20]
    assert replayed.changed and replayed.missing == []
    assert all(each.endswith("(the checker has changed)") for each in replayed.changed)
    assert "earlier checker" in cli("show", old).words
    assert cli("show", old, 1).code == 0


def test_a_sweep_is_one_line_though_only_some_of_its_points_thought():
    (axes,) = factor.load("thinking").plot("accuracy-by-thinking-budget").axes
    drawn = [len(line.get_xdata()) for line in axes.lines if line.get_label().startswith("direct")]
    assert drawn == [4]
