"""`factor run mine.py:MyTask`, and when that file may run."""

from pathlib import Path

import pytest

SOURCE = """
from pathlib import Path

import factor
from factor import Expr, Infix, Item, Operator

Path("ran").touch()


class Largest(factor.Task):
    notation = Infix([Operator("max", "max", call=True)], integers=True)

    def apply(self, operator, values):
        return max(values)

    def draw(self, rng, depth):
        expr = Expr(rng.randint(1, 99))
        for _ in range(depth):
            expr = Expr("max", (expr, Expr(rng.randint(1, 99))))
        return Item(expr)


class Half(factor.Task):
    pass
"""
SMALL = ("--model", "sim/oracle", "--n", 3, "--fail-under", 1)


@pytest.fixture(autouse=True)
def mine(cli):
    Path("mine.py").write_text(SOURCE)


def test_it_runs_checks_and_replays(cli):
    ran = cli("run", "mine.py:Largest", *SMALL)
    assert ran.code == 0
    assert "Largest on sim/oracle" in ran.words
    assert cli("replay", "latest").code == 0
    assert cli("check", "max(1, 2)", "2", "--task", "mine.py:Largest").code == 0
    assert cli("export", "latest", "--format", "config", "-o", "again.toml").code == 0
    assert cli("run", "--config", "again.toml").code == 0


@pytest.mark.slow
def test_an_edited_file_is_not_run_on_a_stored_runs_word(cli):
    cli("run", "mine.py:Largest", *SMALL)
    Path("ran").unlink()
    Path("mine.py").write_text(SOURCE.replace("max(values)", "min(values) "))
    assert [cli(*words, "latest").code for words in (["show"], ["export"], ["report"])] == [0] * 3
    assert "is not the file that it was" in cli("replay", "latest").words
    assert not Path("ran").exists()
    assert cli("run", "mine.py:Largest", *SMALL).code == 0


def test_it_never_runs_unless_it_is_named(cli):
    Path("tasks").mkdir()
    for name in ("nested", "other"):
        Path(f"tasks/{name}.toml").write_text('family = "mine.py:Largest"')
    Path("replies.jsonl").write_text('{"problem": "2 + 3", "reply": "5"}')
    assert "under the built-in name nested" in cli("run", "nested", *SMALL).words
    assert cli("score", "replies.jsonl").code == 0
    assert not Path("ran").exists()
    assert cli("run", "other", *SMALL).code == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mine.py", "Name the class too"),
        ("mine.py:Largets", "Largest"),
        ("mine.py:Half", "must define apply, draw and notation"),
        ("gone.py:Largest", "There is no file gone.py"),
    ],
)
def test_a_bad_name_is_explained(cli, name, cause):
    ran = cli("run", name, *SMALL)
    assert ran.code == 2
    assert cause in ran.words


@pytest.mark.parametrize("line", ['Path("ran").touch()', "return max(values)"])
def test_a_file_that_exits_passes_no_gate(cli, line):
    Path("exits.py").write_text(SOURCE.replace(line, "__import__('sys').exit(0)"))
    ran = cli("run", "exits.py:Largest", "--model", "sim/oracle", "--fail-under", "1")
    assert ran.code == 2 and "exits.py, line" in ran.words
