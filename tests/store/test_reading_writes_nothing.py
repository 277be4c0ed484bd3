"""A command that only reads leaves an older store as it is, for the release that made it."""

import gzip
from pathlib import Path

import pytest

COMMANDS = (
    "list",
    "show latest 1 --prompts",
    "replay latest",
    "compare latest",
    "export latest -o out.bundle",
    "delete latest",  # unconfirmed
    "run nested --depth 2 --n 2 --k 1 --model sim/noisy:0.2 --dry-run",
)


@pytest.mark.parametrize("format", [1, 2])
def test_only_a_command_that_writes_migrates_a_store(cli, monkeypatch, format):
    packed = Path(__file__).parents[1] / "data" / f"store-format-{format}.db.gz"
    stored, path = gzip.decompress(packed.read_bytes()), Path("runs/factor.db")
    path.parent.mkdir()
    path.write_bytes(stored)
    with Path("empty").open("w+") as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        for command in COMMANDS:
            assert cli(*command.split()).code == (1 if "delete" in command else 0), command
            assert path.read_bytes() == stored and list(path.parent.iterdir()) == [path], command
    assert cli(*COMMANDS[-1].split()[:-1]).code == 0 and path.read_bytes() != stored
