"""Code runs only for an agent of the user's own that was asked for by name."""

import shutil
from pathlib import Path

import pytest

import factor
from factor.agents.builtin import STRATEGIES
from factor.catalog.agents import load_agent
from factor.catalog.files import Files
from factor.catalog.tasks import load_task

CODE = """
import pathlib, sys
pathlib.Path("ran").touch()
print("the code is running", file=sys.stderr)

async def solve(problem, ctx):
    return "1"
"""
STRATEGY = 'strategy = "theirs.py:solve"'
SMALL = "--model sim/oracle --n 1"


def folder_with(**agents):
    Path("theirs.py").write_text(CODE)
    Path("agents").mkdir()
    for name, text in agents.items():
        Path(f"agents/{name}.toml").write_text(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        STRATEGY,
        'extends = "theirs"',
        *(f'strategy = "single"\n[{table}]\n{STRATEGY}' for table in ("english", "questions")),
    ],
)
def test_a_built_in_name_never_leads_to_code(cli, text):
    folder_with(direct=text, recursive=text, theirs=STRATEGY, mine='extends = "direct"')
    for command in (
        f"run nested {SMALL}",
        f"run story-arithmetic {SMALL} --dry-run",
        f"run nested {SMALL} --agent direct",
        f"run nested {SMALL} --agent mine",
        f"run nested {SMALL} --agent recursive-votes",
        f"frontier nested {SMALL}",
        "solve 1+1 --model sim/oracle",
    ):
        ran = cli(*command.split())
        assert ran.code == 2 and "theirs.py:solve under the built-in name" in ran.words, command
    for command in ("list agents", "export main --format config", "show main"):
        assert cli(*command.split()).code == 0
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "command",
    [
        f"run nested {SMALL} --agent theirs",
        f"run nested {SMALL} --agent agents/direct.toml --dry-run",
        f"frontier nested {SMALL} --agent theirs --metric accuracy --max-depth 1",
    ],
)
def test_code_that_was_asked_for_is_named_before_it_runs(cli, command):
    folder_with(theirs=STRATEGY, direct=STRATEGY)
    ran = cli(*command.split())
    assert ran.err.startswith("Code      theirs.py\nthe code is running\n"), ran.err


@pytest.mark.slow
def test_an_agent_that_is_added_to_a_clone_is_the_users_own(python, monkeypatch):
    shutil.copytree(Path(factor.__file__).parent, "src/factor")
    monkeypatch.setenv("PYTHONPATH", str(Path("src").resolve()))
    folder_with(mine=STRATEGY)
    ran = python("-m", "factor", *f"run nested {SMALL} --agent mine".split())
    assert ran.code == 0 and "Your own  theirs.py, agents/mine.toml" in ran.err


def test_a_files_own_setting_outranks_an_inherited_table_for_questions():
    folder_with(patient='extends = "equations"\nretries = 3')
    retries = [
        load_agent(name, load_task("questions"), STRATEGIES, Files(), {}).retries
        for name in ("equations", "patient")
    ]
    assert retries == [1, 3]
