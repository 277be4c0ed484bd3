"""Where a model's requests go, which key goes with them, and what the cache calls that place."""

import os
import re
from urllib.parse import urlsplit

from factor.errors import FactorError
from factor.models.base import Memory
from factor.models.served.providers import Provider
from factor.models.spec import Address, parse_address
from factor.records import Model


def server_urls(address: Address, provider: Provider) -> tuple[str, ...]:
    """The user's URLs, or the provider's. None at all means that we start the server."""
    if address.urls:
        # These servers print their address without the path, so that is what users copy.
        bare = [url for url in address.urls if provider.key_env is None and not urlsplit(url).path]
        return tuple(dict.fromkeys(f"{url}/v1" if url in bare else url for url in address.urls))
    url = _url_from_environment(provider) or provider.url
    return (url,) if url else ()


def is_providers_own(url: str, provider: Provider) -> bool:
    """Whether the provider's key and account headers may go to this URL."""
    return provider.key_env is not None and url in (provider.url, _url_from_environment(provider))


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or re.fullmatch(r"127(\.\d+){3}", host) is not None


def api_key(url: str, model: Model, provider: Provider) -> str | None:
    name = model.api_key_env or (provider.key_env if is_providers_own(url, provider) else None)
    if name is None:
        return None
    key = os.environ.get(name, "").strip()
    # A name with small letters may be the key itself, given by mistake.
    shown = name if name.isupper() else "the variable that --api-key-env names"
    if not key and (model.api_key_env or url == provider.url):
        raise FactorError(
            f"No key for {url}: set {shown}. For a server of your own, give --base-url."
        )
    if not (key.isascii() and key.isprintable()):
        raise FactorError(f"The key in {shown} holds a character that no key has. Set it again.")
    return key or None


def endpoint_name(urls: tuple[str, ...], memory: Memory) -> str:
    """A server is known by its URL. Replicas are known by the first of theirs.

    Format 1 of the store kept the replies of all replicas under one name. Those may be of any of
    them, so they still serve replicas, but never one server alone.
    """
    known = (memory.get("replicas") or {}) if len(urls) > 1 else {}
    return str(min([known[url] for url in urls if url in known] or urls))


def _url_from_environment(provider: Provider) -> str | None:
    url = os.environ.get(provider.url_env or "", "").strip()
    if not url:
        return None
    try:
        url = parse_address(Model("any/model", base_urls=(url,))).urls[0]
    except FactorError as error:
        raise FactorError(f"{provider.url_env}: {error}") from None
    # Anthropic's SDK adds the version itself, so its variable has none.
    return f"{url.removesuffix('/v1')}/v1" if provider.sdk == "anthropic" else url
