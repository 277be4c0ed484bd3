"""Validates the user's `--extra` request fields, and finds any thinking budget in them."""

import json
import re
from typing import Any

from factor.errors import FactorError
from factor.models.served.wires import CAP_FIELDS

_ONE_REPLY = "only one reply is read, and all would be billed. Use --repeats"
_SECRET = re.compile(
    r'"((?:[\w-]*[-_])?(?:api[-_]?key|secret(?:_access)?(?:_key)?|password|authorization|credentials?'
    r'|(?:access|auth|api|hf|session|bearer)[-_]token)|token|key)": ',
    re.IGNORECASE,
)
_BUDGET = re.compile(
    r'(?:"(?:budget_tokens|(?:thinking|reasoning)\w*_budget\w*)"|"reasoning": {[^}]*"max_tokens")'
    r": (\d+)"
)
# For each reserved field: the values that are allowed, and why any other is refused.
_RESERVED: dict[str, tuple[tuple[Any, ...], str]] = {
    "messages": ((), "it holds the question. Edit the templates that `factor init` copies"),
    "prompt": ((), "it holds the question. Edit the templates that `factor init` copies"),
    "stream": ((None, False), "replies are read whole. Leave it out"),
    "echo": ((None, False), "the prompt would be read as the reply. Leave it out"),
    "n": ((None, 1), _ONE_REPLY),
    "best_of": ((None, 1), _ONE_REPLY),
}


def require_harmless(extra: dict[str, Any]) -> None:
    """Check the extra request fields from `--extra`, and raise FactorError if one is not allowed.

    It refuses a secret such as an API key, a reserved field that would spoil the results, a token
    limit that is not a positive integer, and a value that is not JSON.
    """
    if secret := _SECRET.search(json.dumps(extra, default=str, skipkeys=True)):
        raise FactorError(
            f"--extra is stored with the run, so it may not hold {secret[1]}. Put the key in an "
            "environment variable, and name that with --api-key-env."
        )
    for field, value in extra.items():
        if field in _RESERVED and value not in _RESERVED[field][0]:
            raise FactorError(f"--extra may not set {field}: {_RESERVED[field][1]}.")
        if field in CAP_FIELDS and value is not None and not (type(value) is int and value > 0):
            raise FactorError(f"--extra {field} must be a whole number above 0, or null.")
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise FactorError(f"--extra {field} is not a JSON value. Correct it.") from None


def thinking_budget(extra: dict[str, Any]) -> int:
    """Return the thinking budget that `extra` sets, under any provider's field name, or 0."""
    return max(map(int, _BUDGET.findall(json.dumps(extra))), default=0)
