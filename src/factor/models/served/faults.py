"""Classifies failed requests by what should be done next."""

import math
import re
import time
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from factor.errors import excerpt


class FaultKind(Enum):
    FLAKY = auto()  # try again
    LIMITED = auto()  # try again, more slowly
    TIMEOUT = auto()
    UNREACHABLE = auto()
    NOT_FOUND = auto()
    BAD_KEY = auto()
    NO_CREDIT = auto()
    OVERFLOW = auto()
    OVER_QUOTA = auto()  # the request alone is larger than a minute's allowance of tokens
    CAPPED = auto()  # the model used its whole token cap, and the server calls that an error
    MODERATED = auto()
    REJECTED = auto()  # the request itself is at fault


# Faults that are not retried, since the same request would fail in the same way.
VERDICTS = frozenset(
    {
        FaultKind.OVERFLOW,
        FaultKind.OVER_QUOTA,
        FaultKind.CAPPED,
        FaultKind.MODERATED,
        FaultKind.REJECTED,
    }
)

_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|billing_hard_limit_reached"
    r"|organization_usage_limit_exceeded|\w+_spend_limit_(exceeded|reached)"
)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size_error|maximum context length|context window"
    r"|cannot be greater than max_model_len|longer than the maximum model length"
    r"|prompt is too long|exceeds the (available )?context"
    r"|(longer|greater) than the (model'?s )?context length|`inputs` (tokens \+|must have less)"
    r"|input token count .{0,20}exceeds|exceed context limit",
    re.IGNORECASE,
)
OVER_QUOTA = re.compile(r"Request too large.*?Limit:? (\d{1,9}), Requested:? (\d{1,9})", re.DOTALL)
_WRONG_FORM = re.compile(r"not a chat model|only supported in v1/responses|requested parameters")
_CAPPED = "max_tokens or model output limit was reached"
# Some hosts send these as a plain 400.
_SAYS_NO_CREDIT = re.compile(
    r"credit balance is too low|insufficient (balance|credits)"
    r"|reached your specified .{0,20}usage limits",
    re.IGNORECASE,
)
_SAYS_BAD_KEY = re.compile(
    r"API key (not valid|expired)|(incorrect|invalid|pass a valid) API key", re.IGNORECASE
)
_MODERATED = re.compile(
    r"content_filter|invalid_prompt|data_inspection_failed|\w+_policy(_violation)?"
)
_SAYS_MODERATED = re.compile(
    r"content exists risk|may contain inappropriate content", re.IGNORECASE
)
_PLAIN_WORDS = ("provider", "reasoning", "thinking")  # matched as field names only in quotes


class Fault(Exception):
    """The error for one failed request. Its `str` is safe to print."""

    def __init__(
        self,
        kind: FaultKind,
        message: str,
        *,
        param: str = "",
        code: str = "",
        wait: float | None = None,
        raw: str = "",
        may_be_billed: bool = False,
    ) -> None:
        super().__init__(excerpt(printable(message), 400))
        self.kind = kind
        self.message = message
        self.param = param  # the field that the server blames
        self.code = code
        self.wait = wait  # seconds that the server asked for
        self.raw = raw
        self.may_be_billed = may_be_billed  # the model may have run, though no reply came


