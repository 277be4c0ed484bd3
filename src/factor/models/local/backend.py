"""The back end itself. Heavy libraries load on the worker's thread, at the first need."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from factor.errors import FactorError, unknown
from factor.models.base import Backend, Host
from factor.models.local.source import locate, require_libraries
from factor.models.local.worker import Worker
from factor.models.spec import Address
from factor.records import Model, ModelInfo, Reply, Request, TokenCount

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


class LocalBackend(Backend):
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
        self.format = model.format or "completion"
        self._worker: Worker | None = None

    def identity(self) -> dict[str, Any]:
        return {
            **super().identity(),
            "revision": self._source.revision,
            "precision": self._precision,
            "format": self.format,
            "context": self.model.context,
        }

    async def open(self) -> ModelInfo:
        # The identity says "auto", as only torch can tell what that means here. Keeping to its
        # first meaning ensures that one store never mixes two precisions under that name.
        name = f"precision {self._source.revision}"
        settled = self.host.memory.get(name) if self._precision == "auto" else self._precision
        worker = self._started()
        info = await worker.call(partial(self._load, worker, settled))
        if settled is None:
            self.host.memory.set(name, info.details["precision"])
        return info

    async def complete(self, request: Request, key: str) -> Reply:
        reply = await self._started().complete(request, key, partial(self.token_cap, request))
        return replace(reply, cost=self.cost(reply.tokens_in, reply.tokens_out))

    async def count_tokens(self, text: str) -> TokenCount:
        def count() -> int:
            return len(self._prompts.tokenizer.encode(text, add_special_tokens=False))

        return TokenCount(await self._started().call(count), exact=True)

    def token_cap(self, request: Request) -> int:
        sampling = request.sampling
        if sampling.max_tokens or self.format == "completion":
            return super().token_cap(request)
        return sampling.room + self._prompts.extra_room(request)

    def cost(self, tokens_in: int, tokens_out: int, *, worst: bool = False) -> float | None:
        return super().cost(tokens_in, tokens_out, worst=worst) or 0.0

    async def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None

    def _started(self) -> Worker:
        if self._worker is None:
            require_libraries()
            self._worker = Worker()
        return self._worker

    @cached_property
    def _prompts(self) -> "CompletionPrompts":
        require_libraries()
        from factor.models.local.loading import load_config, load_tokenizer
        from factor.models.local.prompts import ChatPrompts, CompletionPrompts

        folder, name = self._source.tokenizer_files(), self.address.name
        continues = not load_config(folder, name).is_encoder_decoder
        tokenizer = load_tokenizer(folder, name)
        if self.format == "completion":
            return CompletionPrompts(tokenizer, continues=continues)
        if not tokenizer.chat_template:
            raise FactorError(f"{name} has no chat template. Use the completion format.")
        return ChatPrompts(tokenizer, continues=continues)

    def _load(self, worker: Worker, precision: str | None) -> ModelInfo:
        from factor.models.local import loading
        from factor.models.local.engine import Engine

        name, notify = self.address.name, partial(worker.on_loop, self.host.notify)
        device = loading.choose_device(self.model.device)
        prompts = self._prompts
        folder = self._source.all_files(notify)
        config = loading.load_config(folder, name)
        best = loading.choose_precision(config, device)
        if self._precision == "auto" and precision not in (None, best):
            notify(f"Keeping to {precision}, as in the stored replies. Here {best} suits better.")
        model = loading.load_model(
            folder, name, config, device, precision or best, classifier=False
        )
        limits = [each for each in (loading.context_length(config), self.model.context) if each]
        context = min(limits, default=None)
        worker.engine = Engine(model, prompts, context, worker.check)
        return ModelInfo(context, {**worker.engine.details, "revision": self._source.revision})
