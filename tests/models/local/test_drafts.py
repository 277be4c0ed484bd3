"""Guessing ahead, and fused attention, change no reply."""

import pytest
from local_support import QUESTIONS, ask, backend_for, request, save_random_model

from factor.models.local.drafts import Drafter, MatchStats, draft_length


def test_a_draft_goes_on_with_a_loop():
    drafter = Drafter(MatchStats())
    drafter.read([9, 1, 2, 3])
    assert (drafter.draft(3), drafter.chance) == ([], 0)
    drafter.read([1, 2, 3] * 20 + [1])
    assert drafter.draft(5) == [2, 3, 1, 2, 3]
    assert drafter.chance > 0.9


def test_drafts_are_long_only_where_they_pay():
    assert draft_length([0.0] * 4, 20, 128) == 0
    assert draft_length([0.99], 20, 128) == 12
    assert draft_length([0.99] * 200, 20, 128) == 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@pytest.mark.parametrize("sampling", [{}, {"temperature": 0.05, "presence_penalty": 0.01}])
def test_drafts_change_no_reply(tmp_path, monkeypatch, kind, sampling):
    from factor.models.local import shared_prefix

    save_random_model(tmp_path, kind)
    requests = [request(each, max_tokens=150 + i, **sampling) for i, each in enumerate(QUESTIONS)]
    forward, widths = shared_prefix.forward, []

    def counted(*arguments, keep=1):
        widths.append(keep)
        return forward(*arguments, keep=keep)

    monkeypatch.setattr(shared_prefix, "forward", counted)
    monkeypatch.setattr(shared_prefix, "draft_length", lambda *_: 0)
    plain = ask(backend_for(tmp_path), requests)[1]
    assert set(widths) == {1}
    widths.clear()
    monkeypatch.setattr(shared_prefix, "draft_length", lambda *_: 5)
    assert ask(backend_for(tmp_path), requests)[1] == plain
    assert 6 in widths


def test_the_fused_kernel_changes_no_reply(tmp_path, monkeypatch):
    save_random_model(tmp_path, num_key_value_heads=2, head_dim=8)
    requests = [request(each, max_tokens=40) for each in QUESTIONS]
    fused = ask(backend_for(tmp_path), requests)
    monkeypatch.setattr("factor.models.local.attention._FUSED", None)
    assert ask(backend_for(tmp_path), requests) == fused