def printable(text: str) -> str:
    """Return a server's text shortened to one line, without terminal control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:2000]).split())


def read_fault(status: int, data: Any, raw: str, headers: Mapping[str, str]) -> Fault:
    """Build the `Fault` for an error response, or for an error inside an HTTP 200 body.

    `data` is the parsed JSON body, and `raw` is its text.
    """
    if isinstance(data, list) and data:  # as Gemini wraps it
        data = data[0]
    # Assume that the model ran, unless the status says that the server refused or was unavailable.
    may_be_billed = (
        status < 300 or status == 408 or (status >= 500 and status not in (501, 503, 529))
    )
    error = (data.get("error") or data) if isinstance(data, dict) else {}
    if not isinstance(error, dict):
        error = {"message": error}
    code = str(error.get("code") or "")
    if status == 200 and re.fullmatch(r"[45]\d\d", code):
        status = int(code)
    message = str(error.get("message") or error.get("detail") or _page_text(raw) or "an empty body")
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        message += f" ({metadata['raw']})"  # OpenRouter keeps the upstream host's words here
    wait = retry_after(headers)
    kind = _kind(status, code, str(error.get("type") or ""), message, error)
    return Fault(
        FaultKind.LIMITED if kind is FaultKind.FLAKY and wait else kind,
        f"HTTP {status}: {message}",
        param=str(error.get("param") or ""),
        code=code,
        wait=wait,
        raw=raw,
        may_be_billed=may_be_billed and kind is not FaultKind.CAPPED,
    )


def _kind(status: int, code: str, type_: str, message: str, error: dict[str, Any]) -> FaultKind:
    """Classify an API error by its HTTP status, error code, type and message."""
    details = error.get("details")
    detail = str(details.get("error_code")) if isinstance(details, dict) else ""
    if status == 402 or any(map(_NO_CREDIT.fullmatch, (code, type_, detail))):
        return FaultKind.NO_CREDIT
    if status == 400 and _SAYS_NO_CREDIT.search(message):
        return FaultKind.NO_CREDIT
    if OVER_QUOTA.search(message):
        return FaultKind.OVER_QUOTA
    if _CAPPED in message:
        return FaultKind.CAPPED
    # llama.cpp's slots share one pool of context, which fewer calls at once would not fill.
    if status == 429 or "Context size has been exceeded" in message:
        return FaultKind.LIMITED
    if status == 413 or _OVERFLOW.search(f"{code} {type_} {message}"):
        return FaultKind.OVERFLOW
    metadata = error.get("metadata")
    is_flagged = isinstance(metadata, dict) and "flagged_input" in metadata
    if is_flagged or _MODERATED.fullmatch(code) or _SAYS_MODERATED.search(message):
        return FaultKind.MODERATED
    if status in (401, 403) or code == "invalid_api_key" or _SAYS_BAD_KEY.search(message):
        return FaultKind.BAD_KEY
    if status in (400, 422) or "prefill is incompatible" in message:
        return FaultKind.REJECTED
    # The model exists, but does not take this form of request.
    if status == 404 and _WRONG_FORM.search(message):
        return FaultKind.REJECTED
    if status in (404, 405, 410, 501) or code == "model_not_found":
        return FaultKind.NOT_FOUND
    return FaultKind.FLAKY


def blamed(fault: Fault, body: dict[str, Any]) -> str | None:
    """Return the field of `body` that the server's error names, or None if it names none."""
    fields = [field for field in body if field not in ("model", "messages", "prompt")]
    if (param := fault.param.partition(".")[0]) in fields:
        return param
    places = {}
    for field in fields:
        spelling = "_?".join(map(re.escape, field.split("_")))  # some hosts write `topP`
        pattern = rf"(?<=['\"`]){field}\b" if field in _PLAIN_WORDS else rf"(?i)\b{spelling}\b"
        if found := re.search(pattern, fault.message):
            places[field] = found.start()
    if not places and re.search(r"(?i)\bpenalt(y|ies)\b", fault.message):  # Gemini's wording
        return next((field for field in fields if field.endswith("_penalty")), None)
    return min(places, key=lambda field: places[field], default=None)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait from the Retry-After headers, or None if there is no valid one."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if (value := headers.get(name)) is None:
            continue
        try:
            seconds = float(value) * unit
        except ValueError:
            seconds = _seconds_until(value)
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None


def _seconds_until(date: str) -> float:
    """Return the seconds from now until an HTTP date, or NaN if the date cannot be parsed."""
    from email.utils import mktime_tz, parsedate_tz

    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) - time.time() if parts else math.nan
    except (ValueError, OverflowError):
        return math.nan


def _page_text(raw: str) -> str:
    """Return a short excerpt of a response body for an error message, without any HTML tags."""
    if not raw.lstrip().startswith("<"):
        return raw[:200].strip()
    return f"a web page ({' '.join(re.sub(r'<[^>]*>?', ' ', raw[:2000]).split())[:120]})"
