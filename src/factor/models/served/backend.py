"""A model behind an OpenAI-compatible server."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from factor.errors import AskAgain, FactorError, ServiceError
from factor.models.base import Backend, Host
from factor.models.served import endpoints, tokens
from factor.models.served.caps import Caps
from factor.models.served.dialect import CAP_FIELDS, ApiRequest, Dialect
from factor.models.served.faults import Fault, Kind
from factor.models.served.pool import Pool
from factor.models.served.prices import Prices, is_openai_name
from factor.models.served.providers import OPENAI_URL, PROVIDERS
from factor.models.served.quirks import Quirks
from factor.models.served.replies import ApiReply, cut_at_stop, read_reply
from factor.models.served.truncation import TruncationDetector
from factor.models.spec import Address
from factor.records import (
    PARAMETER_DROPPED,
    THINKING_ESTIMATED,
    THINKING_USED,
    TOKENS_ESTIMATED,
    Model,
    ModelInfo,
    Reply,
    Request,
    Sampling,
    TokenCount,
    digest,
)

if TYPE_CHECKING:
    from factor.models.served.connection import Connection

TIMEOUT_SECONDS = 600.0
REJECTIONS_TO_STOP = 3  # of different calls, before the model has answered any


class ServedBackend(Backend):
    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        self.provider = PROVIDERS[address.provider]
        self.urls = endpoints.server_urls(address, self.provider)
        self.endpoint = endpoints.endpoint_name(self.urls, host.memory) if self.urls else None
        self.context = model.context
        self.concurrency = model.concurrency or self.provider.concurrency * max(1, len(self.urls))
        self.window = max(256, 4 * self.concurrency)
        self._notices: set[str] = set()
        # Stores hold them under this name.
        self.quirks = Quirks(host.memory, f"lessons {digest(self.identity())}", self.notify)
        # Ollama ignores the newer name in silence, while OpenAI refuses the older one aloud.
        cap_field = CAP_FIELDS[self.endpoint != OPENAI_URL]
        self.dialect = Dialect(self.served_name(), model, self.provider, self.quirks, cap_field)
        self.format = self.dialect.format
        self.caps = Caps(model, self.dialect, self.quirks)
        self._prices = Prices(address.provider, address.name, self.endpoint, model)
        self._vocabulary = tokens.Vocabulary(partial(tokens.tiktoken_counter, address.name))
        self._truncation = TruncationDetector(self._send, self.notify)
        self._answered = False
        self._rejections = 0
        self._pool: Pool | None = None

    def identity(self) -> dict[str, Any]:
        model = self.model
        layout = None if model.format == "chat" else model.format  # the default, spelt out
        options = {"format": layout, "effort": model.reasoning_effort, "extra": model.extra}
        given = {name: value for name, value in options.items() if value}
        return super().identity() | {"endpoint": self.endpoint} | given

    def served_name(self) -> str:
        return self.address.name

    def is_stochastic(self, sampling: Sampling) -> bool:
        return self.dialect.is_stochastic(sampling)

    def notify(self, notice: str) -> None:
        if notice not in self._notices:
            self._notices.add(notice)
            self.host.notify(f"{self.address.label}: {notice}")

    @property
    def pool(self) -> Pool:
        if self._pool is None:
            keys = [self.key(url) for url in self.urls]  # before the slow import
            from factor.models.served.connection import Connection

            connections = [
                Connection(url, key, self._is_openai(url))
                for url, key in zip(self.urls, keys, strict=True)
            ]
            self._pool = Pool(connections, self.concurrency, self.notify)
        return self._pool

    def key(self, url: str) -> str | None:
        return endpoints.api_key(url, self.model, self.provider)

    async def open(self) -> ModelInfo:
        details = await self.describe()
        if self.endpoint is not None:
            endpoints.remember_replicas(self.urls, self.endpoint, self.host.memory)
        self.quirks.remind()
        return ModelInfo(self.context, details)

    async def describe(self) -> dict[str, str]:
        """What to record about the server. A compatible one need offer nothing but completions."""
        return {"server": ", ".join(each.url for each in self.pool.connections)}

    def halt(self) -> None:
        if self._pool is not None:
            self._pool.halt()

    async def close(self) -> None:
        if self._pool is not None:
            await self._pool.close()

    async def count_tokens(self, text: str) -> TokenCount:
        if self.address.provider == "openai" and is_openai_name(self.address.name):
            return await self._vocabulary.count(text)
        return tokens.estimate(text)

    def cost(self, tokens_in: int, tokens_out: int, *, worst: bool = False) -> float | None:
        return (self._prices.worst if worst else self._prices.cost)(tokens_in, tokens_out)

    def token_cap(self, request: Request) -> int:
        return self.caps.allowed(request.sampling)

    async def complete(self, request: Request, key: str) -> Reply:
        sampling = request.sampling
        allowed, stochastic = self.token_cap(request), self.is_stochastic(sampling)
        ours = not self.caps.given(sampling)
        cap = min(allowed, self.caps.reply_limit or allowed) if ours else allowed
        written: list[ApiRequest] = []

        def write() -> ApiRequest:
            # Called once there is a slot, so that it profits from all that was learnt meanwhile.
            if self.token_cap(request) > allowed or self.is_stochastic(sampling) != stochastic:
                raise AskAgain
            written.append(self.dialect.write(request, cap))
            return written[-1]

        while True:
            try:
                return await self._reply(request, await self.exchange(write, key))
            except Fault as fault:
                sent = written[-1]
                if ours and (smaller := await self.smaller_cap(fault, sent, sampling)) < cap:
                    cap = smaller
                elif fault.kind is Kind.MODERATED:
                    return Reply("", "refused", cost=self.cost(0, 0), raw=fault.raw)
                elif fault.kind is Kind.OVERFLOW:
                    self.notify("some prompts and their token caps overflow the context.")
                    return Reply("", "overflow", cost=self.cost(0, 0), raw=fault.raw)
                else:
                    self.dialect.adapt(fault, sent, sampling)
                    self.format = self.dialect.format
                    if self.dialect.write(request, cap).body == sent.body:
                        raise self._rejected(fault, sent) from None

    async def exchange(self, write: Callable[[], ApiRequest], key: str) -> ApiReply:
        """Send what `write` gives, and read the answer."""
        return await self.pool.run(lambda connection: self._post(connection, write()))

    async def smaller_cap(self, fault: Fault, sent: ApiRequest, sampling: Sampling) -> int:
        return self.caps.smaller(fault, sent.cap, sampling)

    def _is_openai(self, url: str) -> bool:
        return self.address.provider == "openai" and endpoints.is_providers_own(url, self.provider)

    async def _send(self, sent: ApiRequest) -> ApiReply:
        return await self.pool.run(partial(self._post, sent=sent))

    async def _post(self, connection: "Connection", sent: ApiRequest) -> ApiReply:
        # Ten tokens a second is slow for any server, so a long reply is never cut off by default.
        seconds = self.model.timeout or max(TIMEOUT_SECONDS, sent.cap / 10)
        answer = await connection.post(sent.path, sent.body, seconds)
        return read_reply(answer.data, answer.raw, sent)

    async def _reply(self, request: Request, received: ApiReply) -> Reply:
        sampling, sent = request.sampling, received.sent
        self._answered = True
        self.dialect.accepted(sent, sampling)
        cost = self._prices.of(received)
        if "prompt" in sent.body:
            cut_at_stop(received, sampling.stop)
        elif self.provider.echoes_prefill:
            received.text = received.text.removeprefix(sent.prefill)
        # A cap used up with nothing to show went on thinking, whether or not the server says so.
        if received.tokens_thinking or (received.finish == "length" and not received.text):
            self.caps.saw_thinking(sampling)
        if received.finish == "length" and not self.caps.given(sampling):
            if self.context and received.tokens_in + received.tokens_out >= self.context - 1:
                received.finish = (
                    "overflow" if received.tokens_out < sampling.answer_tokens else "length"
                )
            elif sent.cap == self.caps.without_thinking(sampling) < self.token_cap(request):
                self.notify("the model thinks before it answers, so its token cap is raised.")
                raise AskAgain(cost, sent=True)
        if received.counted and await self._was_truncated(request, received):
            self.notify("the server cut some prompts short; they count as overflow.")
            received.finish = "overflow"
        flags = {
            PARAMETER_DROPPED: sent.dropped,
            THINKING_ESTIMATED: not received.thinking_counted,
            THINKING_USED: received.tokens_thinking,
            TOKENS_ESTIMATED: not received.counted,
        }
        return Reply(
            text=received.text,
            finish=received.finish,
            tokens_in=received.tokens_in,
            tokens_out=received.tokens_out,
            tokens_thinking=received.tokens_thinking,
            thinking=received.thinking,
            cost=cost,
            flags=tuple(flag for flag, holds in flags.items() if holds),
            raw=received.raw,
        )

    async def _was_truncated(self, request: Request, received: ApiReply) -> bool:
        if self.provider.truncates_prompts:
            return await self._truncation.was_truncated(received, request.preamble.id)
        return self._truncation.looks_truncated(received, self.context)

    def _rejected(self, fault: Fault, sent: ApiRequest) -> Exception:
        """A wrong setting stops the run. One odd prompt among good ones does not."""
        self._rejections += 1
        message = f"{self.address.label} rejected the request ({fault})."
        if field := self.dialect.blamed(fault, sent.body):
            return FactorError(
                f"{message} Change {field}, or drop it: --extra '{{\"{field}\": null}}'."
            )
        if not self._answered and self._rejections >= REJECTIONS_TO_STOP:
            return FactorError(f"{message} Check the model's name, --format and --extra.")
        return ServiceError(message)
