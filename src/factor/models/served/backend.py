"""Implements the back end for a model behind an OpenAI-compatible server."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from factor.errors import AskAgain, FactorError, ServiceError
from factor.models.base import Backend, Host
from factor.models.scoring import from_top_tokens
from factor.models.served import endpoints, tokens, wires
from factor.models.served.caps import Caps
from factor.models.served.dialect import CAP_FIELDS, ApiRequest, Dialect
from factor.models.served.families import provider_for
from factor.models.served.faults import Fault, FaultKind, blamed
from factor.models.served.guesses import Guesser
from factor.models.served.open_files import most_sockets
from factor.models.served.pool import Pool
from factor.models.served.prices import Prices, is_openai_name
from factor.models.served.providers import OPENAI_URL
from factor.models.served.quirks import Quirks
from factor.models.served.replies import ApiReply, capped_reply, cut_at_stop, read_reply
from factor.models.served.truncation import TruncationDetector
from factor.models.spec import Address
from factor.records import (
    PARAMETER_DROPPED,
    THINKING_ESTIMATED,
    THINKING_SUMMARISED,
    THINKING_USED,
    TOKENS_ESTIMATED,
    Finish,
    Model,
    ModelInfo,
    Reply,
    Request,
    Sampling,
    TokenCount,
    digest,
)
from factor.records.calls import TRIMMED
from factor.text import listed

if TYPE_CHECKING:
    from factor.models.served.connection import Connection

TIMEOUT_SECONDS = 600.0
REJECTIONS_TO_STOP = 3  # rejected calls that stop the run, if the model has answered none yet
_FINISHES: dict[FaultKind, Finish] = {
    FaultKind.MODERATED: "refused",
    FaultKind.OVERFLOW: "overflow",
}


class ServedBackend(Backend):
    """A back end that calls a model over HTTP, and adapts requests to what the server accepts."""

    may_overspend = True

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        self.provider = provider_for(address)
        if model.reasoning_effort not in (None, "none") and not self.provider.takes_effort:
            raise self.cannot(
                "reasoning_effort", "the model has no such setting. Use --thinking-budget"
            )
        self.urls = endpoints.server_urls(address, self.provider)
        self.endpoint = endpoints.endpoint_name(self.urls, host.memory) if self.urls else None
        self.context = model.context
        self.concurrency = model.concurrency or self.provider.concurrency * max(1, len(self.urls))
        self.window = max(256, 4 * self.concurrency)
        self._notices: set[str] = set()
        # Existing stores keep the quirks under the name "lessons", so it must not change.
        self.quirks = Quirks(host.memory, f"lessons {digest(self.identity())}", self.notify)
        if host.is_fresh:  # an older store may hold this fact from an unconfirmed guess
            self.quirks.set_aside("no switch")
        # Ollama silently ignores `max_completion_tokens`, while OpenAI rejects `max_tokens`.
        cap_field = CAP_FIELDS[self.endpoint != OPENAI_URL]
        self.dialect = Dialect(self.served_name(), model, self.provider, self.quirks, cap_field)
        self.format = self.dialect.format
        self.caps = Caps(model, self.dialect, self.quirks)
        self._prices = Prices(address, self.provider, self.endpoint, model)
        self._token_counter = tokens.TokenCounter(partial(tokens.tiktoken_counter, address.name))
        self._truncation = TruncationDetector(self._send, self.notify)
        self._answered = False
        self._rejections = 0
        self._unbooked = 0.0  # dollars for requests that only tested the server
        self._pool: Pool | None = None

    def identity(self) -> dict[str, Any]:
        """Return the values that go into cache keys: the model, endpoint and request options."""
        model = self.model
        layout = None if model.format == "chat" else model.format  # chat is the default
        options = {"format": layout, "effort": model.reasoning_effort, "extra": model.extra}
        given = {name: value for name, value in options.items() if value}
        return super().identity() | {"endpoint": self.endpoint} | given

    def replicas(self) -> tuple[str, ...]:
        """Return the URLs of the model's servers if there are several, or else ()."""
        return self.urls if len(self.urls) > 1 else ()

    def served_name(self) -> str:
        """Return the model name to put in requests to the server."""
        return self.address.name

    def is_stochastic(self, sampling: Sampling) -> bool:
        """Return whether the same request may get a different reply next time."""
        return self.dialect.is_stochastic(sampling)

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Return why this model does not support `ability`, such as "logprobs", or None."""
        if ability in ("thought", "filler in user"):
            return super().lacks(ability, sampling)
        return self.dialect.lacks(ability, sampling)

    def notify(self, notice: str) -> None:
        """Show the user a notice, prefixed with the model's label, unless it was already shown."""
        if notice not in self._notices:
            self._notices.add(notice)
            self.host.notify(f"{self.address.label}: {notice}")

    @property
    def pool(self) -> Pool:
        """Return the pool of connections to the model's servers, creating it on first use."""
        if self._pool is None:
            keys = [self.key(url) for url in self.urls]  # before the slow import
            from factor.models.served.connection import Connection

            connections = [
                Connection(url, key, self._is_sdks_own(url), self.provider.sdk)
                for url, key in zip(self.urls, keys, strict=True)
            ]
            # A replica keeps its idle connections while another one is busy.
            most = max(1, most_sockets() // min(2, len(connections)))
            if most < self.concurrency:
                self.notify(f"the limit on open files (ulimit -n) allows {most} calls at once.")
            self._pool = Pool(connections, min(most, self.concurrency), self.notify)
        return self._pool

    def key(self, url: str) -> str | None:
        """Return the API key to send to this URL, or None to send no key."""
        return endpoints.api_key(url, self.model, self.provider)

    async def open(self) -> ModelInfo:
        """Set up the connections, and return the context length and the server's details."""
        details = await self.describe()
        self.quirks.remind()
        return ModelInfo(self.context, details)

    async def describe(self) -> dict[str, str]:
        """Return the details about the server that are recorded with the run.

        This default gives only the URLs, since a compatible server may offer nothing but
        completions.
        """
        return {"server": ", ".join(each.url for each in self.pool.connections)}

    def halt(self) -> None:
        """Send no more requests after a fatal error, but let those in flight finish."""
        if self._pool is not None:
            self._pool.halt()

    async def close(self) -> None:
        """Close the connections to the model's servers, if any were opened."""
        if self._pool is not None:
            await self._pool.close()

    async def count_tokens(self, text: str) -> TokenCount:
        if self.address.provider == "openai" and is_openai_name(self.address.name):
            return await self._token_counter.count(text)
        return tokens.estimate(text)

    def cost(self, tokens_in: int, tokens_out: int, *, worst: bool = False) -> float | None:
        """Return a call's cost in dollars, or None if unknown. `worst` asks for the maximum."""
        price = self._prices.worst if worst else self._prices.cost
        return price(tokens_in, tokens_out, is_batched=self.is_batched(worst=worst))

    def is_batched(self, *, worst: bool) -> bool:
        """Return False, since this back end's calls are not priced at Batch API rates.

        The Batch API subclass overrides this. `worst` is true when the maximum cost is being
        estimated.
        """
        return False

    def token_cap(self, request: Request) -> int:
        """Return the most tokens that this request may generate, including any thinking."""
        return self.caps.allowed(request.sampling)

    async def complete(self, request: Request, key: str) -> Reply:
        """Return the model's reply, adapting the request until the server accepts it.

        After a rejection, the request is retried with a smaller token cap or changed parameters.
        """
        sampling = request.sampling
        allowed, stochastic = self.token_cap(request), self.is_stochastic(sampling)
        ours = not self.caps.given(sampling)
        cap = min(allowed, self.caps.reply_limit or allowed) if ours else allowed
        guesser, written = Guesser(self.dialect, request), list[ApiRequest]()

        def write() -> ApiRequest:
            """Build the next request, or raise AskAgain if its cap or cache key has changed."""
            # This runs only once a slot is free, so that it uses all that was learnt while waiting.
            for setting in self.swept:
                self.require(setting, sampling)
            if self.token_cap(request) > allowed or self.is_stochastic(sampling) != stochastic:
                raise AskAgain
            written.append(guesser.write(cap))
            return written[-1]

        while True:
            try:
                received = await self.exchange(write, key, is_again=bool(written))
            except Fault as fault:
                sent = written[-1]
                if fault.kind is FaultKind.CAPPED:
                    received = capped_reply(fault, sent)
                elif ours and (smaller := await self.smaller_cap(fault, sent, sampling)) < cap:
                    if fault.kind is FaultKind.OVER_QUOTA:
                        self.notify("token caps are lowered to fit the limit on tokens a minute.")
                    cap = smaller
                    continue
                elif (reply := self._unanswered(fault)) is not None:
                    return reply
                elif guesser.has_another_try(fault, sent):
                    self.format = self.dialect.format
                    continue
                else:
                    raise self._rejected(fault, sent) from None
            self._answered = True
            guesser.accepted(received.sent)
            self.format = self.dialect.format
            if request.candidates:
                return await self._scores(request, received)
            return await self._reply(request, received, allowed)

    async def send_raw_completion(self, body: dict[str, Any], key: str) -> ApiReply | Reply:
        """Send a body to `/completions` without adapting it, and return the parsed response.

        The result is an empty `Reply` instead if the prompt was refused or overflowed the context.
        """
        sent = ApiRequest("/completions", body, body["max_tokens"], False, False, "")
        try:
            return await self.exchange(lambda: sent, key, is_again=False)
        except Fault as fault:
            if (reply := self._unanswered(fault)) is None:
                raise self._rejected(fault, sent) from None
            return reply

    async def exchange(
        self, write: Callable[[], ApiRequest], key: str, *, is_again: bool
    ) -> ApiReply:
        """Send the request that `write` builds, with retries, and return the parsed response.

        `key` is the call's cache key. `is_again` marks a resent call, which goes first in the
        queue.
        """
        reservation = self.host.reservations.get(key)
        return await self.pool.run(
            lambda each: self._post(each, write()), reservation, first=is_again
        )

    async def shifted_context(self, received: ApiReply) -> bool:
        """Return whether the server dropped the prompt's start to make room for a long reply.

        This default is always False. A back end overrides it if its server does that.
        """
        return False

    async def smaller_cap(self, fault: Fault, sent: ApiRequest, sampling: Sampling) -> int:
        """Return a token cap to retry with after `fault`, or the same cap if none would help."""
        return self.caps.smaller(fault, sent.cap, sampling)

    def _is_sdks_own(self, url: str) -> bool:
        """Return whether the URL is the official API of the SDK's maker, OpenAI or Anthropic.

        Only such a URL may be sent the user's account headers.
        """
        is_its_maker = self.address.provider == self.provider.sdk
        return is_its_maker and endpoints.is_providers_own(url, self.provider)

    def _unanswered(self, fault: Fault) -> Reply | None:
        """Return an empty reply for a moderation or context overflow fault, or else None.

        Rewriting the request would not fix these faults. A request that exceeds the limit on tokens
        per minute raises FactorError.
        """
        if fault.kind is FaultKind.OVER_QUOTA:
            raise FactorError(
                f"One request to {self.address.label} is larger than its limit on tokens a minute "
                f"({fault}). Lower --max-tokens or --k, or have the limit raised."
            )
        if fault.kind is FaultKind.OVERFLOW:
            self.notify("some prompts and their token caps overflow the context.")
        finish = _FINISHES.get(fault.kind)
        return None if finish is None else Reply("", finish, cost=self.cost(0, 0), raw=fault.raw)

    async def _send(self, sent: ApiRequest) -> ApiReply:
        """Send a request that only tests the server's behaviour, and return the response.

        Its cost is added to the cost of the next real reply.
        """
        received = await self.pool.run(partial(self._post, sent=sent))
        self._unbooked += self._prices.of(received) or 0.0
        return received

    async def _post(self, connection: "Connection", sent: ApiRequest) -> ApiReply:
        """POST the request once on this connection, and return its reply or raise `Fault`."""
        # Ten tokens a second is slow for any server, so a long reply is never cut off by default.
        seconds = self.model.timeout or max(TIMEOUT_SECONDS, sent.cap / 10)
        path = connection.root + sent.path if sent.path == wires.OLLAMA_GENERATE else sent.path
        try:
            answer = await connection.post(path, wires.outgoing(sent.path, sent.body), seconds)
        except Fault as fault:
            if (
                fault.kind is FaultKind.NOT_FOUND
                and "no chat" in sent.unproved
                and not self._answered
            ):
                # The model exists, but perhaps only behind another API.
                fault.kind = FaultKind.REJECTED
            raise wires.with_chat_parameter_names(sent.path, fault, sent.body) from None
        received = read_reply(answer.data, answer.raw, sent)
        received.server = connection.url
        return received

    async def _scores(self, request: Request, received: ApiReply) -> Reply:
        """Return a reply that holds each candidate's log-probability, from the top-k logprobs.

        The values are unknown if the prompt was truncated, or if the model thought first, since its
        first token is then not a direct answer.
        """
        has_thought = received.tokens_thinking or received.is_mid_thought
        if not received.top_tokens and received.text and not has_thought:
            raise self.cannot("logprobs", "its server sent none")
        is_whole = not (received.counted and await self._was_truncated(request, received))
        places = received.top_tokens if is_whole and not has_thought else ()
        return Reply(
            from_top_tokens(places, request.candidates).text(request.candidates),
            tokens_in=received.tokens_in,
            tokens_out=received.tokens_out,
            cost=self._prices.of(received),
            raw=received.raw,
            layout=received.sent.layout,
        )

    async def _reply(self, request: Request, received: ApiReply, allowed: int) -> Reply:
        """Convert the server's response to a `Reply`, with its cost, flags and finish reason.

        `allowed` is the token cap that the call had when it began. Raises AskAgain if unexpected
        thinking spoiled the reply, by using up the cap or by hitting a stop string.
        """
        sampling, sent = request.sampling, received.sent
        cost = self._prices.of(received)
        if "prompt" in sent.body:
            cut_at_stop(received, sampling.stop)
        elif self.provider.echoes_prefill:
            received.text = received.text.removeprefix(sent.prefill)
        if TRIMMED in sent.layout:
            received.text = received.text.removeprefix(" ")
        self.caps.learn_from(received, sampling)
        if received.refused_as:
            self.notify(f"the service refused some requests, as {received.refused_as}.")
        if ignored := self.dialect.ignored(sampling):
            self.notify(f"the server ignores {listed(ignored)} here.")
        was_stopped = received.is_mid_thought and received.finish == "stop" and "stop" in sent.body
        if was_stopped and "stop" not in self.dialect.write(request, sent.cap).body:
            raise AskAgain(cost, sent=True)
        if received.finish == "length" and not received.is_loop and not self.caps.given(sampling):
            if self.context and received.tokens_in + received.tokens_out >= self.context - 1:
                received.finish = (
                    "overflow" if received.tokens_out < sampling.answer_tokens else "length"
                )
            elif sent.cap == allowed < self.token_cap(request):
                thinks = "thinks" if self.dialect.thinks(sampling) else "may think"
                self.notify(f"the model {thinks} before it answers, so its token cap is raised.")
                raise AskAgain(cost, sent=True)
        if received.counted and await self._was_truncated(request, received):
            self.notify("the server cut some prompts short; they count as overflow.")
            received.finish = "overflow"
        elif await self.shifted_context(received):
            self.notify(
                "some replies pushed their prompts out of the context; they count as overflow."
            )
            received.finish = "overflow"
        if cost is not None:
            cost, self._unbooked = cost + self._unbooked, 0.0
        flags = {
            PARAMETER_DROPPED: sent.dropped,
            THINKING_ESTIMATED: not received.thinking_counted,
            THINKING_SUMMARISED: self.provider.summarises_thinking and received.thinking,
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
            replica=received.server if self.replicas() else "",
            layout=received.sent.layout,
        )

    async def _was_truncated(self, request: Request, received: ApiReply) -> bool:
        """Return whether the server silently truncated the prompt. This may send test requests."""
        if self.provider.truncates_prompts:
            return await self._truncation.was_truncated(received, request.preamble.id)
        return self._truncation.looks_truncated(received, self.context)

    def _rejected(self, fault: Fault, sent: ApiRequest) -> Exception:
        """Count a rejected request, and return the exception to raise for it.

        A wrong setting gives FactorError, which stops the run. One odd prompt among good ones gives
        ServiceError, which fails only that call.
        """
        self._rejections += 1
        message = f"{self.address.label} rejected the request ({fault})."
        if field := blamed(fault, sent.body):
            return FactorError(
                f"{message} Change {field}, or drop it: --extra '{{\"{field}\": null}}'."
            )
        if not self._answered and self._rejections >= REJECTIONS_TO_STOP:
            return FactorError(f"{message} Check the model's name, --format and --extra.")
        return ServiceError(message)
