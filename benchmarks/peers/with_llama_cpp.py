"""llama.cpp's own decoder on the main job's prompts, writing as many tokens as factor did.

It gets the same advantages: each prefix is computed once, and its calls are decoded as one batch.
"""

import sys
import time
from itertools import groupby

import llama_cpp as llama
import numpy as np
from given import BODIES

BATCH = 512
model = llama.Llama(sys.argv[1], n_ctx=BATCH, verbose=False)
settings = llama.llama_context_default_params()
settings.n_ctx, settings.n_seq_max, settings.kv_unified = 12_288, 32, True
settings.n_threads = settings.n_threads_batch = 2
context = llama.llama_init_from_model(model.model, settings)
memory, batch = llama.llama_get_memory(context), llama.llama_batch_init(BATCH, 0, 1)


def decode(entries):
    """Takes (row, position, token, whether it is the row's last), and gives each row's next."""
    following = {}
    for start in range(0, len(entries), BATCH):
        part = entries[start : start + BATCH]
        batch.n_tokens = len(part)
        for at, (row, position, token, is_last) in enumerate(part):
            batch.token[at], batch.pos[at], batch.logits[at] = token, position, is_last
            batch.n_seq_id[at], batch.seq_id[at][0] = 1, row
        if llama.llama_decode(context, batch):
            sys.exit("llama.cpp could not decode a batch.")
        for at, (row, _, _, is_last) in enumerate(part):
            if is_last:
                logits = llama.llama_get_logits_ith(context, at)
                following[row] = int(np.ctypeslib.as_array(logits, (model.n_vocab(),)).argmax())
    return following


def run(prefix, calls):
    llama.llama_memory_clear(memory, True)
    shared = model.tokenize(prefix.encode(), add_bos=False)
    decode([(0, at, token, False) for at, token in enumerate(shared)])
    entries, ends = [], []
    for row, call in enumerate(calls):
        llama.llama_memory_seq_cp(memory, 0, row, -1, -1)
        own = model.tokenize(call["question"].encode(), add_bos=False)
        entries += [(row, len(shared) + at, t, at == len(own) - 1) for at, t in enumerate(own)]
        ends.append(len(shared) + len(own))
    following, step = decode(entries), 0
    while rows := [row for row in following if step + 1 < calls[row]["tokens"]]:
        following = decode([(row, ends[row] + step, following[row], True) for row in rows])
        step += 1


start = time.perf_counter()
for prefix, calls in groupby(sorted(BODIES, key=lambda c: c["prefix"]), lambda c: c["prefix"]):
    run(prefix, list(calls))
print(f"{time.perf_counter() - start:.1f}")
