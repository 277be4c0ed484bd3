"""Batching changes no reply: each equals what `generate` writes for that prompt alone."""

import asyncio
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from local_support import (
    PREAMBLE,
    QUESTIONS,
    SMALL,
    ask,
    backend_for,
    generated,
    opened,
    request,
    save_random_model,
)

from factor.errors import FactorError
from factor.models.layout import completion_prompt
from factor.models.local.linear import PackedLinear, use_quick_layers
from factor.records import Example, Preamble, Sampling

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SPARE = replace(PREAMBLE, examples=(*PREAMBLE.examples[:2], Example("(1+1)", " = ", "1")))
GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
SHARING = {
    "llama": GROUPED,
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "qwen3": GROUPED,
    "gpt_neox": {},
    "phi": {},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32},
    "gemma": {"num_key_value_heads": 1, "head_dim": 8},
    "mixtral": {**GROUPED, "num_local_experts": 3},
}
PLAIN = {
    "mistral": {**GROUPED, "sliding_window": 16},
    "gemma2": {**GROUPED, "layer_types": ["full_attention"] * 2, "attn_logit_softcapping": 1.0},
    "bloom": {},
    "mamba": {},
    "lfm2": {"num_key_value_heads": 2, "layer_types": ["conv", "full_attention"]},
    "t5": {"d_kv": 8, "d_ff": 48, "num_decoder_layers": 2, "decoder_start_token_id": 0},
}


def mixed_requests():
    preambles = [PREAMBLE, PREAMBLE, SPARE, Preamble("")]
    return [
        request(question, preamble, max_tokens=3 + (5 * index + 3 * turn) % 11)
        for turn, preamble in enumerate(preambles)
        for index, question in enumerate(QUESTIONS[turn:])
    ]


def assert_same_as_generate(model, tokenizer, requests, replies):
    for each, reply in zip(requests, replies, strict=True):
        expected = generated(model, tokenizer, completion_prompt(each), each.sampling.max_tokens)
        assert (reply.text, reply.tokens_out) == expected


@pytest.mark.parametrize("kind", [*SHARING, *PLAIN])
def test_every_architecture_matches_generate(tmp_path, kind):
    model, tokenizer = save_random_model(tmp_path, kind, **{**SHARING, **PLAIN}[kind])
    requests = mixed_requests()
    info, replies = ask(backend_for(tmp_path), requests)
    assert (info.details["batching"] == "shared prefix") == (kind in SHARING)
    assert len({reply.text for reply in replies}) > 4
    assert_same_as_generate(model, tokenizer, requests, replies)


def test_a_real_model_matches_generate_in_fp32():
    requests = [request(each, max_tokens=6 + 2 * index) for index, each in enumerate(QUESTIONS[:4])]
    info, replies = ask(backend_for(SMALL, dtype="fp32"), requests)
    assert (info.context, info.details["batching"]) == (8192, "shared prefix")
    model = transformers.AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    assert_same_as_generate(model, tokenizer, requests, replies)


def test_long_prompts_late_rows_and_little_memory_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("factor.models.local.engine._CPU_CACHE_BYTES", 400_000)
    model, tokenizer = save_random_model(tmp_path, **GROUPED, max_position_embeddings=2048)
    preamble = replace(PREAMBLE, examples=PREAMBLE.examples * 5)
    requests = [
        request(question * times, preamble, max_tokens=cap)
        for question in QUESTIONS[1:4]
        for times, cap in ((1, 70), (2, 5), (25, 40))
    ]
    backend = backend_for(tmp_path)

    async def work(info):
        early = [asyncio.create_task(backend.complete(each, "")) for each in requests[:4]]
        await asyncio.wait(early, return_when=asyncio.FIRST_COMPLETED)
        return await asyncio.gather(*early, *(backend.complete(each, "") for each in requests[4:]))

    assert_same_as_generate(model, tokenizer, requests, opened(backend, work))


def test_questions_that_begin_alike_share_their_opening_and_keep_their_replies(
    tmp_path, monkeypatch
):
    from factor.models.local import shared_prefix

    model, tokenizer = save_random_model(tmp_path, **GROUPED)
    openings = ["f(x) = x + 1; g(x) = f(x) * f(x + 2); " * 2, "h(x) = 3 * x - 2; k(x) = h(x); " * 2]
    requests = [request(a + b, max_tokens=8) for a in openings for b in (*QUESTIONS, "")]
    read, forward = [], shared_prefix.forward

    def counting(model, prefix, own, tokens, *rest, **options):
        read.append(0 if options else tokens.numel())
        return forward(model, prefix, own, tokens, *rest, **options)

    monkeypatch.setattr(shared_prefix, "forward", counting)
    assert_same_as_generate(model, tokenizer, requests, ask(backend_for(tmp_path), requests)[1])
    assert sum(read) < sum(len(tokenizer.encode(each.question)) for each in requests)


