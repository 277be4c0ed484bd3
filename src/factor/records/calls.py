"""This module defines the records of what is sent to a model, and of what comes back."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

Role = Literal["answer", "combine", "split", "step", "work"]
Form = Literal["answer", "split", "step", "work"]  # what a reply is to hold
Format = Literal["chat", "completion", "trained"]
Finish = Literal["stop", "length", "refused", "overflow"]
# A layout is the name of a format, and then any of these words. The first two are for a chat.
PREFILLED, NO_SYSTEM = "prefilled", "no-system"
TRIMMED = "trimmed"  # the last space is left for the model to write
_NAMES_THINKING = re.compile(r'"\w*(?:think|reasoning)\w*":')
_TURNS_IT_OFF = re.compile(
    r'(?:think|thinking|enabled|effort|type|budget|max_tokens|budget_tokens)": '
    r'(?:false|"none"|"disabled"|0\b)'
)
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(*parts: Any) -> str:
    """Return a stable hash of JSON values. Stored keys are made with it, so it must not change."""
    return hashlib.blake2b(_canonical_json(parts).encode(), digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class Example:
    """A few-shot example, whose three fields read as one passage when they are concatenated."""

    question: str
    prefill: str
    answer: str


@dataclass(frozen=True)
class Preamble:
    """The instruction and few-shot examples with which many requests begin.

    It is hashed and stored only once, and a local model processes it only once.
    """

    instruction: str
    examples: tuple[Example, ...] = ()
    separator: str = "\n"  # follows each example in a plain completion

    @cached_property
    def id(self) -> str:
        """Return a hash of the instruction, the examples and the separator."""
        examples = [(each.question, each.prefill, each.answer) for each in self.examples]
        return digest(self.instruction, examples, self.separator)


@dataclass(frozen=True, slots=True)
class Sampling:
    """The decoding settings of a request, including its token caps and thinking options."""

    temperature: float = 0.0
    top_p: float = 1.0
    presence_penalty: float = 0.0
    max_tokens: int | None = None  # the user's cap, sent as it is; None leaves it to the back end
    answer_tokens: int = 16  # enough for a correct reply; a default cap is never lower
    stop: tuple[str, ...] = ()  # ends a plain completion; chat replies end by themselves
    thinking: bool | None = None  # False: switch it off where possible; None: the model's default
    thinking_budget: int | None = None  # the most tokens of new thinking


@dataclass(frozen=True, slots=True)
class Request:
    """One question for a model, before it is formatted as a chat or a plain completion."""

    role: str  # a Form; or for a strategy's own prompt, its template's key or else its role
    preamble: Preamble
    question: str
    prefill: str = ""  # the start of the reply, written for the model
    sampling: Sampling = Sampling()
    # The question again without the template's words, for trained and simulated models. For a story
    # or a user's question, this is its text.
    expression: str = ""
    definitions: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()  # the working so far
    thought: str | None = None  # thinking that the model is to go on from
    is_led: bool = False  # if possible, prefill the reply so that the answer must come next
    candidates: tuple[str, ...] = ()  # replies to score, and not to write: see `Logprobs`
    is_brief: bool = False  # thinking is off only to save tokens, so any stored reply will serve


def place_of_prefill(request: Request, layout: str) -> Literal["reply", "user"] | None:
    """Return where the request's prefill text was put: in the "reply" or in the "user" turn.

    `layout` names the prompt format that was used. A plain completion has no turns, and counts as
    "reply". Return None if the layout is neither a chat nor a completion.
    """
    if not layout.startswith("chat"):
        return "reply" if layout.startswith("completion") else None
    return "reply" if request.prefill and PREFILLED in layout else "user"


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's response to one request, with its token counts and cost."""

    text: str  # without the prefill, the stop string and any thinking
    finish: Finish = "stop"
    tokens_in: int = 0
    tokens_out: int = 0  # thinking included
    tokens_thinking: int = 0
    thinking: str = ""
    cost: float | None = None  # US dollars; None when unknown
    flags: tuple[str, ...] = ()
    raw: str = ""  # the body as the server sent it
    replica: str = ""  # which of several servers gave it
    layout: str = ""  # how the request was laid out for the model; see `models.layout`


@dataclass(frozen=True, slots=True)
class Call:
    """A cached reply, with its row id, its cache key and the time at which it was stored."""

    id: int
    key: str
    reply: Reply
    created: float
    made: bool = True  # False if the prompt was known not to fit, so the model was never asked


@dataclass(frozen=True, slots=True)
class TokenCount:
    tokens: int
    exact: bool  # counted with the model's own tokenizer


@dataclass(frozen=True, slots=True)
class Model:
    """A model to run. `spec` is `[LABEL=]provider/name[@URL]`; the other fields refine it."""

    spec: str
    base_urls: tuple[str, ...] = ()
    api_key_env: str | None = None  # the name of the variable, never the key
    format: Literal["chat", "completion"] | None = None
    concurrency: int | None = None
    reasoning_effort: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # added to every request body
    price: tuple[float, float] | None = None  # dollars per million tokens in, and out
    context: int | None = None  # in tokens, where the server does not say
    batch: bool = False  # use the Batch API
    vllm_args: tuple[str, ...] = ()  # passed on to `vllm serve`
    dtype: str | None = None
    device: str | None = None
    revision: str | None = None
    timeout: float | None = None  # seconds for one request

    @property
    def asks_for_thinking(self) -> bool:
        """Return whether the model's settings ask it to think.

        They do so by a reasoning effort other than "none", or if no effort is set, by an `extra`
        request field that names thinking and does not turn it off.
        """
        if self.reasoning_effort is not None:
            return self.reasoning_effort != "none"
        fields = json.dumps(self.extra, default=str)
        return bool(_NAMES_THINKING.search(fields)) and not _TURNS_IT_OFF.search(fields)


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """The facts that a back end learns about a model once it is loaded or connected."""

    context: int | None = None
    details: dict[str, str] = field(default_factory=dict)  # server version, device, precision
