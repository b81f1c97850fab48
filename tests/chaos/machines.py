"""Faults of the machine under a gateway: death, a freeze, a full disk, the clock, the database."""

import asyncio
import contextlib
import resource
import signal
import time
from pathlib import Path

from core.hosts.leases import LEASE_SECONDS

SKEWS = (0, 90, -90, 3600, -3600, 26 * 3600, -26 * 3600)
SETTLING = 0.3  # Seconds in which a simulator may still read what a stricken process had written.


class Machine:
    def __init__(self, world, record, random):
        self.world, self._record, self._random = world, record, random
        self.is_frozen = False
        self._skew = world.folder / "skew"
        self._skew.write_text("0")

    async def start(self):
        clock = {
            "PYTHONPATH": str(Path(__file__).with_name("clock")),
            "CLOCK_SKEW": str(self._skew),
        }
        await self.world.spawn(**clock)

    async def kill(self):
        """Sometimes it is killed again as it starts, and sometimes it stays down for a while."""
        await self._kill()
        if self._random.random() < 0.15:
            starting = asyncio.create_task(self.start())
            await asyncio.sleep(self._random.uniform(0.3, 2))
            starting.cancel()
            await asyncio.gather(starting, return_exceptions=True)
            await self._kill()
        await self.start()

    async def stay_down(self):
        await self._kill()
        await asyncio.sleep(LEASE_SECONDS + 2)
        await self.start()

    async def freeze(self):
        """For less than its lease or for more."""
        async with self._fault("freeze"):
            self.is_frozen = True
            self.world.process.send_signal(signal.SIGSTOP)
            await asyncio.sleep(self._random.choice([2, LEASE_SECONDS + 3, LEASE_SECONDS + 3]))
            self.world.process.send_signal(signal.SIGCONT)
            self.is_frozen = False

    async def fill_disk(self):
        """No file of its can grow, be it the database, a log or a job's."""
        async with self._fault("full disk"):
            with disk_full(self.world.process):
                await asyncio.sleep(self._random.uniform(1, 3))

    async def jump_clock(self):
        now = int(self._skew.read_text())
        self._skew.write_text(str(self._random.choice([skew for skew in SKEWS if skew != now])))
        self.world.process.send_signal(signal.SIGUSR1)
        self._record.tally["clock jump"] += 1

    def check_alive(self):
        if self.world.process and (code := self.world.process.returncode) is not None:
            raise AssertionError(f"The gateway ended by itself, with {code}")

    async def _kill(self):
        self.check_alive()
        async with self._fault("kill -9"):
            await self.world.kill()

    @contextlib.asynccontextmanager
    async def _fault(self, name):
        start = time.monotonic()
        yield
        await asyncio.sleep(SETTLING)
        self._record.struck(name, start)


@contextlib.contextmanager
def disk_full(process):
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)
