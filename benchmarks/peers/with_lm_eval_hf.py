"""lm-eval's hf back end alone, with all the prompts in one batch."""

import sys

from given import BODIES
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

model = HFLM(pretrained=sys.argv[1], dtype=sys.argv[2], device="cpu", batch_size=len(BODIES))
# Requests are batched only if their settings are equal. factor's caps differ by problem.
cap = max(body["max_tokens"] for body in BODIES)
settings = {"until": BODIES[0]["stop"], "max_gen_toks": cap, "do_sample": False}
replies = model.generate_until(
    [Instance("generate_until", {}, (body["prompt"], settings), 0) for body in BODIES]
)
print(sum(len(model.tok_encode(reply)) for reply in replies))
