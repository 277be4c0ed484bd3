import json
import os
import subprocess
import sys

import pytest
from hypothesis import settings

import factor
from factor.catalog import plugins
from factor.kinds import kind_of

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["FACTOR_NO_TIKTOKEN"] = "1"  # its vocabularies are a download
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # the other cores have workers of their own


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test has its own working folder and store, and none of the user's settings."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name in ("FACTOR_DB", "FACTOR_MODEL") or name.startswith(
            ("OPENAI_", "OPENROUTER_", "ANTHROPIC_")
        ):
            monkeypatch.delenv(name)


class Ran:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def words(self):
        """Both streams, without their line breaks."""
        return " ".join(f"{self.out} {self.err}".split())


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process."""
    from factor.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["factor", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def python():
    """Runs Python in a process of its own."""

    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        return Ran(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(autouse=True)
def own_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {"tasks": {}, "strategies": {}, "models": {}})


@pytest.fixture
def model_that():
    """Makes a model from a function of the request. None from it stands for the right reply."""

    def make(script, name="script"):
        requests = []

        class Scripted(factor.Backend):
            async def complete(self, request, key):
                requests.append(request)
                said = script(request)
                if said is None:
                    kind = kind_of(self.host.task, request.definitions)
                    said = kind.solver.ideal(request.role, request.expression, request.steps)
                return said if isinstance(said, factor.Reply) else factor.Reply(said)

        factor.register_model(name, Scripted)
        make.requests = requests
        return f"{name}/model"

    return make
