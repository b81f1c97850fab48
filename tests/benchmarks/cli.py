"""How long each quick verb takes, from the shell's point of view."""

import resource
import statistics
import tempfile
import time
from pathlib import Path

from tests.simulators.telegram import Telegram
from tests.world import World

RUNS = 7
VERBS = ("notify Done", "new Count", "list", "status 1", "say 1 More", "tail 1", "token", "--help")


async def measure() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            await world.add(Telegram())
            await world.spawn()
            figures = {}
            for verb in (*VERBS, "doctor"):
                runs = [await _timed(world, verb) for _ in range(RUNS if verb in VERBS else 3)]
                wall, cpu = (statistics.median(each) * 1000 for each in zip(*runs, strict=True))
                figures[f"questgate {verb.split()[0]}, median"] = (
                    f"{wall:.0f} ms ({cpu:.0f} ms CPU)"
                )
            return figures


async def _timed(world, verb):
    began, spent = time.perf_counter(), _children_cpu()
    code, output = await world.cli(*verb.split())
    assert code == 0, output
    return time.perf_counter() - began, _children_cpu() - spent


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