def test_a_set_of_examples_is_read_once_though_there_are_more_than_are_kept(tmp_path, monkeypatch):
    from factor.models.local import shared_prefix

    save_random_model(tmp_path, **GROUPED)
    monkeypatch.setattr(shared_prefix, "_KEPT_PREFIXES", 4)
    computed, compute = [], shared_prefix.SharedDecoder._compute_prefix
    monkeypatch.setattr(
        shared_prefix.SharedDecoder,
        "_compute_prefix",
        lambda self, tokens: computed.append(tokens) or compute(self, tokens),
    )
    backend = backend_for(tmp_path)

    async def attempt(number):
        preamble = replace(PREAMBLE, instruction=f"{number} " * 3)
        for question in QUESTIONS[:3]:
            await backend.complete(request(question, preamble, max_tokens=20), "")

    async def work(_):
        await asyncio.gather(*map(attempt, range(12)))

    opened(backend, work)
    # Taken in turn, each of the 12 would be read three times.
    assert len(computed) < 24


@pytest.mark.parametrize(
    ("tokens", "is_loop"),
    [
        ([7, *range(10)] + [*range(10)] * 2, True),
        ([7, 8] + [*range(10)] * 2, False),
        ([*range(20), 1, 2, 1, 2, 1, 2], False),
        ([1, 2] * 12, True),
        ([*range(10), *range(9), 0, *range(10)], False),
    ],
)
def test_a_loop_is_the_same_tokens_three_times_running(tokens, is_loop):
    from factor.models.local.loops import ends_in_a_loop

    assert ends_in_a_loop(tokens) == is_loop


def test_a_looping_reply_is_stopped_and_flagged_unless_the_user_set_the_cap():
    lines = Preamble("Go on.\n" + "= (1+0)*(1+1)\n" * 12)
    caps = [{"answer_tokens": 90}, {"max_tokens": 90}]
    requests = [request("= (1+0)", lines, "*(1+1)\n", **each) for each in caps]
    _, (stopped, capped) = ask(backend_for(SMALL, dtype="fp32"), requests)
    assert (stopped.finish, stopped.flags, capped.flags) == ("length", ("loops stopped",), ())
    assert capped.text.startswith(stopped.text) and stopped.tokens_out < 45 < capped.tokens_out


def test_the_models_sampling_defaults_are_ignored(tmp_path):
    model, tokenizer = save_random_model(tmp_path, "mistral", **PLAIN["mistral"])
    wild = {"do_sample": True, "temperature": 9.0, "repetition_penalty": 9.0, "num_beams": 2}
    transformers.GenerationConfig(**wild).save_pretrained(tmp_path)
    requests = [request(question, max_tokens=30) for question in QUESTIONS[:2]]
    assert_same_as_generate(model, tokenizer, requests, ask(backend_for(tmp_path), requests)[1])


def test_two_precisions_load_side_by_side(tiny, python):
    words = f"run nested --n 2 --k 0 --agent direct --json --model a=hf/{tiny} --model b=hf/{tiny}"
    ran = python("-m", "factor", *words.split(), "--dtype", "a=float32", "--dtype", "b=bfloat16")
    loaded = ran.json["versions"]["models"]
    assert [loaded[each]["precision"] for each in "ab"] == ["float32", "bfloat16"]


def test_a_stop_string_ends_the_reply_and_is_left_out(tiny):
    _, [whole] = ask(backend_for(tiny), [request("(0+1)", max_tokens=20)])
    stop = whole.text[8:11]
    _, [cut] = ask(backend_for(tiny), [request("(0+1)", max_tokens=20, stop=("never", stop))])
    assert (whole.finish, cut.finish) == ("length", "stop")
    assert cut.text == whole.text[: whole.text.index(stop)]
    assert cut.tokens_out <= 11


def test_the_cap_is_clamped_to_the_context_and_a_longer_prompt_overflows(tiny):
    requests = [request("x" * length, Preamble(""), "", max_tokens=9) for length in (252, 256)]
    _, (clamped, overflow) = ask(backend_for(tiny), requests)
    assert (clamped.finish, clamped.tokens_in, clamped.tokens_out) == ("length", 252, 4)
    assert (overflow.finish, overflow.text, overflow.cost) == ("overflow", "", 0.0)


