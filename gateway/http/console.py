"""The gateway's own port: the page, and the API that it and the command line use."""

import socket
from pathlib import Path

from aiohttp import web

from gateway.hosting import Connectors
from gateway.http import access, api, chat, councils, jobs, listeners, login, mcp, prompt, research
from gateway.services import Services

STATIC = Path(__file__).with_name("static")
LARGEST_REQUEST = 70 << 20  # A 50 MB file, as base64.


class Console:
    def __init__(self, services: Services, connectors: Connectors, port: socket.socket) -> None:
        self._services, self._connectors, self._port = services, connectors, port
        self._runner: web.AppRunner | None = None

    async def start(self) -> None:
        app = web.Application(middlewares=[access.guard], client_max_size=LARGEST_REQUEST)
        app[access.SERVICES] = self._services
        app.on_response_prepare.append(access.add_headers)
        app.add_routes([web.get("/", _page), web.get("/signin", access.sign_in)])
        app.router.add_static("/static", STATIC)
        for module in (api, chat, councils, jobs, login, mcp, prompt, research):
            app.add_routes(module.routes)
        app.cleanup_ctx.append(mcp.lifetime)
        login.attach(app, self._connectors)
        self._runner = await listeners.serve(app, self._port)

    async def close(self) -> None:
        if self._runner:
            await self._runner.cleanup()


async def _page(request: web.Request) -> web.FileResponse:
    access.person_of(request)
    return web.FileResponse(STATIC / "index.html")
