"""From the model's first words to the phone, with the limits on and a 150 ms round trip."""

import asyncio
import statistics
import time

from tests.benchmarks.traffic import traffic
from tests.simulators.feishu import Feishu
from tests.simulators.model import Model, Reply
from tests.simulators.qq import QQ
from tests.simulators.server import until
from tests.simulators.slack import Slack
from tests.simulators.telegram import Telegram
from tests.world import World

TURNS, WORDS, WORD_SECONDS = 5, 40, 0.04
PLATFORMS = {
    "telegram": lambda _: Telegram(flood_control=True),
    "qq": lambda _: QQ(),
    "feishu": lambda _: Feishu(flood_control=True),
    "slack": lambda _: Slack(flood_control=True),
}


async def turn(world, phone, number):
    """Seconds to the first words and to the whole answer, each from when the model wrote them."""
    written, frames = [], len(phone.previews)

    async def pause():
        written.append(time.monotonic())
        await asyncio.sleep(WORD_SECONDS)

    pieces = [*(f"word{n} " for n in range(WORDS)), f"end{number}."]
    world.model.will(Reply("".join(pieces), pieces=pieces, after_piece=pause))
    phone.says("Go on")
    await until(lambda: len(phone.previews) > frames)
    first = time.monotonic() - written[0]
    await until(lambda: pieces[-1] in phone.screen)
    return first, time.monotonic() - written[-1] - WORD_SECONDS


class WritingWorld(World):
    async def __aenter__(self):
        self.model = Model()
        return await super().__aenter__()


async def measure():
    figures = {}
    for name, make in PLATFORMS.items():
        async with traffic(make, 1, WritingWorld) as chats:
            world, platform, (phone,) = chats.world, chats.platform, chats.phones
            await world.spawn()
            await phone.asks("Hello", "Heard")
            platform.round_trip, times = 0.15, []
            for number in range(TURNS):
                await asyncio.sleep(2)  # The person reads and types.
                times.append(await turn(world, phone, number))
            first, whole = zip(*times, strict=True)
            figures[name] = (
                f"first words in {statistics.median(first):.2f} s, at worst {max(first):.2f} s; "
                f"the whole answer {statistics.median(whole):.2f} s after its last word; "
                f"{len(platform.refused)} calls refused"
            )
    return figures
