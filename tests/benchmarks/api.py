"""What reading each route costs the gateway, on a small home and on a large one."""

import re
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from tests.benchmarks.large_home import LARGE, SMALL, grow
from tests.console.client import Client
from tests.console.scene import furnish
from tests.simulators.telegram import Telegram
from tests.world import World

MOST_SHOWN = 8
SECONDS, MOST_CALLS = 0.25, 100
QUERIES = {
    "text": "?path=plan.md&own=true",
    "download": "?path=plan.md&own=true",
    "card": "?name=Reading mixup's curves",
    "outbox": "?state=all",
}
LEFT_OUT = re.compile("events|login|pushes")


async def measure() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            telegram = await world.add(Telegram())
            await world.spawn()
            gateway = psutil.Process(world.process.pid)
            await telegram.phone(telegram.account(0)).asks("/list")
            memory, spent = gateway.memory_info().rss, _cpu(gateway)
            await world.http("GET", "/api/me")
            grown = (gateway.memory_info().rss - memory) / 2**20
            figures = {
                "The API's first call": f"{_cpu(gateway) - spent:.0f} ms CPU, {grown:.1f} MB"
            }
            await furnish(world, telegram, api := Client(world))
            read = [path for method, path, _ in await api.operations() if method == "GET"]
            routes = [path for path in read if not LEFT_OUT.search(path)]
            grow(world, SMALL)
            small = await _costs(world, gateway, routes)
            await world.stop()
            grow(world, LARGE)
            await world.spawn()
            large = await _costs(world, psutil.Process(world.process.pid), routes)
    routes.sort(key=large.get, reverse=True)
    figures[f"Median of {len(routes)} routes, large"] = (
        f"{statistics.median(large.values()):.1f} ms CPU"
    )
    return figures | {
        f"{route}, small → large": f"{small[route]:.1f} → {large[route]:.1f} ms CPU"
        for route in routes[:MOST_SHOWN]
    }


async def _costs(world, gateway, routes):
    costs, headers = {}, {"Authorization": f"Bearer {world.token()}"}
    async with aiohttp.ClientSession(world.url, headers=headers, raise_for_status=True) as session:
        for route in routes:
            id = "default" if "/councils" in route else "scholar" if "persona" in route else "1"
            path = re.sub(r"{\w+}", "1", route.replace("{id}", id))
            path += QUERIES.get(route.rpartition("/")[2], "")
            await (await session.get(path)).read()
            calls, spent, deadline = 0, _cpu(gateway), time.monotonic() + SECONDS
            while calls < 3 or (calls < MOST_CALLS and time.monotonic() < deadline):
                await (await session.get(path)).read()
                calls += 1
            costs[route] = (_cpu(gateway) - spent) / calls
    return costs


def _cpu(process):
    return sum(process.cpu_times()[:2]) * 1000
