"""Log-probabilities and thinking budgets under hf/."""

from dataclasses import replace
from itertools import takewhile

import pytest
from local_support import SMALL, ask, backend_for, request, save_random_model

import factor

pytestmark = pytest.mark.slow

THINKER = (
    "{% if enable_thinking is defined and not enable_thinking %}off {% endif %}"
    "{{ strftime_now('%d %B %Y') }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
    "[assistant]{# It ends its thinking in </think> #}"
)


@pytest.mark.parametrize(("task", "model"), [("nested", SMALL), ("story-logic", None)])
def test_p_correct_equals_a_plain_forward_pass(tmp_path, task, model):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    is_random = model is None
    if is_random:  # its values are several tokens each
        save_random_model(model := tmp_path / "tiny", max_position_embeddings=2048)
    options = {"depth": 2, "n": 3, "k": 2, "agent": "direct"}
    spec = factor.Model(f"hf/{model}", dtype="float32")
    attempts = factor.run(task, model=spec, logprobs=True, max_tokens=1, **options).attempts()
    tokenizer = AutoTokenizer.from_pretrained(model)
    plain = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).requires_grad_(False)

    def logprobs(prompt, values):
        """Return each value's log-probability, given the tokens that all the texts begin with."""
        texts = [tokenizer.encode(prompt + value) for value in values]
        columns = zip(tokenizer.encode(prompt), *texts, strict=False)
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
        totals = []
        for tokens in map(torch.tensor, texts):
            each = plain(tokens[None]).logits[0, :-1].log_softmax(-1).gather(1, tokens[1:, None])
            totals.append(each[shared - 1 :].double().sum())
        return torch.stack(totals)

    for attempt, row in zip(
        attempts, factor.generate(task, format="prompts", **options), strict=True
    ):
        values = list(attempt.logprobs)
        totals = logprobs(row["prompt"], values)
        if is_random:  # it gives the values next to no probability, so a share would mean nothing
            assert totals.exp().sum() < 1e-4 and attempt.p_correct is None
        else:
            share = totals.softmax(0)[values.index(row["answer"])].item()
            assert attempt.p_correct == pytest.approx(share, abs=1e-3)
        assert list(attempt.logprobs.values()) == pytest.approx(totals.tolist(), abs=0.01)


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thinker")
    save_random_model(folder, chat_template=THINKER, max_position_embeddings=1024)
    return folder


def test_a_thought_is_closed_at_its_budget_and_the_answer_is_begun(thinker):
    asked = [replace(request("(0+1)", thinking_budget=n), is_led=True) for n in (0, 4, 12)]
    info, (none, short, long) = ask(backend_for(thinker, format="chat"), asked)
    assert none.thinking == "" and long.thinking.startswith(short.thinking) and short.thinking
    assert short.tokens_thinking <= 4 < long.tokens_thinking <= 12
    assert none.text.startswith("The answer is **") and info.details["date"] == "2026-01-01"


def test_a_thought_that_is_handed_back_goes_on_as_it_did_and_the_date_is_fixed(thinker):
    backend = backend_for(thinker, format="chat")
    whole = replace(request("(0+1)", thinking_budget=12, max_tokens=12), thought="So")
    _, (first,) = ask(backend, [whole])
    prompt = backend._prompts.decode(backend._prompts.prompt(whole).tokens)
    assert prompt.startswith("01 January 2026") and prompt.endswith("[assistant]<think>\nSo")
    _, (rest,) = ask(backend, [replace(whole, thought="So" + first.thinking[:3])])
    assert (first.thinking[:3] + rest.thinking).startswith(first.thinking)


def test_a_model_that_cannot_think_is_refused_a_budget(tmp_path):
    save_random_model(tmp_path / "m", chat_template="{{ messages[-1].content }}")
    for format, words in ((None, "Add --format chat"), ("chat", "if it thinks at all")):
        with pytest.raises(factor.FactorError, match=words):
            factor.run(
                n=1, model=factor.Model(f"hf/{tmp_path}/m", format=format), thinking_budget=8
            )