def test_a_last_space_is_glued_to_the_reply_where_the_tokenizer_would(tmp_path):
    model, tokenizer = save_random_model(tmp_path)
    requests = [request(question, prefill=" = ", max_tokens=1) for question in QUESTIONS]
    _, replies = ask(backend_for(tmp_path), requests)
    openers = tokenizer.convert_tokens_to_ids(["Ġ", "Ġ0", "Ġ1", "Ġ(", "Ġ="])
    for each, reply in zip(requests, replies, strict=True):
        prompt = completion_prompt(each)
        logits = model(torch.tensor([tokenizer.encode(prompt[:-1])])).logits[0, -1]
        glued = tokenizer.decode(openers[logits[openers].argmax()])[1:]
        assert reply.text == (glued or generated(model, tokenizer, prompt, 1)[0])
        assert (reply.tokens_in, reply.tokens_out) == (len(tokenizer.encode(prompt)), 1)


def test_a_sample_depends_on_its_key_and_not_on_its_batch(tiny):
    sampled = request("(0+1)", temperature=1.0, top_p=0.9, max_tokens=12)
    _, together = ask(backend_for(tiny), [sampled] * 3, keys=["a", "b", "c"])
    _, [alone] = ask(backend_for(tiny), [sampled], keys=["b"])
    assert alone == together[1]
    assert len({reply.text for reply in together}) == 3


def draws(chances, count, **sampling):
    from factor.models.local.generation import Generation, advance

    row = Generation(
        [0], 0, count, Sampling(**sampling), Random(0), frozenset(), lambda _: False, bool, id
    )
    for _ in range(count):
        advance([row], torch.tensor([chances]).log())
    return row.tokens


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        ({"temperature": 1.0}, [0.1, 0.6, 0.3]),
        ({"temperature": 0.5}, [1 / 46, 36 / 46, 9 / 46]),
        ({"temperature": 1.0, "top_p": 0.7}, [0, 2 / 3, 1 / 3]),
        ({"temperature": 1.0, "top_p": 0.0}, [0, 1, 0]),
    ],
)
def test_tokens_are_drawn_as_often_as_they_should_be(sampling, expected):
    counts = Counter(draws([0.1, 0.6, 0.3], 3000, **sampling))
    assert [counts[token] / 3000 for token in range(3)] == pytest.approx(expected, abs=0.03)


def test_the_presence_penalty_counts_a_token_once():
    assert draws([0.1, 0.6, 0.3], 5, presence_penalty=1.0) == [1, 2, 1, 1, 1]


def test_output_that_is_no_number_is_never_a_reply():
    with pytest.raises(FactorError, match="not a number"):
        draws([0.5, float("nan")], 1)


def test_a_short_reply_returns_first_and_closing_ends_the_rest(tmp_path):
    import threading

    save_random_model(tmp_path, max_position_embeddings=10**6, eos_token_id=None, vocab_size=103)
    backend = backend_for(tmp_path)

    async def work(info):
        backend._worker.engine._end_tokens = frozenset()
        endless = asyncio.create_task(backend.complete(request("~1", max_tokens=10**5), ""))
        short = await backend.complete(request("~0", max_tokens=2), "")
        assert (short.tokens_out, endless.done()) == (2, False)
        endless.cancel()

    opened(backend, work)
    assert "factor-model" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="oneDNN is used on x86 alone")
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("rows", [1, 6, 13, 64, 65])
def test_a_packed_layer_gives_the_usual_product_and_its_own_weights(rows, bias):
    torch.manual_seed(0)
    usual, last_tokens = torch.nn.Linear(24, 40, bias), torch.randn(rows, 3, 24)[:, -1:]
    with torch.inference_mode():
        packed = PackedLinear(usual.requires_grad_(False))
        torch.testing.assert_close(packed(last_tokens), usual(last_tokens))
        assert torch.equal(packed.weight, usual.weight)


@pytest.mark.parametrize(
    ("dtype", "has_operators"), [("float32", True), ("float32", False), ("bfloat16", True)]
)
@pytest.mark.parametrize("rows", [1, 3])
def test_the_output_layer_is_one_matrix_product_and_not_one_for_each_row(
    monkeypatch, dtype, has_operators, rows
):
    """A product for each row copies the whole layer: seconds a pass, on a real model."""
    if not has_operators:
        monkeypatch.setattr("factor.models.local.linear._CAN_PACK", False)
    config = transformers.LlamaConfig(
        vocab_size=999,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=4,
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).requires_grad_(False)
    tokens = torch.arange(rows * 5).view(rows, 5)
    usual = model(input_ids=tokens, logits_to_keep=1).logits
    use_quick_layers(model)
    with torch.inference_mode(), torch.profiler.profile(record_shapes=True) as profile:
        found = model(input_ids=tokens, logits_to_keep=1).logits
    torch.testing.assert_close(found, usual)
    on_the_layer = {
        each.name for each in profile.events() if any(999 in shape for shape in each.input_shapes)
    }
    is_packed = has_operators and torch.backends.mkl.is_available()
    is_packed = is_packed and (dtype == "float32" or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    assert ("mkldnn::_linear_pointwise" if is_packed else "aten::mm") in on_the_layer
    assert "aten::bmm" not in on_the_layer
