"""PostgreSQL with one process and with two, and how long a takeover lasts."""

import signal
import time

import psutil

from tests.benchmarks.traffic import traffic
from tests.postgres import Postgres
from tests.simulators.platforms import PLATFORMS

CHATS, MESSAGES = 50, 16
TAKEOVER_SECONDS = 10


async def measure():
    with Postgres(durable=True) as server:
        async with traffic(PLATFORMS["telegram"], CHATS) as chats:
            world = chats.world
            world.config["database"] = {"url": server.new_database()}
            await world.spawn()
            figures = await _load("One process", chats, [world])
            await (other := await world.host("other")).spawn()
            figures |= await _load("A second stands by", chats, [world, other])
            for phone in chats.phones:
                await phone.asks("/new --on other", "New quest")
            figures |= await _load("Quests on the second", chats, [world, other])

            figures["Takeover after a kill"] = await _takeover(chats, world, signal.SIGKILL)
            await world.spawn()
            await chats.phones[0].asks(f"/new --on {_name(world)}", "New quest")
            figures["Takeover after a freeze"] = await _takeover(chats, other, signal.SIGSTOP)
    return figures


async def _load(label, chats, hosts):
    await chats.throughput(1)
    latency, before = await chats.latency(20), _cpu(hosts)
    rate, _ = await chats.throughput(MESSAGES)
    each = [(b - a) / (CHATS * MESSAGES) for a, b in zip(before, _cpu(hosts), strict=True)]
    return {
        f"{label}: round trips": f"{rate:.0f} a second",
        f"{label}: CPU each": " + ".join(f"{cpu * 1e3:.1f}" for cpu in each) + " ms",
        f"{label}: median latency": f"{latency * 1e3:.0f} ms",
    }


async def _takeover(chats, holder, how):
    """From the holder's end to the answer to a message that was sent after it."""
    await chats.world.settle(1)
    holder.process.send_signal(how)
    began = time.monotonic()
    await chats.world.settle()
    await chats.round_trip(chats.phones[0])
    took = time.monotonic() - began
    return f"{took:.1f} s" + ("" if took < TAKEOVER_SECONDS else ", which is too slow")


def _cpu(hosts):
    return [sum(psutil.Process(host.process.pid).cpu_times()[:2]) for host in hosts]


def _name(world):
    return world.sql("SELECT name FROM hosts WHERE name != 'other'")[0][0]
