"""What torch's private fused attention gains `hf/` on a CPU. If it gains nothing, it should go.

The model has the shape of SmolLM2-360M and random weights, so nothing is downloaded.
"""

import argparse
import sys
import time
from statistics import median

import torch
import transformers
from harness import print_machine, target

from factor.models.local import attention

PREFIX, ROWS, QUESTION, STEPS = 1_600, 16, 32, 16  # tokens of a ten-shot multistep batch
SHAPE = {
    "hidden_size": 960,
    "intermediate_size": 2560,
    "num_attention_heads": 15,
    "num_key_value_heads": 5,
    "vocab_size": 49_152,
}


def make_model(layers):
    config = transformers.LlamaConfig(**SHAPE, num_hidden_layers=layers)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()
    model.set_attn_implementation(attention.IMPLEMENTATION)
    return model.requires_grad_(False)


def seconds(model):
    """To read the shared prompt; and to read each row's question and write on."""

    def feed(prefix, own, rows, start, count):
        slots = torch.arange(start, start + count).repeat(rows, 1)
        attention.forward(model, prefix, own, slots, slots, lambda: None)

    began, prefix, own = time.perf_counter(), attention.Cache(), attention.Cache()
    for start in range(0, PREFIX, 200):
        feed(attention.Cache(), prefix, 1, start, 200)
    feed(prefix, own, ROWS, 0, QUESTION)
    read = time.perf_counter()
    for step in range(STEPS):
        feed(prefix, own, ROWS, QUESTION + step, 1)
    return read - began, time.perf_counter() - read


def compare(name, with_it, without, rounds):
    with_it(), without()  # kernels are compiled at first use
    runs = [(*with_it(), *without()) for _ in range(rounds)]
    reading, writing, plain_reading, plain_writing = map(median, zip(*runs, strict=True))
    print(f"{name}: reading {reading:.2f} s against {plain_reading:.2f} s without it,", end=" ")
    print(f"writing {writing:.2f} s against {plain_writing:.2f} s")
    ratio = (reading + writing) / (plain_reading + plain_writing)
    return target(f"{name}, time with it / without", ratio, at_most=0.95)


def fused_attention(layers, rounds):
    model, kernel = make_model(layers), attention._FUSED

    def timed_with(chosen):
        attention._FUSED = chosen
        return seconds(model)

    return compare("fused attention", lambda: timed_with(kernel), lambda: timed_with(None), rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=8, help="of the model's 32")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    print_machine()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    with torch.inference_mode():
        return not fused_attention(options.layers, options.rounds)


if __name__ == "__main__":
    sys.exit(main())
