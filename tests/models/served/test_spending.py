"""--dry-run, --max-cost and --batch, through the command."""

import json

import pytest
from batch_server import BatchServer
from scripted_server import FAULTS, HANG, ScriptedServer, refusal, reply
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


@pytest.mark.slow
@pytest.mark.parametrize("name", [*FAULTS, "timeout", "broken off"])
@pytest.mark.parametrize("one_in", [1, 3])
def test_under_every_fault_the_bill_stays_within_the_cap(factor, impatient, name, one_in):
    """The server bills a whole cap for every request but those that it turns away unread."""
    bill = []

    def script(call):
        is_faulty = call.number % one_in == 0
        if not (is_faulty and name in ("429", "503")):
            bill.append(call.cap / 1e6)
        if not is_faulty:
            return reply(call, "1 " * call.cap, usage={"completion_tokens": call.cap})
        return FAULTS.get(name) or (HANG if name == "timeout" else reply(call, "1", finish="error"))

    with ScriptedServer(script) as server:
        run = f"{DIRECT} --base-url {server.url} --n 12 --price 0,1 --max-tokens 100"
        ended = factor(run, "--max-cost", 0.00055, "--timeout", 0.3, code=1)
    assert sum(bill) <= 0.00055
    assert ended.total("spent") + ended.total("maybe_spent") == pytest.approx(sum(bill))
    assert ended.total("calls_sent") + ended.total("requests_lost") == len(bill)
    assert ("may have been billed" in ended.said) == (name not in ("429", "503"))


@pytest.mark.parametrize("cap", [[], ["--max-tokens", 20]])
def test_thinking_outside_the_token_cap_passes_max_cost_by_one_call_at_most(factor, cap):
    bill = []

    def script(call):
        bill.append(0.002 + 0.001 * (call.number % 3))
        usage = {"prompt_tokens": 5, "completion_tokens": 0, "total_tokens": 5 + 1e6 * bill[-1]}
        return reply(call, "1", usage=usage)

    with ScriptedServer(script, latency=0.01) as server:
        factor(f"{DIRECT} --base-url {server.url} --n 60 --price 0,1 --max-cost 0.05", *cap, code=1)
    assert 0 < sum(bill) <= 0.05 + max(bill)


def test_a_batch_learns_from_one_pilot_call(factor):
    def thinker(call):
        if "temperature" in call.body or "reasoning_effort" in call.body:
            return refusal("temperature" if "temperature" in call.body else "reasoning_effort")
        return reply(
            call, "1" if call.cap > 2000 else None, finish="stop" if call.cap > 2000 else "length"
        )

    with BatchServer(thinker) as server:
        assert factor(DIRECT, "--base-url", server.url, "--batch").total("n") == 20
        assert server.sizes == [20]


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


@pytest.mark.slow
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
        assert len(set(bodies)) == len(bodies) == 1 + sum(server.sizes)  # with the pilot call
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
