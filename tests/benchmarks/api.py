"""What each route costs the gateway on a small and a large home, and how soon each page shows."""

import contextlib
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from tests.benchmarks.large_home import LARGE, SMALL, grow
from tests.benchmarks.probe import Probed
from tests.console.browser import chromium, visit
from tests.console.client import Client
from tests.console.scene import prepare_mounts
from tests.console.tour import call_every_route
from tests.simulators.telegram import Telegram
from tests.simulators.weixin import Weixin

MOST_SHOWN = int(os.getenv("BENCH_ROWS", "6"))
SECONDS, MOST_CALLS = 0.25, 100
QUERIES = {
    "text": "?path=plan.md&own=true",
    "download": "?path=plan.md&own=true",
    "card": "?name=Reading mixup's curves",
    "outbox": "?state=all",
    "token": "?person=1",
}
LEFT_OUT = re.compile("events|login|pushes|{message}|{sweep}")
PAGES = {  # Each with something that shows only once its data has come.
    "quests": ".quest",
    "chat": ".entry",
    "quests/1": ".log pre:not(:empty)",
    "quests/1/documents": ".side .item",
    "quests/1/memory": ".side summary",
    "quests/1/graph": ".history",
    "quests/1/spend": ".spend td",
    "quests/1/prompts": ".side summary",
    "outbox": "main .card",
    "connectors": "main .card",
    "councils": ".council",
    "councils/edit/default": ".wizard",
    "personas/edit/scholar": ".editor",
    "runs/1": ".node",
}
SHOWN_AT = "selector => document.querySelector(selector) && performance.now()"


class TimedClient(Client):
    """Keeps the gateway's CPU for the dearest call of each route."""

    def __init__(self, world):
        super().__init__(world)
        self.costs = {}

    @contextlib.asynccontextmanager
    async def _request(self, method, path, **options):
        await self.world.idle()
        spent = self.world.cpu()
        async with super()._request(method, path, **options) as (response, content):
            if response.content_type != "text/event-stream":
                await response.read()
            route = f"{method} {(await self.operation(method, f'/api{path}'))[0]}"
            self.costs[route] = max(self.costs.get(route, 0), (self.world.cpu() - spent) * 1000)
            yield response, content


async def measure() -> dict[str, str]:
    small, _ = await _visit(SMALL)
    large, figures = await _visit(LARGE)
    for kind, before, after in zip(("first call", "repeated"), small, large, strict=True):
        over, middle = sum(ms > 100 for ms in after.values()), statistics.median(after.values())
        figures[f"{len(after)} routes, {kind}, large"] = (
            f"median {middle:.1f} ms CPU; {over} over 100 ms"
        )
        for route in sorted(after, key=after.get, reverse=True)[:MOST_SHOWN]:
            figures[f"{route}, {kind}, small → large"] = (
                f"{before[route]:.1f} → {after[route]:.1f} ms CPU"
            )
    return figures


async def _visit(size):
    """By route, the cost of a first call and of a repeated read. Also the other figures."""
    with tempfile.TemporaryDirectory() as folder:
        async with Probed(Path(folder)) as world, contextlib.AsyncExitStack() as exits:
            telegram, weixin = await world.add(Telegram()), await Weixin().start()
            exits.push_async_callback(weixin.stop)
            world.config["connectors"]["weixin"] = {"base_url": weixin.url}
            await world.spawn()
            await telegram.phone(telegram.account(0)).asks("/list")
            await prepare_mounts(world, telegram, Client(world))
            await world.stop()
            grow(world, size)
            await world.spawn()
            figures = await _first_call(world)
            every = await (api := TimedClient(world)).operations()
            reads = [path for verb, path, _ in every if verb == "GET" and not LEFT_OUT.search(path)]
            repeated = await _costs(world, reads)
            if size == LARGE:
                figures |= await _first_loads(world)
            await world.stop()
            await world.spawn()
            await _first_call(world)
            await call_every_route(api, telegram, weixin)
            await api.post("/quests", goal="Count")
            await api.post("/research", goal="Is it so?")
            missing = {f"{verb} {path}" for verb, path, _ in every} - set(api.costs)
            assert not missing, f"These routes were not timed: {', '.join(sorted(missing))}"
            return (api.costs, repeated), figures


async def _first_call(world):
    await world.idle(1)  # The watcher reads the grown log first, and that is no route's cost.
    gateway = psutil.Process(world.process.pid)
    memory, spent = gateway.memory_info().rss, world.cpu()
    await world.http("GET", "/api/me")
    ms, grown = (world.cpu() - spent) * 1000, (gateway.memory_info().rss - memory) / 2**20
    return {"The API's first call": f"{ms:.0f} ms CPU, {grown:.1f} MB"}


async def _first_loads(world):
    """From the address to the data on the screen, in a new tab with nothing cached."""
    loads = {}
    async with chromium() as browser, visit(world, browser) as signed_in:
        await signed_in.goto("about:blank")
        for address, selector in PAGES.items():
            page = await signed_in.context.new_page()
            await (await page.context.new_cdp_session(page)).send("Network.clearBrowserCache")
            await page.goto(f"{world.url}/#/{address}", wait_until="commit")
            shown = await page.wait_for_function(SHOWN_AT, arg=selector)
            loads[f"First load of #/{address}, large"] = f"{await shown.json_value():.0f} ms"
            await page.close()
    return loads


async def _costs(world, routes):
    costs, headers = {}, {"Authorization": f"Bearer {world.token()}"}
    async with aiohttp.ClientSession(world.url, headers=headers, raise_for_status=True) as session:
        for route in routes:
            id = "default" if "/councils" in route else "scholar" if "persona" in route else "1"
            path = re.sub(r"{\w+}", "1", route.replace("{id}", id))
            path += QUERIES.get(route.rpartition("/")[2], "")
            await (await session.get(path)).read()
            calls, spent, deadline = 0, world.cpu(), time.monotonic() + SECONDS
            while calls < 3 or (calls < MOST_CALLS and time.monotonic() < deadline):
                await (await session.get(path)).read()
                calls += 1
            costs[route] = (world.cpu() - spent) * 1000 / calls
    return costs
