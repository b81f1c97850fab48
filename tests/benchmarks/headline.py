"""Telegram and the built-in agent in each format, beside nanobot after `make bench-peer`."""

import asyncio
import statistics
import time

from tests.benchmarks.nanobot import PEER, Nanobot
from tests.benchmarks.traffic import traffic
from tests.simulators.platforms import PLATFORMS
from tests.simulators.server import until
from tests.world import World

PATHS = {"chat": "openai", "responses": "openai-responses", "messages": "anthropic"}
RUNS = 3  # Each on a fresh gateway. One of nanobot's takes longer than all of ours.
MESSAGES = 20  # From each chat, so that our fastest run lasts several seconds.


async def measure():
    """Responses and Anthropic's messages go through pydantic-ai."""
    ours = [await _figures(World, provider) for provider in PATHS.values()]
    theirs = await _figures(Nanobot, "openai") if PEER.exists() else {}
    table = {"": _row([*PATHS, "nanobot", "ratios"] if theirs else PATHS)}
    for label in ours[0]:
        values = [figures[label] for figures in ours]
        cells = [f"{value:.4g}" for value in values]
        if peer := theirs.get(label):
            cells += [f"{peer:.4g}", *(f"{value / peer:.3g}" for value in values)]
        table[label] = _row(cells)
    return table


def _row(cells):
    return " ".join(f"{cell:>9}" for cell in cells)


async def _under_load(kind, provider):
    async with traffic(PLATFORMS["telegram"], 200, kind, provider) as chats:
        await _start(chats)
        latency = await chats.latency(60)
        rate, cpu = await chats.throughput(MESSAGES)
        chats.world.model.delay = 2
        return latency, rate, cpu, max(await asyncio.gather(*map(chats.round_trip, chats.phones)))


async def _figures(kind, provider):
    runs = [await _under_load(kind, provider) for _ in range(RUNS if kind is World else 1)]
    latency, rate, cpu, slow = map(statistics.median, zip(*runs, strict=True))
    async with traffic(PLATFORMS["telegram"], 1, kind, provider) as chat:
        restarts = [await _start(chat) for _ in range(6)][1:]
        commands = await _commands_at_start(chat) if kind is World else {}
        await asyncio.sleep(5)
        return {
            "Round trips a second, 200 chats": rate,
            "CPU per round trip, ms": cpu * 1e3,
            "Median latency, one chat, ms": latency * 1e3,
            "200 chats on a 2 s model, s": slow,
            "Restart to first reply, s": statistics.median(restarts),
            "Idle memory (RSS), MiB": chat.memory() / 2**20,
            "First model request, KB": len(chat.world.model.first_request) / 1e3,
        } | commands


async def _commands_at_start(chat):
    """Commands in the first seconds, while a format's library loads."""
    await chat.world.stop()
    await chat.world.spawn()
    took, until_then = [], time.monotonic() + 2
    while (asked := time.monotonic()) < until_then:
        await chat.phones[0].asks("/list")
        took.append(time.monotonic() - asked)
    await chat.round_trip(chat.phones[0])
    return {"Slowest command at start, ms": max(took) * 1e3}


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
