"""transformers' continuous batching on the main job's prompts, writing as many tokens as factor.

It shares the pages of a prefix that it has seen, so each prefix is first read alone.
"""

import sys
import time
from itertools import groupby

import transformers
from given import BODIES

name, precision = sys.argv[1:3]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=precision)
batching = transformers.ContinuousBatchingConfig(page_size=32, num_blocks=512, max_batch_tokens=256)
greedy = transformers.GenerationConfig(do_sample=False, eos_token_id=-1)


def run(manager, requests):
    for text, tokens in requests:
        manager.add_request(tokenizer.encode(text), max_new_tokens=tokens)
    for _ in requests:
        result = manager.get_result()
        if result is None or result.error:
            sys.exit(f"transformers could not finish a request: {result}")


with model.continuous_batching_context_manager(
    greedy, continuous_batching_config=batching
) as manager:
    start = time.perf_counter()
    for prefix, calls in groupby(sorted(BODIES, key=lambda c: c["prefix"]), lambda c: c["prefix"]):
        run(manager, [(prefix, 1)])
        run(manager, [(prefix + each["question"], max(1, each["tokens"])) for each in calls])
    print(f"{time.perf_counter() - start:.1f}")
