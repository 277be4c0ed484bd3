"""--dry-run, --max-cost and --batch, through the command."""

import json

import pytest
from batch_server import BatchServer
from scripted_server import ScriptedServer, refusal, reply
from served_commands import coin, finish, start, wait_until

DIRECT = "run nested --agent direct --k 2 --json --model openai/test"


def test_a_dry_run_sends_nothing_and_foresees_what_is_not_cached(factor):
    with ScriptedServer() as server:
        run = f"{DIRECT} --base-url {server.url} --price 1,1"
        factor(run, "--n", 10)
        dry = factor(run, "--n", 30, "--dry-run")
        foreseen = json.loads(dry.out)
        assert len(server.calls) == 10
        real = factor(run, "--n", 30)
    assert foreseen["calls_to_send"] == real.total("calls_sent") == 20
    assert foreseen["cost"] == pytest.approx(real.total("spent"), rel=0.4)


def test_max_cost_holds_with_calls_in_flight_though_the_model_turns_out_to_think(factor):
    bill = []

    def spendthrift(call):
        bill.append(call.cap / 1e6)
        usage = {"completion_tokens": call.cap}
        if call.cap < 2000:
            return reply(call, None, finish="length", usage=usage)
        return reply(call, "1", usage=usage, reasoning="Hm.")

    with ScriptedServer(spendthrift, latency=0.01) as server:
        run = f"{DIRECT} --base-url {server.url} --n 250 --price 0,1 --max-cost"
        capped = factor(run, 0.1, code=1)
        assert 0.06 < sum(bill) <= 0.1
        assert capped.total("spent") == pytest.approx(sum(bill))
        assert factor(run, 100).total("calls_sent") == 248


def test_max_cost_is_refused_where_the_price_is_unknown(factor):
    with ScriptedServer() as server:
        refused = factor(DIRECT, "--base-url", server.url, "--max-cost", 1, code=2)
    assert "--price" in refused.said and not server.calls


def test_a_refused_temperature_is_reported_and_its_samples_are_not_shared(factor):
    def script(call):
        return refusal("temperature") if "temperature" in call.body else "1"

    with ScriptedServer(script) as server:
        run = f"run nested --agent recursive --n 8 --json --model openai/test@{server.url}"
        first = factor(run)
        assert factor(run).total("calls_sent") == 0
    (row,) = first.totals
    assert row["calls_sent"] == row["calls"] == len(server.calls) - 1 > 10
    assert "parameter dropped" in row["flags"] and "refused temperature" in first.said
    assert factor("replay latest --json").results == first.results


def test_batches_go_a_level_at_a_time_and_survive_kill_9(factor, tmp_path):
    run = "run nested-arithmetic --agent recursive --depth 3 --n 12 --json --model openai/test"
    with BatchServer(coin) as server:
        server.running = False
        process = start(tmp_path, run, "--base-url", server.url, "--batch")
        wait_until(lambda: server.batches, process)
        process.kill()
        finish(process)
        server.running = True
        batched = factor(run, "--base-url", server.url, "--batch")
        assert len(server.sizes) == 3
        bodies = [json.dumps(call.body) for call in server.calls]
        assert len(set(bodies)) == len(bodies) == sum(server.sizes)
        assert factor(run, "--base-url", server.url, "--fresh").results == batched.results


def test_a_cap_too_small_for_one_call_asks_for_a_higher_one(factor):
    with ScriptedServer() as server:
        run = f"{DIRECT} --base-url {server.url} --price 0,1000 --max-tokens 100 --max-cost 0.05"
        said = factor(run, code=1).said
    assert "could cost $0.1000. Run it again with a higher cap" in said and not server.calls


@pytest.mark.parametrize(
    "extra", ["messages=null", "stream=true", "n=3", "echo=true", "max_tokens=0", "seed=NaN"]
)
def test_an_extra_field_that_would_waste_calls_is_refused(factor, extra):
    with ScriptedServer() as server:
        refused = factor(DIRECT, "--base-url", server.url, "--extra", extra, code=2)
    assert extra.partition("=")[0] in refused.said and not server.calls
