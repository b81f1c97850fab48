"""A council's wall time, from the message to the question, against its longest chain of calls."""

import asyncio
import tempfile
import time
from pathlib import Path

from tests.council.actors import Actors, usual
from tests.simulators.telegram import Telegram
from tests.world import World

SECONDS_A_CALL = 2  # A real model takes longer, which would only flatter the ratio.
CHAIN = ("plan", "research", "critique", "review", "brief")


async def measure() -> dict[str, str]:
    async def slowly(request):
        await asyncio.sleep(SECONDS_A_CALL)
        return usual

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            telegram = await world.add(Telegram())
            phone, actors = telegram.phone(telegram.account(0)), Actors(world.model)
            await world.spawn()
            await phone.asks("/status")
            for which in ("First council after a start", "Second council"):
                for step in (*CHAIN, "research"):
                    actors.will(step, slowly)
                began = time.monotonic()
                phone.says("/council LoRA or full tuning?")
                await phone.sees("The decision is yours", 25)
                wall, chain = time.monotonic() - began, len(CHAIN) * SECONDS_A_CALL
                over = f"{wall / chain - 1:+.1%} on its longest chain of {chain} s"
                figures[which] = f"{wall:.2f} s, {over}"
                await phone.asks("1", "Noted")
    return figures
