"""Builds request bodies in the form that one model on one server accepts."""

import copy
import re
from dataclasses import dataclass
from typing import Any, Self

from factor.models.layout import as_text, chat_layout, laid_out
from factor.models.served.extras import thinking_budget
from factor.models.served.faults import Fault, blamed
from factor.models.served.providers import Provider
from factor.models.served.quirks import Guess, Quirks
from factor.models.served.wires import CAP_FIELDS as CAP_FIELDS
from factor.models.served.wires import EXPLICIT_CACHE, RESPONSES
from factor.records import Format, Model, Request, Sampling
from factor.records.calls import PREFILLED, TRIMMED

_NEUTRAL = {"temperature": 1.0, "top_p": 1.0, "presence_penalty": 0.0}
_TOP_TOKENS = 20  # the most that any server gives
_FEWER_TOP_TOKENS = 5  # the most that OpenAI's newer models do
# These fields shape a chat's prompt or reply, so a prompt that we have templated omits them.
_OF_THE_TEMPLATE = ("chat_template", "chat_template_kwargs", "reasoning_effort", "tools")
_ONLY_OF_A_CHAT = re.compile(r"think|reasoning|logprobs|^(?:stop|response_format|tool_choice)$")
_LAST_SPACE = re.compile(r"(?<=\S) \Z")
_NO_TEMPLATE = re.compile(r"chat[ _]template is no longer|provide a chat template|not a chat model")
_NO_SYSTEM = re.compile(r"system role not supported|not support 'system'|roles must alternate")
_TOO_MANY = re.compile(r"less than or equal|above max|at most|greater than|between|<=")
_RESPONSES_NOTICE = "the model takes only the Responses API, so that is used."


@dataclass(frozen=True, slots=True)
class ApiRequest:
    """An HTTP request for a model, with notes on how it was built."""

    path: str
    body: dict[str, Any]
    cap: int
    dropped: bool  # it lacks something that the user or the agent asked for
    switched: bool  # it holds the fields that switch thinking on or off
    prefill: str  # what the server was given to continue
    unproved: tuple[str, ...] = ()  # the unconfirmed quirks that it assumes, and so will test
    layout: str = ""
    hides_thinking: bool = False  # thinking may show only in the reply's token count

    def is_same(self, other: Self) -> bool:
        """Return whether both requests have the same path and body."""
        return (self.path, self.body) == (other.path, other.body)

    @property
    def text(self) -> str:
        """Return the prompt's text, with the contents of chat messages joined by newlines."""
        if "prompt" in self.body:
            return str(self.body["prompt"])
        return "\n".join(message["content"] for message in self.body["messages"])


