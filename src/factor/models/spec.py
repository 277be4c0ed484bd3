"""Parses a model specification of the form `[LABEL=]provider/name[@URL]`."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from factor.errors import FactorError
from factor.records import Model

DEFAULT_MODEL = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"

_PASSWORD = re.compile(r":[^:@]*@.*[./:]|@.*:.*@")
_NO_SECRETS = (
    "A server's URL may hold no password or query. Put the key in an environment variable, and "
    "name that with --api-key-env."
)
_SPEC = re.compile(
    r"(?:(?P<label>[^=/@]+)=)?(?P<provider>[\w.-]+)/(?P<name>.+?)(?:@(?P<url>\w+://.*))?"
)


@dataclass(frozen=True, slots=True)
class Address:
    """A parsed model specification: the model's label, provider, name and server URLs."""

    label: str  # the name in tables: the user's, or else `provider/name`
    provider: str
    name: str
    urls: tuple[str, ...]  # the spec's own, or else the model's `base_urls`


def parse_address(model: Model) -> Address:
    """Parse the model's `[LABEL=]provider/name[@URL]`, and raise FactorError if it is invalid."""
    match = _SPEC.fullmatch(model.spec.strip())
    if _PASSWORD.search(model.spec if match is None else match["name"]):  # a URL, but malformed
        raise FactorError(_NO_SECRETS)
    if match is None:
        raise FactorError(
            f"Cannot read the model {model.spec!r}. Write [LABEL=]provider/name[@URL], such as "
            f"{DEFAULT_MODEL}, openai/NAME or sim/oracle."
        )
    urls = (match["url"],) if match["url"] else model.base_urls
    return Address(
        label=match["label"] or f"{match['provider']}/{match['name']}",
        provider=match["provider"],
        name=match["name"],
        urls=tuple(dict.fromkeys(_checked_url(url) for url in urls)),
    )


def _checked_url(url: str) -> str:
    """Return a server URL without a trailing slash, or raise if it is invalid or holds a secret."""
    # URLs are stored with the run and printed, so they must hold no secret, however malformed.
    if "@" in url or "?" in url:
        raise FactorError(_NO_SECRETS)
    try:
        parts = urlsplit(url.strip())
        parts.port  # noqa: B018  (raises on a port that is no number)
    except ValueError:  # its text may quote a password that stands where the port should
        raise FactorError(
            "Cannot read the server's URL. Write it as http://localhost:8000/v1."
        ) from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise FactorError(f"{url!r} is not a server's URL. Write it as http://localhost:8000/v1.")
    return parts.geturl().rstrip("/")
