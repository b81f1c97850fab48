"""The gateway with stopwatches on its event loop and its store thread.

They count CPU time, so a loaded machine changes their readings little.
"""

import asyncio
import collections
import json
import signal
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tests.simulators.server import until
from tests.world import World


class Stall(NamedTuple):
    ended_at: float
    where: str  # "loop" for one callback, "lag" for any cause, or "store".
    seconds: float
    what: str


class Probed(World):
    async def spawn(self):
        self.save_config()
        self.home.address.unlink(missing_ok=True)
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(sys.executable, Path(__file__).with_name("probed.py"), "serve"),
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        await until(self.home.address.exists, 120, self.log.read_text)

    def cpu(self):
        """In seconds, by Linux's clock for the process, since psutil counts in steps of 10 ms."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    async def idle(self, seconds=0.06):
        """Wait until it has used next to no CPU for so long."""
        spent = -1
        while self.cpu() - spent > seconds / 30:
            spent = self.cpu()
            await asyncio.sleep(seconds)

    def stalls(self):
        lines = (self.folder / "stalls.jsonl").read_text().splitlines()
        return [Stall(*json.loads(line)) for line in lines]

    async def census(self):
        """How many objects of each type the gateway holds, and how full its containers are."""
        (path := self.folder / "census.json").unlink(missing_ok=True)
        self.process.send_signal(signal.SIGUSR1)
        await until(path.exists, 60)
        return collections.Counter(json.loads(path.read_text()))
