"""Outgoing HTTP, set up the same way for every platform and model."""

import contextlib
import ipaddress
import time
import urllib.request
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

import aiohttp
from yarl import URL

from core import secrets
from core.errors import Refusal

# A long poll or a model's reply may take minutes, so only silence counts as a timeout.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15, sock_read=60)
_SCHEMES = {"": "http", "socks5h": "socks5", "socks": "socks5"}  # As curl and GNOME write them.

UNUSABLE_PROXY = (
    "The system's proxy cannot be used. Write HTTPS_PROXY, HTTP_PROXY and ALL_PROXY as "
    "http://HOST:PORT or socks5://HOST:PORT, or unset them."
)


def open_session(address: str, proxy: str | None = None) -> aiohttp.ClientSession:
    """A client for the server at `address`, through `proxy` or else the one the system names."""
    proxy = proxy_for(address, proxy)
    return aiohttp.ClientSession(
        connector=_through(proxy) if proxy else aiohttp.TCPConnector(limit=0),
        middlewares=[_with_usual_errors] if proxy else [],
        timeout=_TIMEOUT,
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def proxy_for(address: str, proxy: str | None) -> str | None:
    return proxy or _system_proxy(URL(address))


def went_unanswered(error: Exception) -> bool:
    """The time ran out after the connection was made, so the request may have taken effect."""
    return isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ConnectionTimeoutError)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that Retry-After asks for, as a count or a date. Raises if it asks for none."""
    with contextlib.suppress(ValueError):
        return float(headers["retry-after"])
    return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_private(host: str) -> bool:
    """Whether the host is on this machine or its own network, judging by its name alone."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal", ".lan"))


def _through(proxy: str) -> aiohttp.TCPConnector:
    from aiohttp_socks import ProxyConnector

    try:
        url = URL(proxy)
        secrets.guard(url.password or "")
        port = "" if url.explicit_port else f":{url.port}"  # The library knows no default.
        return ProxyConnector.from_url(proxy.rstrip("/") + port, limit=0)
    except ValueError:
        raise Refusal(UNUSABLE_PROXY) from None


async def _with_usual_errors(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """The proxy library's errors are not aiohttp's, so no caller would know to try again."""
    from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError

    try:
        return await send(request)
    except (ProxyConnectionError, ProxyError, ProxyTimeoutError, EOFError) as error:
        cause = OSError(None, f"proxy: {error}")
        raise aiohttp.ClientConnectorError(request.connection_key, cause) from error


def _system_proxy(url: URL) -> str | None:
    # Looked up once: aiohttp's own `trust_env` does it in a thread for every request.
    if is_loopback(url.host or "") or urllib.request.proxy_bypass(url.host or ""):
        return None
    proxies = urllib.request.getproxies()
    if not (proxy := proxies.get(url.scheme) or proxies.get("all")):
        return None
    scheme, _, rest = proxy.rpartition("://")
    return f"{_SCHEMES.get(scheme, scheme)}://{rest}"
