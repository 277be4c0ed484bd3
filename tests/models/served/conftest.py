import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture(autouse=True)
def no_vllm_key(monkeypatch):
    monkeypatch.delenv("VLLM_API_KEY", raising=False)


@pytest.fixture
def impatient(monkeypatch):
    """Shortens the waits, for tests that run out of tries."""
    from factor.models.served import pool

    monkeypatch.setattr(pool, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(pool, "LONGEST_WAIT", 0.01)
    monkeypatch.setattr(pool, "FIRST_LIMITED_WAIT", 0.002)
    monkeypatch.setattr(pool, "LONGEST_LIMITED_WAIT", 0.02)
    monkeypatch.setattr(pool, "UNREACHABLE_AT_START", 0.02)


@pytest.fixture
def factor(cli):
    """Runs the command in this process, and checks its exit status."""
    from served_commands import Ended

    def run(words, *more, code=0):
        ran = cli(*words.split(), *more)
        assert ran.code == code, ran.err
        return Ended(ran.code, ran.out, ran.err)

    return run


@pytest.fixture(params=["plain", "sdk"])
def each_transport(request, monkeypatch):
    """Loopback servers are reached by aiohttp alone. This also tries the way of hosted APIs."""
    from factor.models.served import connection
    from factor.models.served.sdk import SdkTransport

    if request.param == "sdk":
        monkeypatch.setattr(connection, "_transport", SdkTransport)
