"""The docs are held to the product: their examples run, and their links and flags exist."""

import re
import shlex
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
import typer

import factor
from factor.cli.app import make_app
from factor.experiments.probe.history import HistoryRow
from factor.records import Agent
from factor.report.terminal.answer import answer_lines
from factor.report.terminal.lines import as_plain_text
from factor.results.comparisons import Comparison
from factor.results.rows import ResultRow
from factor.results.trends import Trend

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*/*.md"))]


def page(name):
    """Return the text of a page, which is in the reference unless its name gives a folder."""
    return (ROOT / "docs" / ("" if "/" in name else "reference") / f"{name}.md").read_text(
        encoding="utf-8"
    )


def blocks(text, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [block.replace("\\\n", " ") for block in found]


def commands(block):
    found = re.findall(r"^(?:\$ )?(?:\S*/)?factor (.*)", block, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


def save_files(text):
    pattern = r"Save this as\s`([^`]*)`[^`]*```\w+\n(.*?)```"
    for path, content in re.findall(pattern, text, re.DOTALL):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(content)


def assert_shows(block, printed):
    """A console block shows all that was printed, or with `...`, some of its lines."""
    shown = block.partition("\n")[2]
    if "..." in shown.splitlines():
        assert [
            line for line in shown.splitlines() if line not in ("...", *printed.splitlines())
        ] == []
    else:
        assert printed == shown


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "agents",
        "checking",
        "experiments",
        "extending",
        "probing",
        "results",
        "store",
        "stories",
        "thinking",
        "guide/extend",
        "guide/score-your-own-questions",
    ],
)
def test_examples_run(cli, name):
    text = page(name)
    save_files(text)
    for words in commands("\n".join(blocks(text, "sh"))):
        assert cli(*words).code == 0
    for block in blocks(text, "console"):
        assert_shows(block, cli(*commands(block)[0]).out)
    exec("\n".join(blocks(text, "python")), {})


def test_the_guides_simulated_models_run(cli):
    found = commands("\n".join(blocks(page("guide/use-your-own-model"), "sh")))
    assert [cli(*words).code for words in found] == [0, 0]


def test_the_tutorial_works_through_entry_points(python, monkeypatch, tmp_path):
    save_files(page("extending"))
    code = "\n".join(blocks(page("extending"), "python"))
    definitions = re.sub(r"^(factor\.|assert |result = ).*\n", "", code, flags=re.MULTILINE)
    Path("my_package.py").write_text(definitions)
    info = Path("my_package-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    groups = tomllib.loads(blocks(page("extending"), "ini")[0])["project"]["entry-points"]
    lines = [f"[{group}]\n{k} = {v}" for group, each in groups.items() for k, v in each.items()]
    (info / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    words = "run divisors --agent split-once --model sim/oracle --model baseline/last --json"
    rows = python("-m", "factor", *words.split()).json["rows"]
    assert [(row["model"], row["accuracy"] == 1) for row in rows] == [
        ("sim/oracle", True),
        ("baseline/last", False),
    ]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_commands_and_flags_exist(path):
    known = typer.main.get_command(make_app()).commands
    text = path.read_text(encoding="utf-8")
    for name, *words in commands("\n".join(blocks(text, "(?:sh|console|text)"))):
        options = {each for option in known[name].params for each in option.opts}
        options |= {each for option in known[name].params for each in option.secondary_opts}
        flags = {word.partition("=")[0] for word in words if re.fullmatch(r"--[a-z]\S*", word)}
        assert flags <= options | {"--help"}


def test_every_key_is_described():
    records = [(each, "results") for each in (ResultRow, Comparison, Trend)]
    for record, name in (*records, (HistoryRow, "probing"), (Agent, "agents")):
        never_set = {"name", "description", "departures", "traits", "code", "swept_from"}
        never_set |= {"swept", "logprobs", "check"}
        keys = {each.name for each in fields(record)} - never_set
        assert keys <= set(re.findall(r"`\[?(\w+)\]?`", page(name)))


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(factor.FactorError, match="built in"):
        factor.register_model("openai", factor.Backend)


def test_the_readme_shows_what_the_recorded_runs_hold(cli):
    text = PAGES[0].read_text(encoding="utf-8")
    table, story, question = blocks(text, "console")
    for block in (table, story):
        assert cli(*commands(block)[0]).out == block.partition("\n")[2]
    (asked,) = factor.load("accounts").attempts()
    _, words, _, name, _, model = commands(question)[0]
    assert asked.problem.text.endswith(words) and model == asked.model
    assert (ROOT / name).read_text(encoding="utf-8") == asked.problem.files.documents[0].text
    assert (
        question.partition("\n")[2] == as_plain_text(answer_lines(asked, asked.usage.calls)) + "\n"
    )
    assert blocks(page("guide/ask-a-document"), "console") == [question]
    exec(blocks(text, "python")[0], {})


def test_the_rewards_own_examples_run(cli):
    guide = page("guide/train-on-the-reward")
    (block,) = blocks(guide, "console")
    assert_shows(block, cli(*commands(block)[0]).out)
    exec(blocks(guide, "python")[0], {})
    assert {cli(*words).code for words in commands(blocks(page("reward"), "sh")[0])} == {0}
