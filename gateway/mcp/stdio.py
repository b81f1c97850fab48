"""Serves MCP over stdio by passing each request to the gateway, so the transports cannot differ."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode

import httpx2
import mcp_types as mcp
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.server.context import ServerRequestContext
from mcp.server.stdio import stdio_server

from core.errors import Refusal
from gateway.cli import client
from gateway.mcp import identity

T = TypeVar("T")
Context = ServerRequestContext[Any]

VERSION = "2026-07-28"  # It has no handshake, so a request stands alone.


async def serve(query: Mapping[str, str]) -> None:
    headers = {"Authorization": f"Bearer {client.credential()}"}
    timeout = httpx2.Timeout(10, read=None)
    hooks = {"response": [_refuse_if_denied]}
    # No proxy from the environment may see the token.
    http = httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks=hooks, trust_env=False)
    async with http, stdio_server() as (incoming, outgoing):
        relay = Relay(http, urlencode(query))
        server = identity.server(
            on_list_tools=lambda *_: relay.ask(Client.list_tools),
            on_call_tool=relay.call_tool,
            on_list_prompts=lambda *_: relay.ask(Client.list_prompts),
            on_get_prompt=lambda _, asked: relay.ask(lambda c: c.get_prompt(asked.name)),
        )
        await server.run(incoming, outgoing, server.create_initialization_options())


class Relay:
    def __init__(self, http: httpx2.AsyncClient, query: str) -> None:
        self._http, self._query = http, query

    async def call_tool(self, context: Context, call: mcp.CallToolRequestParams) -> object:
        report = context.session.report_progress
        return await self.ask(
            lambda gateway: gateway.call_tool(call.name, call.arguments, progress_callback=report)
        )

    async def ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """The address is read each time, since the gateway may start or move after we do."""
        try:
            url = f"{client.address().rstrip('/')}/mcp?{self._query}"
            transport = streamable_http_client(url, http_client=self._http)
            async with Client(transport, mode=VERSION, validate_tool_results=False) as gateway:
                return await request(gateway)
        except Exception as error:
            raise _explained(error) from None


async def _refuse_if_denied(response: httpx2.Response) -> None:
    if response.status_code in (401, 403):
        raise Refusal(f"The gateway refused the token: {(await response.aread()).decode()}")


def _explained(error: BaseException) -> MCPError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, MCPError):
        return error
    if isinstance(error, httpx2.ConnectError):
        return MCPError(mcp.INTERNAL_ERROR, client.NOT_RUNNING)
    said = str(error) if isinstance(error, Refusal) else f"The gateway did not answer: {error!r}"
    return MCPError(mcp.INTERNAL_ERROR, said)
