"""The main job beside its arithmetic floor, llama.cpp and transformers, by turns."""

import argparse
import json
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from harness import PEERS, factor, print_machine, target, timed

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
RUN = "run nested --depth 3 --k 10"
TINY = "run nested --depth 1 --k 0 --n 1 --agent direct --max-tokens 1"
FLOOR_TFLOP = 7.6  # of the job's tokens, each computed once
PATIENCE = 2.5  # a peer is stopped at this many times our time


def usual_precision():
    import torch

    from factor.models.local.loading import has_native_bf16

    return "bfloat16" if has_native_bf16(torch.device("cpu")) else "float32"


def peak_tflops(precision):
    """The best of many tries, plain and packed: a slow try would flatter us."""
    import torch

    from factor.models.local.linear import use_quick_layers

    plain = torch.nn.Linear(3072, 3072, bias=False, dtype=getattr(torch, precision))
    quick = torch.nn.Sequential(plain.requires_grad_(False))
    quick.device = torch.device("cpu")
    use_quick_layers(quick)
    rows, seconds = plain.weight[:1024], []
    for layer in [plain, quick] * 20:
        start = time.perf_counter()
        layer(rows)
        seconds.append(time.perf_counter() - start)
    return 2 * 1024 * 3072**2 / min(seconds) / 1e12


def query(store, sql):
    with closing(sqlite3.connect(store)) as database:
        return database.execute(sql).fetchall()


def write_work(store, path):
    """Each call's prompt in two parts, and the number of tokens that were written."""
    columns = "instruction, examples, separator, question, prefill, tokens_out"
    rows = query(store, f"SELECT {columns} FROM calls JOIN preambles p ON p.id = preamble")
    work = [
        {
            "prefix": gap.join([instruction, *map("".join, json.loads(examples))]) + gap,
            "question": (question + prefill).rstrip(" "),
            "tokens": tokens,
        }
        for instruction, examples, gap, question, prefill, tokens in rows
    ]
    path.write_text(json.dumps(work))
    return path


def peer_seconds(name, command, ours):
    """Without its start-up. A peer that was stopped needs more than this."""
    limit = PATIENCE * ours.seconds
    peer = timed(*command, limit=limit)
    print(f"  {name}: " + (f"stopped at {limit:.0f}" if peer.is_cut else peer.output.strip()), "s")
    return limit - ours.seconds if peer.is_cut else float(peer.output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--dtype", help="by default, that of `factor run` on this processor")
    parser.add_argument("--peers", help="the Python that has llama-cpp-python installed")
    parser.add_argument("--gguf", help="the default model, converted at that precision")
    options = parser.parse_args()
    print_machine()
    precision = options.dtype or usual_precision()
    peers = {"transformers": [sys.executable, PEERS / "with_transformers.py", MODEL, precision]}
    if options.gguf:
        peers["llama.cpp"] = [options.peers, PEERS / "with_llama_cpp.py", options.gguf]
    factor(TINY)  # downloads the model, and warms the disk's cache
    multiples, first_rows, ratios = [], [], {name: [] for name in peers}
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "factor.db")
            start_up = factor(TINY, "--dtype", precision).seconds
            before = peak_tflops(precision)
            ours = factor(RUN, "--dtype", precision, "--db", store)
            floor = FLOOR_TFLOP / max(before, peak_tflops(precision))
            first = next(at for at, line in ours.said if re.search(r": \d+/\d+ right", line))
            multiples.append(ours.seconds / floor)
            first_rows.append(first / ours.seconds)
            print(
                f"{precision}: {ours.seconds:.1f} s in {ours.megabytes:,.0f} MB, with a row after "
                f"{first:.1f} s; {multiples[-1]:.2f} times the floor of {floor:.1f} s\n"
                f"  hf/, without start-up: {ours.seconds - start_up:.1f} s",
                flush=True,
            )
            work = write_work(store, Path(folder, "work.json"))
            for name, command in peers.items():
                theirs = peer_seconds(name, [*command, work], ours)
                ratios[name].append((ours.seconds - start_up) / theirs)
    met = [
        target("time / the floor", median(multiples), at_most=2),
        target("time to the first row / the whole", median(first_rows), at_most=0.25),
        # Within a tenth of a library's engine, ours would not be worth its code.
        *(target(f"time / {name}", median(each), at_most=0.9) for name, each in ratios.items()),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
