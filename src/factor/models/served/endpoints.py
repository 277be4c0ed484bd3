"""Resolves a model's server URLs, the API key for each, and their name in cache keys."""

import os
import re
from urllib.parse import urlsplit

from factor.errors import FactorError
from factor.models.base import Memory
from factor.models.served.providers import Provider
from factor.models.spec import Address, parse_address
from factor.records import Model


def server_urls(address: Address, provider: Provider) -> tuple[str, ...]:
    """Return the user's server URLs, or else the provider's default.

    An empty result means that factor starts the server itself.
    """
    if address.urls:
        # These servers print their address without the path, so that is what users copy.
        bare = [url for url in address.urls if provider.key_env is None and not urlsplit(url).path]
        return tuple(dict.fromkeys(f"{url}/v1" if url in bare else url for url in address.urls))
    url = _url_from_environment(provider) or provider.url
    return (url,) if url else ()


def is_providers_own(url: str, provider: Provider) -> bool:
    """Return whether the provider's API key and account headers may be sent to this URL."""
    return provider.key_env is not None and url in (provider.url, _url_from_environment(provider))


def is_loopback(url: str) -> bool:
    """Return whether the address points to this machine itself."""
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or re.fullmatch(r"127(\.\d+){3}", host) is not None


def api_key(url: str, model: Model, provider: Provider) -> str | None:
    """Return the API key for this URL from the environment, or None if it needs none.

    Raises FactorError if a required key is missing or malformed.
    """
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
        raise FactorError(f"The key in {shown} has a non-ASCII or control character. Set it again.")
    return key or None


def endpoint_name(urls: tuple[str, ...], memory: Memory) -> str:
    """Return the one URL that stands for all of a model's servers in cache keys.

    It is normally the URL that sorts first. Version 1 of the database kept the replies of several
    servers under one name, which is used if `memory` has it. Those replies may come from any of the
    servers, so that name is never used for one server alone.
    """
    known = (memory.get("replicas") or {}) if len(urls) > 1 else {}
    return str(min([known[url] for url in urls if url in known] or urls))


def _url_from_environment(provider: Provider) -> str | None:
    """Return the base URL in the provider's environment variable, or None if that is unset."""
    url = os.environ.get(provider.url_env or "", "").strip()
    if not url:
        return None
    try:
        url = parse_address(Model("any/model", base_urls=(url,))).urls[0]
    except FactorError as error:
        raise FactorError(f"{provider.url_env}: {error}") from None
    # Anthropic's SDK adds the version itself, so its variable has none.
    return f"{url.removesuffix('/v1')}/v1" if provider.sdk == "anthropic" else url
