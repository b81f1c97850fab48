"""Fetching an address that came inside a message, and so must not lead into this network."""

import ipaddress
import socket
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from ssl import SSLContext

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from core.errors import Refusal
from core.language import Phrase

MOST_REDIRECTS = 5

NOT_PUBLIC = Phrase("its address is not a public web address", "它的地址不是公网地址")
REFUSED = Phrase("the platform's server answered {status}", "平台服务器返回了 {status}")


class _PublicResolver(aiohttp.ThreadedResolver):
    """Checks the very addresses that are connected to, so a name cannot change in between."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if not all(is_public(result["host"]) for result in found):
            raise Refusal(NOT_PUBLIC)
        return found


def is_public(host: str) -> bool:
    """False for anything but a literal address on the internet."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_global and not address.is_multicast


async def fetch(
    address: str, *, trusted: Collection[str] = (), ssl: SSLContext | bool = True
) -> AsyncGenerator[bytes, None]:
    """Stream a public URL. `trusted` has the addresses of servers that the settings name.

    Raises `Refusal` when trying again would not help.
    """
    origins = {URL(each).origin() for each in trusted}
    url = URL(address)
    for _ in range(MOST_REDIRECTS):
        if url.scheme not in ("http", "https") or not url.host:
            break
        resolver = None if url.origin() in origins else _PublicResolver()
        # aiohttp asks no resolver about what looks like an address.
        literal = ":" in url.host or url.host.replace(".", "").isdigit()
        if resolver and literal and not is_public(url.host):
            break
        connector = aiohttp.TCPConnector(resolver=resolver, ssl=ssl)
        timeout = aiohttp.ClientTimeout(sock_connect=15, sock_read=60)
        async with (
            aiohttp.ClientSession(connector=connector, timeout=timeout) as session,
            session.get(url, allow_redirects=False) as response,
        ):
            if response.status in (301, 302, 303, 307, 308):
                url = url.join(URL(response.headers.get("Location", "")))
                continue
            async for chunk in body_of(response):
                yield chunk
            return
    raise Refusal(NOT_PUBLIC)


def body_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Raises `Refusal` for an answer that would be the same next time."""
    if 300 <= response.status < 500 and response.status not in (408, 429):
        raise Refusal(REFUSED(status=response.status))
    response.raise_for_status()
    return response.content.iter_any()
