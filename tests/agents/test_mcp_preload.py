"""Which gateways load the MCP SDK before a client asks for it."""

import os
import re
import time

from gateway.http.mcp import PRELOAD_AFTER_SECONDS, RECENT_SECONDS
from tests.agents.clients import over_http, use
from tests.simulators.server import until


async def test_a_restart_loads_the_sdk_only_if_a_client_called_in_the_last_week(world):
    def has_sdk():
        return bool(re.search(r"\| +mcp(\.\w+)*$", world.log.read_text(), re.MULTILINE))

    async def restart():
        await world.stop()
        world.log.unlink(missing_ok=True)
        await world.spawn(PYTHONPROFILEIMPORTTIME="1")

    await restart()
    await world.settle(PRELOAD_AFTER_SECONDS + 1)
    assert not has_sdk()
    async with over_http(world) as client:
        await use(client, "bash_exec", mode="list")

    await restart()
    await until(has_sdk, 60)

    long_ago = time.time() - RECENT_SECONDS - 60
    os.utime(world.home.run / "mcp-used", (long_ago, long_ago))
    await restart()
    await world.settle(PRELOAD_AFTER_SECONDS + 1)
    assert not has_sdk()
