"""The wait behind a backlog, with the platforms' limits on and a 150 ms round trip."""

import asyncio
import tempfile
import time
from pathlib import Path

from tests.simulators.feishu import Feishu
from tests.simulators.qq import QQ
from tests.simulators.server import until
from tests.simulators.slack import Slack
from tests.simulators.telegram import Telegram
from tests.simulators.weixin import Weixin
from tests.world import World

FAILING_JOBS = 30


async def measure():
    figures = {}
    for make in (Telegram, QQ, Feishu, Slack, Weixin):
        for name, scene in SCENES.items():
            with tempfile.TemporaryDirectory() as folder:
                async with World(Path(folder)) as world:
                    platform = await world.add(make(flood_control=True))
                    platform.round_trip = 0.15
                    await world.spawn()
                    phone = platform.phone(platform.account(0))
                    await phone.asks("Hello", "Heard")
                    wait = await scene(world, phone)
            figures[f"{make.name}: {name}"] = (
                f"{wait:.2f} s; {len(phone.messages)} messages, {len(platform.refused)} refused"
            )
    return figures


async def timed(work):
    start = time.monotonic()
    await work
    return time.monotonic() - start


async def start_jobs(world, count):
    """Returns the file that makes them fail."""
    trigger = world.folder / "fail"
    command = f"while [ ! -e {trigger} ]; do sleep 0.05; done; exit 3"
    for _ in range(count):
        status, answer = await world.http("POST", "/api/quests/1/jobs", json={"command": command})
        assert status < 300, answer
    await until(lambda: len(world.sql("SELECT 1 FROM jobs WHERE state = 'running'")) == count, 60)
    return trigger


async def flood(world, count):
    for number in range(count):
        await world.notify(f"Epoch {number}: loss 0.{number}")


async def reply_behind_failures(world, phone):
    (await start_jobs(world, FAILING_JOBS)).touch()
    await until(lambda: not world.sql("SELECT 1 FROM jobs WHERE state = 'running'"), 60)
    return await timed(phone.asks("/help", "resume"))


async def alert_behind_news(world, phone):
    trigger = await start_jobs(world, 1)
    await flood(world, 1000)
    await asyncio.to_thread(trigger.touch)
    return await timed(phone.sees("failed"))


async def reply_behind_news(world, phone):
    await flood(world, 1000)
    return await timed(phone.asks("Still there?", "Heard: Still there?"))


SCENES = {
    f"a command's answer after {FAILING_JOBS} jobs fail": reply_behind_failures,
    "a job's failure behind 1,000 pushes": alert_behind_news,
    "the agent's answer behind 1,000 pushes": reply_behind_news,
}
