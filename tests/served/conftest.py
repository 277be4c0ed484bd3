import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture(autouse=True)
def no_accounts(monkeypatch):
    """No test may find a real key or URL, or download a vocabulary."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENROUTER_API_KEY", "VLLM_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("FACTOR_NO_TIKTOKEN", "1")


@pytest.fixture
def impatient(monkeypatch):
    """Shortens the waits, for tests that run out of tries."""
    from factor.models.served import pool

    monkeypatch.setattr(pool, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(pool, "LONGEST_WAIT", 0.01)
    monkeypatch.setattr(pool, "FIRST_LIMITED_WAIT", 0.002)
    monkeypatch.setattr(pool, "LONGEST_LIMITED_WAIT", 0.02)
    monkeypatch.setattr(pool, "UNREACHABLE_AT_START", 0.02)
