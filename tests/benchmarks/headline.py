"""Telegram and the built-in agent, beside nanobot if `make bench-peer` has installed it."""

import asyncio
import statistics
import time

from tests.benchmarks.nanobot import PEER, Nanobot
from tests.benchmarks.traffic import traffic
from tests.simulators.platforms import PLATFORMS
from tests.simulators.server import until
from tests.world import World


async def measure():
    ours = await _figures(World)
    if not PEER.exists():
        return {label: f"{value:8.4g}" for label, value in ours.items()}
    theirs = await _figures(Nanobot)
    return {"": "questgate   nanobot     ratio"} | {
        label: f"{value:9.4g} {theirs[label]:9.4g} {value / theirs[label]:9.3g}"
        for label, value in ours.items()
    }


async def _figures(kind):
    async with traffic(PLATFORMS["telegram"], 200, kind) as chats:
        await _start(chats)
        latency = await chats.latency(60)
        rate, cpu = await chats.throughput(5)
        chats.world.model.delay = 2
        slow = max(await asyncio.gather(*map(chats.round_trip, chats.phones)))
    async with traffic(PLATFORMS["telegram"], 1, kind) as chat:
        restarts = [await _start(chat) for _ in range(6)][1:]
        await asyncio.sleep(5)
        return {
            "Round trips a second, 200 chats": rate,
            "CPU per round trip, ms": cpu * 1e3,
            "Median latency, one chat, ms": latency * 1e3,
            "200 chats on a 2 s model, s": slow,
            "Restart to first reply, s": statistics.median(restarts),
            "Idle memory (RSS), MiB": chat.memory() / 2**20,
            "First model request, KB": len(chat.world.model.first_request) / 1e3,
        }


async def _start(chats):
    """Seconds from starting the program to its first reply."""
    await chats.world.stop()
    began, polls = time.monotonic(), chats.platform.calls["getUpdates"]
    spawning = asyncio.create_task(chats.world.spawn())
    # nanobot drops whatever was sent before it polls.
    await until(lambda: chats.platform.calls["getUpdates"] > polls, 120)
    await chats.round_trip(chats.phones[0])
    took = time.monotonic() - began
    await spawning
    await asyncio.sleep(0.5)
    return took
