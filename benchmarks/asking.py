"""Measures our own share of `aask`: on a large document, one at a time, and 200 at once.

The model is the scripted server of the tests, in a process of its own, which replies at once.
"""

import asyncio
import multiprocessing
import resource
import sys
import time
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import factor
from factor.store.database import Store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from scripted_server import ScriptedServer

WORDS = "fee rent wage price depot harbour supplier contract budget invoice quarter region".split()  # noqa: SIM905
FACT = "The mooring fee at Tornby is $80."


def serve(urls):
    with ScriptedServer(lambda call: "mooring_fee = 80\nanswer = mooring_fee") as server:
        urls.put(server.url)
        time.sleep(600)


def large_text(size):
    rng, paragraphs = Random(0), []
    while size > 0:
        sentences = (
            f"The {' '.join(rng.sample(WORDS, 3))} in unit{rng.randrange(9999)} was "
            f"${rng.randrange(100, 9999):,}."
            for _ in range(8)
        )
        paragraphs.append(" ".join(sentences))
        size -= len(paragraphs[-1]) + 2
    return "\n\n".join([*paragraphs, FACT])


async def longest_stall(work):
    """Return the longest time for which the loop ran no other task, while the work was done."""
    task, longest = asyncio.ensure_future(work), 0.0
    while not task.done():
        began = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - began)
    assert {each.answer for each in task.result()} == {"80"}
    return longest


async def main(url, store):
    def ask(number, documents):
        question = f"What is the mooring fee at Tornby, for boat {number}?"
        return factor.aask(question, document=documents, model=f"openai/m@{url}", db=store)

    async def each_takes(numbers, documents, clock):
        times = []
        for number in numbers:
            began = clock()
            assert (await ask(number, documents)).answer == "80"
            times.append(clock() - began)
        return median(times)

    def size():
        with Store(store) as opened:
            return opened.size

    small = factor.Documents(texts={"fees.txt": large_text(1_000)})
    await ask(0, small)
    seconds = await each_takes(range(1, 101), small, time.process_time)
    print(f"One question on 1 KB: {1000 * seconds:.1f} ms of processor time")
    began = time.perf_counter()
    stall = await longest_stall(asyncio.gather(*(ask(1000 + n, small) for n in range(200))))
    print(f"200 at once: {time.perf_counter() - began:.1f} s, longest stall {stall:.3f} s")

    text, began = large_text(19_900_000), time.perf_counter()
    large = factor.Documents(texts={"fees.txt": text})
    print(f"Indexing 20 MB: {time.perf_counter() - began:.1f} s")
    await ask(0, large)
    before = size()
    seconds = await each_takes(range(1, 11), large, time.perf_counter)
    print(
        f"A further question on it: {seconds:.3f} s, and {(size() - before) / 10_000:.0f} KB stored"
    )


if __name__ == "__main__":
    urls = multiprocessing.Queue()
    server = multiprocessing.Process(target=serve, args=(urls,), daemon=True)
    server.start()
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    with TemporaryDirectory() as folder:
        asyncio.run(main(urls.get(), Path(folder, "factor.db")))
