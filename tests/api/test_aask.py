"""Questions that are asked on one event loop share their store, back end and limits."""

import asyncio
import os

import pytest

import factor

DOCUMENTS = {"a.txt": "The fee is $80."}


class Counting(factor.Backend):
    events = ()

    async def open(self):
        self.events.append("open")
        return await super().open()

    async def complete(self, request, key):
        self.events.append("call")
        await asyncio.sleep(0.05)
        if "broken" in request.question:
            raise factor.FactorError("The key was revoked.")
        return factor.Reply("fee = 80")

    async def close(self):
        self.events.append("close")


@pytest.fixture
def events(monkeypatch):
    factor.register_model("counting", Counting)
    monkeypatch.setattr(Counting, "events", [])
    return Counting.events


def aask(question, **options):
    documents = factor.Documents(texts=DOCUMENTS)
    return factor.aask(question, document=documents, model="counting/m", **options)


def test_one_back_end_serves_them_all_and_equal_calls_are_sent_once(events):
    async def main():
        await aask("What is the fee?")
        return await asyncio.gather(*(aask(f"What is fee {n % 10}?") for n in range(30)))

    answers = asyncio.run(main())
    assert {(each.answer, each.status) for each in answers} == {("80", "checked")}
    assert events == ["open", *["call"] * 22, "close"]
    assert len({each.run for each in answers}) == 30
    assert {run.status for run in factor.list_runs()} == {"done"}
    assert not factor.replay(answers[-1].run).missing


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts open files as Linux does")  # noqa: PTH112
def test_a_question_holds_no_file_of_its_own(events):
    async def main():
        await aask("First?")
        before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
        asking = asyncio.gather(*(aask(f"What is fee {n}?") for n in range(40)))
        most = 0
        while not asking.done():
            most = max(most, len(os.listdir("/proc/self/fd")))  # noqa: PTH208
            await asyncio.sleep(0)
        return most - before

    assert asyncio.run(main()) < 5


def test_one_failure_stops_no_other_question(events):
    def faulty(answer):
        raise ValueError("no")

    async def main():
        asking = [aask("A?", check=faulty), aask("Is it broken?"), aask("B?")]
        return [*await asyncio.gather(*asking, return_exceptions=True), await aask("C?")]

    checked, broken, beside, later = asyncio.run(main())
    assert "The check faulty failed" in str(checked) and "revoked" in str(broken)
    assert beside.answer == later.answer == "80"
    assert events.count("open") == events.count("close") == 2


def test_a_question_that_is_cancelled_leaves_its_twin_to_finish(events):
    async def main():
        first, twin = (asyncio.ensure_future(aask("What is it?")) for _ in range(2))
        while "call" not in events:
            await asyncio.sleep(0)
        first.cancel()
        return await twin

    assert asyncio.run(main()).answer == "80"
