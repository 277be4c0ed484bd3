"""Implements the back end for local models. Heavy libraries load lazily, on the worker thread."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from factor.errors import FactorError, unknown
from factor.kinds import kind_of
from factor.models.base import READS_LAST_STEP, Backend, Host
from factor.models.local import turns
from factor.models.local.libraries import require_libraries
from factor.models.local.source import locate
from factor.models.local.trained import Card, read_card
from factor.models.local.worker import Worker
from factor.models.spec import Address
from factor.models.thoughts import NO_MARK
from factor.records import Model, ModelInfo, Reply, Request, Sampling, TokenCount
from factor.tasks.proof import reference_text

if TYPE_CHECKING:
    from factor.models.local.prompts import CompletionPrompts

_PRECISIONS = {
    "float32": "float32",
    "fp32": "float32",
    "bfloat16": "bfloat16",
    "bf16": "bfloat16",
    "float16": "float16",
    "fp16": "float16",
    "auto": "auto",
}
_OF_THOUGHTS = ("thinking_budget", "thought")
MOST_TRAINED_TOKENS = 4096  # bounds a default cap, as T5 has no context limit to end a reply


class LocalBackend(Backend):
    is_pinned = True  # its revision is a commit on the Hub, or a hash of the folder's files

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        if address.urls:
            raise FactorError(
                f"hf/{address.name} runs in this process, so it takes no URL. For a server, "
                f"write vllm/{address.name} or openai/{address.name}."
            )
        if model.dtype and model.dtype not in _PRECISIONS:
            raise unknown("precision", model.dtype, _PRECISIONS)
        self._precision = _PRECISIONS[model.dtype or "auto"]
        self._source = locate(address.name, model.revision, host.memory)
        folder = self._source.path
        self._card = read_card(folder) if folder else None
        if self._card and model.format:
            raise FactorError(
                f"{address.name} was made by `factor train`, and knows only the format that it was "
                "taught. Leave the format out."
            )
        if self._card and kind_of(host.task).is_worded:
            raise FactorError(
                f"{address.name} was made by `factor train`, and reads only expressions, not the "
                f"English of {host.task.name}."
            )
        self.format = "trained" if self._card else model.format or "completion"
        self._is_rewriter = self._card is not None and self._card.kind == "rewriter"
        self._worker: Worker | None = None
        self._required: set[str] = set()

    def identity(self) -> dict[str, Any]:
        """Return the model properties that go into cache keys, such as revision and precision."""
        return {
            **super().identity(),
            "revision": self._source.revision,
            "precision": self._precision,
            "format": self.format,
            "context": self.model.context,
            **({READS_LAST_STEP: True} if self._is_rewriter else {}),
        }

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Return why this model does not support `ability`, such as "logprobs", or None."""
        if ability in ("thinking", *_OF_THOUGHTS):
            return None if self.format == "chat" else "it thinks only in chat. Add --format chat"
        if ability == "logprobs":
            return "it writes its working, whatever it is asked" if self._card else None
        return super().lacks(ability, sampling)

    def require(self, ability: str, sampling: Sampling) -> None:
        """Raise FactorError if the model does not support a feature, such as "logprobs".

        The feature is also remembered, to be checked again when the model's files are loaded.
        """
        super().require(ability, sampling)
        self._required.add(ability)  # only its files can tell for sure

    async def open(self) -> ModelInfo:
        """Load the model on the worker thread, and return its context length and details."""
        # The identity says "auto", as only torch can resolve that. Reusing the first precision that
        # it resolved to ensures that one store never mixes two precisions under that name.
        name = f"precision {self._source.revision}"
        settled = self.host.memory.get(name) if self._precision == "auto" else self._precision
        worker = self._started()
        info = await worker.call(partial(self._load, worker, settled))
        if settled is None:
            self.host.memory.set(name, info.details["precision"])
        if self._card:
            self.host.notify(_about(self.address.label, self._card))
        return info

    async def complete(self, request: Request, key: str) -> Reply:
        """Generate the reply on the model's thread. The cache key `key` seeds any sampling."""
        reply = await self._started().complete(request, key, partial(self.token_cap, request))
        cost = self.cost(reply.tokens_in, reply.tokens_out)
        return replace(reply, cost=cost, layout=self._prompts.layout(request))

    async def count_tokens(self, text: str) -> TokenCount:
        def count() -> int:
            return len(self._prompts.tokenizer.encode(text, add_special_tokens=False))

        return TokenCount(await self._started().call(count), exact=True)

    def token_cap(self, request: Request) -> int:
        """Return the maximum number of tokens that this request may generate.

        Unless the user set the limit, it includes extra tokens for a chat model's thinking, or for
        the solution steps that a model made by `factor train` writes.
        """
        sampling = request.sampling
        if sampling.max_tokens or self.format == "completion" or self._is_rewriter:
            return super().token_cap(request)
        if self.format == "chat":
            return sampling.answer_tokens + self._prompts.thinking_tokens(request)
        # A trained model always writes its working. Each token is at least one character.
        task = self.host.task.scoped(request.definitions)
        proof = reference_text(task, task.parse(request.expression), MOST_TRAINED_TOKENS)
        signs = sum(len(step) + 1 for step in proof) if proof else MOST_TRAINED_TOKENS
        return max(sampling.answer_tokens, min(2 * signs + 16, MOST_TRAINED_TOKENS))

    def cost(self, tokens_in: int, tokens_out: int, *, worst: bool = False) -> float | None:
        """Return a call's cost in dollars at the user's price, or 0 if no price was given."""
        return super().cost(tokens_in, tokens_out, worst=worst) or 0.0

    async def close(self) -> None:
        """Stop the thread that runs the model, if it was started."""
        if self._worker is not None:
            self._worker.close()
            self._worker = None

    def _started(self) -> Worker:
        """Return the worker that runs the model, starting its thread on first use."""
        if self._worker is None:
            require_libraries()
            self._worker = Worker()
        return self._worker

    @cached_property
    def _prompts(self) -> "CompletionPrompts":
        """Load the tokenizer, and return the prompt builder for this model's format."""
        require_libraries()
        from factor.models.local.loading import load_config, load_tokenizer
        from factor.models.local.prompts import ChatPrompts, CompletionPrompts
        from factor.models.local.trained_prompts import TrainedPrompts

        folder, name = self._source.tokenizer_files(), self.address.name
        with turns.alone():
            continues = not load_config(folder, name).is_encoder_decoder
            tokenizer = load_tokenizer(folder, name)
        if self._card:
            return TrainedPrompts(tokenizer, self._card)
        if self.format == "completion":
            return CompletionPrompts(tokenizer, continues=continues)
        if not tokenizer.chat_template:
            raise FactorError(f"{name} has no chat template. Use the completion format.")
        return ChatPrompts(tokenizer, continues=continues)

    def _load(self, worker: Worker, precision: str | None) -> ModelInfo:
        """Download and load the model for inference, and return its context length and details.

        It also sets `worker.engine`, which generates the replies. This runs on the worker's thread.
        A `precision` of None chooses the best one for the device.
        """
        from factor.models.local import loading

        name, notify = self.address.name, partial(worker.on_loop, self.host.notify)
        device = loading.choose_device(self.model.device)
        prompts = self._prompts
        if not prompts.can_steer_thoughts and (lacking := self._required & {*_OF_THOUGHTS}):
            raise self.cannot(min(lacking), NO_MARK)
        folder = self._source.all_files(notify)
        with turns.alone():
            config = loading.load_config(folder, name)
        if "logprobs" in self._required and config.is_encoder_decoder:
            raise self.cannot("logprobs", "encoder-decoder models are not supported")
        best = loading.choose_precision(config, device)
        if self._precision == "auto" and precision not in (None, best):
            notify(f"Keeping to {precision}, as in the stored replies. Here {best} suits better.")
        limits = [each for each in (loading.context_length(config), self.model.context) if each]
        context = min(limits, default=None)
        with turns.alone():
            from factor.models.local.engine import Engine
            from factor.models.local.rewriting import Rewriter

            card = self._card
            kind = None if card is None else card.kind
            model = loading.load_model(folder, name, config, device, precision or best, kind)
            if card and kind == "rewriter":
                worker.engine = Rewriter(model, prompts, context, card.reach)
            else:
                worker.engine = Engine(model, prompts, context, worker.check)
        details = worker.engine.details | prompts.details
        return ModelInfo(context, details | {"revision": self._source.revision})


def _about(label: str, card: Card) -> str:
    """Return a message that says what a model made by `factor train` was trained on.

    The message also says how to prompt the model. `card` is the model's saved metadata.
    """
    habit = " It writes one step a call, so use --agent stepwise." if card.stepwise else ""
    return (
        f"{label} was trained on {card.task} to depth {card.depth}, and reads the expression "
        f"alone: no instruction, examples or padding.{habit}"
    )
