"""Small models, and a way to ask a back end as the runner does."""

import asyncio

from factor.models import local
from factor.models.base import Host
from factor.models.spec import parse_address
from factor.records import Example, Model, Preamble, Request, Sampling

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PREAMBLE = Preamble(
    "Work out each expression.",
    (
        Example("((1*0)+~1)", " = ", "(0+0) = 0"),
        Example("(~0*(1+1))", " = ", "(1*1) = 1"),
        Example("((0+0)+(1*1))", " = ", "(0+1) = 1"),
    ),
)
QUESTIONS = ["(0+1)", "((1*1)*~(0+1))", "~1", "(((1+0)*1)+(0*~(1+1)))", "(1*(0+0))"]


class Memory(dict):
    set = dict.__setitem__


def backend_for(name, memory=None, notes=None, **options):
    model = Model(f"hf/{name}", **options)
    memory = Memory() if memory is None else memory
    notify = [].append if notes is None else notes.append
    return local.create(parse_address(model), model, Host(None, memory, notify))


def request(question, preamble=PREAMBLE, prefill=" =", **sampling):
    return Request("work", preamble, question, prefill, Sampling(**sampling))


def opened(backend, work):
    """Run `work(info)` between the back end's open and close."""

    async def main():
        try:
            return await work(await backend.open())
        finally:
            await backend.close()

    return asyncio.run(main())


def ask(backend, requests, keys=None):
    async def work(info):
        pairs = zip(requests, keys or map(str, range(len(requests))), strict=True)
        return info, await asyncio.gather(*(backend.complete(*pair) for pair in pairs))

    return opened(backend, work)


def save_tokenizer(folder, chat_template=None):
    """Bytes, with spaces glued to what follows, as in GPT-2."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    merges = [("Ġ", "0"), ("Ġ", "1"), ("Ġ", "("), ("Ġ", "="), ("Ċ", "(")]
    letters = [chr(code) for code in range(33, 127)]
    pieces = ["<pad>", "<end>", "Ġ", "Ċ", *letters, *map("".join, merges)]
    core = Tokenizer(models.BPE({piece: id for id, piece in enumerate(pieces)}, merges))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    core.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<end>")
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(folder)
    return tokenizer


def save_random_model(folder, kind="llama", seed=0, chat_template=None, **settings):
    """Weights are large, so that the replies depend on the prompt and no choice is close."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

    tokenizer = save_tokenizer(folder, chat_template)
    shape = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 256,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 1,
    }
    config = AutoConfig.for_model(kind, **{**shape, **settings})
    torch.manual_seed(seed)
    auto = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    model = auto.from_config(config).eval()
    with torch.no_grad():
        for weights in model.parameters():
            if weights.ndim > 1:
                weights.normal_(std=0.3)
    model.save_pretrained(folder)
    return model, tokenizer


def generated(model, tokenizer, prompt, cap):
    """What transformers writes for one prompt alone."""
    inputs = tokenizer(prompt, return_tensors="pt", return_token_type_ids=False)
    tokens = model.generate(**inputs, do_sample=False, max_new_tokens=cap)[0]
    tokens = tokens[1 if model.config.is_encoder_decoder else inputs.input_ids.shape[1] :]
    return tokenizer.decode(tokens, skip_special_tokens=True), len(tokens)
