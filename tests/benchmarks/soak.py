"""Whether anything grows over 20 minutes in which chats, quests, jobs and files come and go."""

import asyncio
import itertools
import re
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.probe import Probed
from tests.simulators.model import batch, call
from tests.simulators.telegram import Telegram

ONLY_WHEN_NAMED = True
SECONDS, WARM_UP, VISIT_EVERY = 1200, 360, 2  # Retention loads its code after five minutes.
MOST_SHOWN = 8

TRAIN = "for n in 1 2 3; do echo step=$n loss=0.$n; sleep 0.3; done; echo loss=nan"
WORK = batch(
    call("write", path="notes.md", content="A finding.\n" * 100),
    call("read", path="notes.md"),
    call("memory_write", kind="episodes", title="The first run", body="It diverged."),
    call("memory_search", query="diverged"),
    call("bash_exec", mode="wake", wait_seconds=86400, note="Look again"),
    call("artifact_interact", kind="milestone", message="Noted", attachments=["notes.md"]),
)


async def measure() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        async with Probed(Path(folder)) as world:
            telegram = await world.add(Telegram())
            world.model.otherwise = _answer
            await world.spawn()
            numbers = itertools.count(1)
            await _visits(world, telegram, numbers, WARM_UP)
            objects, levels, first = await world.census(), [], next(numbers)
            for seconds in (0, *[(SECONDS - WARM_UP) / 4] * 4):
                await _visits(world, telegram, numbers, seconds)
                levels.append(_levels(world))
            grown = await world.census() - objects
            figures = {name: " → ".join(each[name] for each in levels) for name in levels[0]}
            return figures | {
                "Visits between the first and last figure": str(next(numbers) - first - 1),
                "Errors in the log": str(world.log.read_text().count("Traceback")),
                **{f"More of {name}": str(more) for name, more in grown.most_common(MOST_SHOWN)},
            }


def _answer(request):
    return WORK if request.messages[-1][0] == "user" and "Take notes" in request.last else "Fine."


async def _visits(world, telegram, numbers, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        await asyncio.gather(_visit(world, telegram, next(numbers)), asyncio.sleep(VISIT_EVERY))
        world.model.requests.clear()
    await asyncio.sleep(VISIT_EVERY)


async def _visit(world, telegram, number):
    """A quest's whole life, in a chat of its own. Every second quest is left behind."""
    phone = telegram.phone(telegram.account(0), group=-100, topic=number + 1)
    quest = re.search(r"#(\d+)", (await phone.asks("/new", "New quest")).text)[1]
    await phone.asks(f"Take notes on run {number}", "Fine.")
    phone.sends_file(f"data-{number}.csv", b"1,2\n" * 25_000, caption="Here is the data")
    await phone.sees("Fine.")
    await phone.asks(f"/run {TRAIN}", "finished")
    await phone.asks("/file notes.md", "notes.md")
    await phone.asks("/log", "loss")
    await phone.asks("/status", f"#{quest}")
    assert (await world.http("GET", f"/api/quests/{quest}"))[0] == 200
    if number % 2:
        await phone.asks(f"/delete {quest} yes", "is deleted")
    else:
        await phone.asks("/done", "Closed")


def _levels(world):
    gateway = psutil.Process(world.process.pid)
    return {
        "Memory, MB": f"{gateway.memory_info().rss / 2**20:.1f}",
        "Open descriptors": str(gateway.num_fds()),
        "Threads": str(gateway.num_threads()),
        "Child processes": str(len(gateway.children())),
    }
