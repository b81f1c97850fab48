"""A real job that prints what a test tells it to, and ends when it is told to."""

import asyncio
import errno
import os
import time

from tests.simulators.model import call

# It reads a pipe, so it takes no CPU while it waits.
COMMAND = "mkfifo pipe; sh <> pipe"


class Puppet:
    def __init__(self, world, quest=1, job=1):
        self._world, self._job = world, job
        self._pipe = world.home.quest(quest) / "pipe"
        self._log = world.home.quest(quest) / "logs" / f"{job}.log"

    async def runs(self, command):
        deadline = time.monotonic() + 30
        while True:
            try:
                pipe = os.open(self._pipe, os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                assert error.errno in (errno.ENOENT, errno.ENXIO) and time.monotonic() < deadline
                await asyncio.sleep(0.01)
            else:
                os.write(pipe, f"{command}\n".encode())
                os.close(pipe)
                return

    async def prints(self, text):
        before = self._log.stat().st_size if self._log.exists() else 0
        await self.runs(f"cat <<'END'\n{text}\nEND")
        while self._log.stat().st_size <= before + len(text):
            await asyncio.sleep(0.005)

    async def is_read(self):
        """Wait until the gateway has stored what it made of all that was printed."""
        await self._world.advance(5)
        query = "SELECT CAST(progress ->> 'size' AS BIGINT) FROM jobs WHERE id = ?"
        deadline = time.monotonic() + 30
        while self._world.sql(query, self._job) != [(self._log.stat().st_size,)]:
            assert time.monotonic() < deadline
            await asyncio.sleep(0.01)

    async def reports(self, text):
        await self.prints(text)
        await self.is_read()


async def run_by_person(world, phone):
    await phone.asks(f"/run {COMMAND}", "Job 1 started")
    return Puppet(world)


async def run_by_agent(world, phone, request="Train it", **arguments):
    world.model.will(call("bash_exec", command=COMMAND, **arguments), "It is training.")
    await phone.asks(request, "It is training.")
    return Puppet(world)