class Dialect:
    """Builds one model's request bodies, and adapts them when the server rejects a parameter.

    What it learns is kept in `Quirks`, as short named facts such as "no prefill".
    """

    def __init__(
        self, name: str, model: Model, provider: Provider, quirks: Quirks, cap_field: str
    ) -> None:
        self._name = name
        self._model = model
        self._provider = provider
        self._quirks = quirks
        self._cap_field = cap_field
        self._effort = model.extra.get("reasoning_effort", model.reasoning_effort)
        self.thinking_budget = thinking_budget(model.extra)

    @property
    def format(self) -> Format:
        """Return the prompt format to use, "chat" or "completion".

        The user's choice comes first. Otherwise it is "chat", unless the server has refused chat
        requests for this model.
        """
        is_plain = "no chat" in self._quirks and "responses" not in self._quirks
        return self._model.format or ("completion" if is_plain else "chat")

    def is_stochastic(self, sampling: Sampling) -> bool:
        """Return whether the same request may get a different reply next time.

        It may if the temperature is above 0, or if the server ignores or refuses the temperature.
        """
        if "temperature" in self.ignored(sampling):
            return True
        if "temperature" in self._model.extra:
            return bool(self._model.extra["temperature"] != 0)  # None leaves it to the server
        return sampling.temperature > 0 or self._refuses("temperature", sampling)

    def thinks(self, sampling: Sampling) -> bool:
        """Return whether the model is known to think with these settings, or is told to."""
        has_budget = self.thinking_budget or sampling.thinking_budget
        if f"thinks {sampling.thinking}" in self._quirks or has_budget:
            return True
        if self._provider.thinks_by_default:
            sent = self._switch(sampling) | self._model.extra
            return not self._provider.thinking_off.items() <= sent.items()
        is_heeded = "reasoning_effort" not in self._provider.ignores
        return bool(sampling.thinking) or (is_heeded and self._effort not in (None, "none"))

    def ignored(self, sampling: Sampling) -> list[str]:
        """Return the names of the requested parameters that the server silently ignores."""
        fields = self._provider.ignores
        if self._provider.ignores_while_thinking and self.thinks(sampling):
            fields += self._provider.ignores_while_thinking
        return [field for field in fields if field in self._asked(sampling)]

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Return why the model or its server does not support `ability`, or None if it does.

        An ability is the name of a setting, "logprobs", or "filler in reply" (see `Backend.lacks`).
        """
        provider, budget = self._provider, sampling.thinking_budget
        if ability in ("thinking", "thinking_budget") and self.format != "chat":
            return "it thinks only in chat. Leave --format out"
        if ability == "thinking" and not provider.thinking_on:
            return "its API cannot turn thinking on or off. Sweep reasoning_effort"
        if ability == "thinking_budget":
            if provider.thinking_budget is None:
                return "its API has no thinking budget. Try --reasoning-effort"
            if budget and budget < provider.least_budget:
                return f"its service takes 0, or at least {provider.least_budget:,} tokens"
            if self._model.reasoning_effort or self.thinking_budget:
                return "an effort, or a budget in --extra, is set already"
        if ability == "logprobs":
            if not provider.gives_logprobs:
                return "its API does not return logprobs"
            if self._model.asks_for_thinking:
                return "it is asked to think first"
        if (
            ability == "filler in reply"
            and self.format == "chat"
            and PREFILLED not in self._layout()
        ):
            return "its API does not support prefill"
        if ability in self._model.extra:
            return "--extra sets it already"
        ignores = provider.ignores + provider.ignores_while_thinking * self.thinks(sampling)
        if ability in ignores or self._refuses(ability, sampling):
            return "its service ignores or refuses that"
        return None

    def plain_body(self, prompt: Any, cap: int, sampling: Sampling) -> dict[str, Any]:
        """Return a `/completions` body for an already templated prompt (text or token ids)."""
        asked = {k: v for k, v in self._asked(sampling).items() if k in _NEUTRAL}
        extra = {
            field: value
            for field, value in self._model.extra.items()
            if field not in (*_OF_THE_TEMPLATE, *CAP_FIELDS) and not _ONLY_OF_A_CHAT.search(field)
        }
        body = {"model": self._name, "prompt": prompt, "max_tokens": cap}
        return _overridden(body | self._provider.always | asked, extra)

    def template_fields(self, *, thinking: bool) -> dict[str, Any]:
        """Return the request fields that set the options of the server's chat template.

        They turn thinking on or off, and add the user's reasoning effort and template options, so
        that the template is applied as in ordinary chat requests.
        """
        fields = self._provider.thinking_on if thinking else self._provider.thinking_off
        if self._effort not in (None, "none"):
            # vLLM's /tokenize has no field for the effort, so pass it to the template as a chat
            # request would.
            effort = {"reasoning_effort": self._effort}
            fields = _overridden(fields, {**effort, "chat_template_kwargs": effort})
        extra = {k: v for k, v in self._model.extra.items() if k in _OF_THE_TEMPLATE}
        return _overridden(fields, extra)

    def write(self, request: Request, cap: int) -> ApiRequest:
        """Build the HTTP request for a model call, with `cap` as its output token limit.

        Parameters that the server is known to refuse are left out or replaced.
        """
        sampling, chat = request.sampling, self.format == "chat"
        body: dict[str, Any] = {"model": self._name}
        layout = self._layout()
        # Tokenizers merge a space with what follows, so the model writes the last space, as with
        # hf/.
        is_continued = not chat or (PREFILLED in layout and bool(request.prefill))
        if is_continued and _LAST_SPACE.search(request.question[-2:] + request.prefill[-2:]):
            layout += f" {TRIMMED}"
        prefill = self._add_prompt(body, request, layout)
        if not any(field in self._model.extra for field in CAP_FIELDS):
            body[self._cap_name() if chat else "max_tokens"] = cap
        asked = self._asked(sampling)
        optional = self._provider.always | asked
        # A stop string would end the thinking too. Without it, we cut the visible reply ourselves.
        if sampling.stop and not chat and f"thinks {sampling.thinking}" not in self._quirks:
            optional["stop"] = list(sampling.stop[:4])  # the API's limit; we cut at the rest
        refused = [field for field in optional if self._refuses(field, sampling)]
        body |= {field: value for field, value in optional.items() if field not in refused}
        switch = self._switch(sampling)
        body |= _within(cap, switch, self._provider.least_budget) | self._budget_fields(sampling)
        if request.candidates:
            is_legacy = not chat and self._provider.plain_text_path == "/completions"
            most = _FEWER_TOP_TOKENS if "fewer top tokens" in self._quirks else _TOP_TOKENS
            body |= {"logprobs": most} if is_legacy else {"logprobs": True, "top_logprobs": most}
        if chat and self._provider.needs_cache_breakpoint and "no breakpoint" not in self._quirks:
            body["prompt_cache_options"] = EXPLICIT_CACHE
            body["prompt_cache_key"] = request.preamble.id
        body = _overridden(body, self._model.extra)
        unused = (*refused, *self.ignored(sampling))
        dropped = any(field in asked and asked[field] != _NEUTRAL.get(field) for field in unused)
        path = RESPONSES if "responses" in self._quirks else self._provider.chat_path
        path = path if chat else self._provider.plain_text_path
        return ApiRequest(
            path,
            body,
            cap,
            dropped,
            switched=bool(switch),
            prefill=prefill,
            unproved=self._quirks.unproved,
            layout=layout,
            hides_thinking=self._provider.hides_thinking,
        )

    def adapt(self, fault: Fault, sent: ApiRequest, sampling: Sampling) -> None:
        """Read the server's error for a rejected request, and change later requests to avoid it.

        For example, a refused parameter is left out. Nothing changes if the error does not state
        its cause.
        """
        message, body, suppose = fault.message.lower(), sent.body, self._quirks.suppose
        field = blamed(fault, body)
        if "only supported in v1/responses" in message:
            suppose("responses", _RESPONSES_NOTICE)
        elif "prompt_cache" in f"{fault.param} {message}" and "prompt_cache_key" in body:
            suppose("no breakpoint")
        elif "messages" in body and _NO_TEMPLATE.search(message) and not self._model.format:
            suppose("no chat", "the model takes no chat turns, so prompts go as plain text.")
        elif _NO_SYSTEM.search(message) and body.get("messages", [{}])[0].get("role") == "system":
            suppose("no system", "the model takes no system turn, so the first user turn holds it.")
        elif sent.prefill and re.search(r"prefill|continue_final_message", message):
            suppose("no prefill", "the model takes no prefill, so that text is in the user turn.")
        elif field in ("top_logprobs", "logprobs") and _TOO_MANY.search(message):
            suppose("fewer top tokens")
        elif sampling.thinking_budget == 0 and field in self._budget_fields(sampling):
            suppose("no zero budget")  # vLLM without a reasoning parser; the switch may be enough
        elif field in CAP_FIELDS:
            self._rename_cap(field, message, sent)
        elif sent.switched and field in self._switch(sampling):
            suppose(self._no_switch(sampling))
        elif field is not None and (quirk := self._dropping(field, fault, sent, sampling)):
            suppose(*quirk)

    def suspects(self, fault: Fault, sent: ApiRequest, sampling: Sampling) -> list[Guess]:
        """Return request changes to try after the server rejects a request without saying why.

        Each is one change, such as leaving out a parameter, and the mildest comes first. The list
        is empty if the error names a field of the request.
        """
        body = sent.body
        if blamed(fault, body) is not None:
            return []
        # "Did you mean to use v1/completions?" is also said of models that have only Responses.
        is_plain_on_trial = "prompt" in body and "no chat" in sent.unproved
        if sent.path != RESPONSES and (is_plain_on_trial or "not a chat model" in fault.message):
            return [{"responses": _RESPONSES_NOTICE}]
        guesses: list[Guess] = []
        if "prompt_cache_key" in body and "breakpoint works" not in self._quirks:
            guesses.append({"no breakpoint": ""})
        is_a_parameter = "requested parameters" in fault.message  # OpenRouter does not say which
        if is_a_parameter:
            for field in ("presence_penalty", "stop", "top_p", "temperature"):
                if field in body and (quirk := self._dropping(field, fault, sent, sampling)):
                    guesses.append(dict([quirk]))
        # The user did not ask for the thinking switch, so suspect it until a request with it has
        # worked.
        has_worked = f"switch {sampling.thinking} works" in self._quirks
        if sent.switched and (is_a_parameter or not has_worked):
            guesses.append({self._no_switch(sampling): ""})
        return guesses

    def guessing(self, guess: Guess) -> Self:
        """Return a copy of this request builder that applies a trial workaround to one call.

        `guess` names the server limitations to assume, such as a refused parameter.
        """
        guessing = copy.copy(self)
        guessing._quirks = self._quirks.guessing(guess)
        return guessing

    def accepted(self, sent: ApiRequest, sampling: Sampling) -> None:
        """Record that the server accepted a request, and save the workarounds that it used.

        A workaround, such as leaving out a refused parameter, is then used by later runs too.
        """
        is_chat = "messages" in sent.body  # if so, "no chat" was a wrong guess along the way
        self._quirks.confirm(each for each in sent.unproved if each != "no chat" or not is_chat)
        self._quirks.learn(self._form(sampling))
        if "prompt_cache_key" in sent.body:
            self._quirks.learn("breakpoint works")
        if sent.switched and f"switch {sampling.thinking} works" not in self._quirks:
            self._quirks.forget(self._no_switch(sampling))
            self._quirks.learn(f"switch {sampling.thinking} works")

    def has_answered(self, sampling: Sampling) -> bool:
        """Return whether a request with these sampling parameters has ever succeeded."""
        return self._form(sampling) in self._quirks

    def _form(self, sampling: Sampling) -> str:
        """Return the key used to remember that the server accepts these sampling parameters.

        An example is "answers None False temperature": the thinking setting, whether the
        temperature is above 0, and the names of the fields sent.
        """
        fields = " ".join(self._asked(sampling))
        return f"answers {sampling.thinking} {sampling.temperature > 0} {fields}"

    def _layout(self) -> str:
        """Return a name for how prompts are arranged: "completion", or "chat" with markers.

        The markers say whether an assistant prefill and a system message can be used.
        """
        if self.format != "chat":
            return self.format
        can_prefill = "no prefill" not in self._quirks and self._provider.prefill is not None
        return chat_layout(can_prefill=can_prefill, has_system="no system" not in self._quirks)

    def _add_prompt(self, body: dict[str, Any], request: Request, layout: str) -> str:
        """Put the prompt or messages into `body`, and return the assistant prefill or ""."""
        if self.format != "chat":
            body["prompt"] = as_text(laid_out(request, layout))
            return ""
        messages = body["messages"] = laid_out(request, layout)
        if PREFILLED not in layout or not request.prefill:
            return ""
        body |= self._provider.prefill or {}
        return messages[-1]["content"]

    def _asked(self, sampling: Sampling) -> dict[str, Any]:
        """Return the sampling parameters and reasoning effort to send, as request fields."""
        # Reasoning models may refuse even a neutral value, so those are left out.
        asked: dict[str, Any] = {"temperature": sampling.temperature}
        if sampling.top_p != 1:
            asked["top_p"] = sampling.top_p
        if sampling.presence_penalty:
            asked["presence_penalty"] = sampling.presence_penalty
        if self._model.reasoning_effort:
            asked["reasoning_effort"] = self._model.reasoning_effort
        return asked

    def _switch(self, sampling: Sampling) -> dict[str, Any]:
        """Return the request fields that turn thinking on or off.

        The result is empty if the server refused them, or if the user's own effort or budget
        decides.
        """
        provider = self._provider
        if self.format != "chat" or self._no_switch(sampling) in self._quirks:
            return {}
        if sampling.thinking_budget and "thinking" in provider.thinking_on:
            return {}  # the budget's own field turns it on
        if self.thinking_budget and provider.thinking_off.keys() & self._model.extra.keys():
            return {}  # one field would hold both, and they contradict each other
        if self._effort == "none" and provider.thinks_by_default:
            return provider.thinking_off  # these providers document this, and not effort "none"
        if sampling.thinking and not provider.effort_switches_thinking:
            return provider.thinking_on
        if sampling.thinking is None or self._model.reasoning_effort:
            return {}
        return provider.thinking_on if sampling.thinking else provider.thinking_off

    def _budget_fields(self, sampling: Sampling) -> dict[str, Any]:
        """Return the request fields that set the thinking budget, or {} if none is sent."""
        tokens, fields = sampling.thinking_budget, self._provider.thinking_budget
        if tokens == 0:
            tokens = None if "no zero budget" in self._quirks else self._provider.zero_budget
        return {} if tokens is None or fields is None else fields(tokens)

    def _no_switch(self, sampling: Sampling) -> str:
        """Return the key used to remember that the server refuses to turn thinking on or off.

        An example is "no switch False", for a server that refuses the fields that turn thinking
        off.
        """
        # What Anthropic's compatible endpoint refused says nothing of its own API.
        return f"no switch {sampling.thinking}" + (
            "" if self._provider.sdk == "openai" else " natively"
        )

    def _refuses(self, field: str, sampling: Sampling) -> bool:
        """Return whether the server is known to refuse this request field with these settings."""
        # OpenAI's models take a temperature only while their thinking is off.
        if f"no {field}" in self._quirks:
            return True
        off = sampling.thinking is False and self._switch(sampling)
        return not off and f"no {field} while thinking" in self._quirks

    def _cap_name(self) -> str:
        """Return the token cap field that the server takes: max_tokens or max_completion_tokens."""
        other = CAP_FIELDS[self._cap_field == CAP_FIELDS[0]]
        return other if "other cap" in self._quirks else self._cap_field

    def _rename_cap(self, field: str, message: str, sent: ApiRequest) -> None:
        """Swap `max_tokens` and `max_completion_tokens` in later requests, if one was refused.

        This happens only if the error `message` says that `field`, the one that was sent, is
        unknown.
        """
        unknown = re.search(
            r"unsupported|not supported|unrecognized|unknown|not permitted", message
        )
        ours = field == self._cap_field and field not in self._model.extra
        if unknown and ours and "messages" in sent.body:
            other = CAP_FIELDS[field == CAP_FIELDS[0]]
            self._quirks.suppose("other cap", f"the model refused {field}, so {other} is sent.")

    def _dropping(
        self, field: str, fault: Fault, sent: ApiRequest, sampling: Sampling
    ) -> tuple[str, str] | None:
        """Decide whether a request field that the server refused can be left out from now on.

        If so, return the key under which to remember that, such as "no top_p", and a message for
        the user. Return None if the field must stay, as when it comes from `--extra` or its value
        is invalid.
        """
        asked = self._asked(sampling)
        ours = field in asked or field in self._provider.always or field == "stop"
        # A value out of range is the user's to correct; another value would be another experiment.
        wrong_value = re.search(r"must be|above max|below min|should be", fault.message) or (
            field == "reasoning_effort" and fault.code in ("unsupported_value", "invalid_value")
        )
        if not ours or field in self._model.extra or (wrong_value and field in asked):
            return None
        notice = f"the model refused {field}, so it is left out."
        if field == "temperature":
            notice += " Replies are samples at the model's own temperature."
        off = sent.switched and sampling.thinking is False
        return f"no {field}" if off else f"no {field} while thinking", notice


def _overridden(body: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """Return the body with the extra fields. An object is merged, and null removes a field."""
    body = dict(body)
    for field, value in extra.items():
        if value is None:
            body.pop(field, None)
        elif isinstance(value, dict) and isinstance(body.get(field), dict):
            body[field] = body[field] | value
        else:
            body[field] = value
    return body


def _within(cap: int, switch: dict[str, Any], least: int) -> dict[str, Any]:
    """Return the request fields `switch`, with their thinking budget at most half of `cap`.

    `switch` holds the fields that turn thinking on or off, and `cap` is the output token limit. The
    budget never goes below `least`, the provider's minimum.
    """
    budget = switch.get("thinking", {}).get("budget_tokens")
    if budget is None:
        return switch
    return _overridden(switch, {"thinking": {"budget_tokens": max(least, min(budget, cap // 2))}})
