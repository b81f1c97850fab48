"""The MCP conformance suite's scenarios that need none of its own fixture tools."""

import asyncio

import aiohttp
import pytest
from aiohttp import web

from tests.simulators.server import Server
from tests.world import needs

SCENARIOS = ["server-initialize", "ping", "tools-list", "prompts-list", "dns-rebinding-protection"]


class WithToken(Server):
    """The suite cannot send a bearer, so this adds one and passes everything else on unchanged."""

    def __init__(self, world):
        self._world = world

    def routes(self):
        return [web.route("*", "/mcp", self._forward)]

    async def _forward(self, request):
        headers = {**request.headers, "Authorization": f"Bearer {self._world.token()}"}
        url, body = f"{self._world.url}/mcp", await request.read()
        async with aiohttp.request(request.method, url, headers=headers, data=body) as answer:
            kind = {"Content-Type": answer.headers.get("Content-Type", "text/plain")}
            return web.Response(status=answer.status, body=await answer.read(), headers=kind)


@pytest.mark.parametrize("scenario", SCENARIOS)
async def test_conformance(world, scenario):
    await world.start()
    front = await WithToken(world).start()
    words = ["server", "--url", f"{front.url}/mcp", "--scenario", scenario]
    suite = await asyncio.create_subprocess_exec(
        needs("conformance"),
        *words,
        env=world.env,
        cwd=world.folder,
        stdout=asyncio.subprocess.PIPE,
    )
    output = (await suite.communicate())[0].decode()
    await front.stop()
    assert suite.returncode == 0 and " 0 failed" in output, output
