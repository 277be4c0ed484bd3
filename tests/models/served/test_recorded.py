"""Real replies of vLLM 0.13.0 and llama.cpp 9222, played back."""

import pytest
from recordings import converse, playing

from factor.records import TokenCount


@pytest.mark.parametrize(("provider", "version"), [("vllm", "0.13.0"), ("llamacpp", "b1-3c585b3")])
def test_a_real_servers_replies_are_read(provider, version):
    with playing(provider) as server:
        got = converse(provider, server)
    for case in ("chat", "plain", "generic", "nearly full"):
        assert (got[case].text, got[case].finish, got[case].flags) == ("1", "stop", ()), case
    assert (got["chat"].tokens_in, got["chat"].tokens_out) == (62, 2)
    assert (got["prefill"].text, got["prefill"].finish) == ("+1", "length")
    assert got["overflow"].finish == got["plain overflow"].finish == "overflow"
    assert got["filler"] == TokenCount(100, exact=True)
    assert (got["info"].context, got["info"].details["version"]) == (1024, version)
