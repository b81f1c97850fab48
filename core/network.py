"""Outgoing HTTP, set up the same way for every platform and model."""

import ipaddress
import urllib.request

import aiohttp
from yarl import URL

# A long poll or a model's reply may take minutes, so only silence counts as a timeout.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15, sock_read=60)


def open_session(address: str, proxy: str | None = None) -> aiohttp.ClientSession:
    """A client for the server at `address`, through `proxy` or else the one the system names."""
    connector: aiohttp.TCPConnector
    if proxy := proxy_for(address, proxy):
        from aiohttp_socks import ProxyConnector

        connector = ProxyConnector.from_url(proxy.replace("socks5h:", "socks5:"), limit=0)
    else:
        connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(
        connector=connector, timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar()
    )


def proxy_for(address: str, proxy: str | None) -> str | None:
    return proxy or _system_proxy(URL(address))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _system_proxy(url: URL) -> str | None:
    # Looked up once: aiohttp's own `trust_env` does it in a thread for every request.
    if is_loopback(url.host or "") or urllib.request.proxy_bypass(url.host or ""):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
