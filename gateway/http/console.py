"""The gateway's own port: the page, and the API that it and the command line use."""

import asyncio
import socket
from typing import TYPE_CHECKING

from aiohttp import web

from gateway.http import access, listeners, mcp, signin
from gateway.http.monitoring import Monitoring, health_check
from gateway.platforms.connectors import Connectors
from gateway.services import Services

if TYPE_CHECKING:
    from gateway.http.routing import Dispatcher

LARGEST_REQUEST = 70 << 20  # A 50 MB file, as base64.


class Console:
    def __init__(self, services: Services, connectors: Connectors, port: socket.socket) -> None:
        self._services, self._connectors, self._port = services, connectors, port
        self._runner: web.AppRunner | None = None
        self._api: Dispatcher | None = None

    async def start(self) -> None:
        app = web.Application(middlewares=[access.guard], client_max_size=LARGEST_REQUEST)
        app[access.SERVICES] = self._services
        app.on_response_prepare.append(access.add_headers)
        app.add_routes([web.get("/", _page), *signin.routes])
        app.router.add_static("/static", access.STATIC)
        app.add_routes(mcp.routes)
        app.add_routes(
            [web.get("/healthz", health_check), web.get("/metrics", Monitoring().scrape)]
        )
        app.cleanup_ctx.append(mcp.lifetime)
        app.router.add_route("*", "/api/{rest:.*}", self._call)
        self._runner = await listeners.serve(app, self._port)

    async def close(self) -> None:
        if self._runner:
            await self._runner.cleanup()
        if self._api:
            await self._api.close()

    async def _call(self, request: web.Request) -> web.StreamResponse:
        """The API is loaded by its first caller, so a gateway that only chats never pays for it."""
        if self._api is None:
            loaded = await asyncio.to_thread(self._load)
            self._api = self._api or loaded
        return await self._api.handle(request)

    def _load(self) -> "Dispatcher":
        from gateway.http.routing import Dispatcher

        return Dispatcher(self._services, self._connectors)


async def _page(request: web.Request) -> web.FileResponse:
    access.person_of(request)
    return web.FileResponse(access.STATIC / "index.html")
