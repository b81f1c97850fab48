"""The program that `probe.Probed` runs: `questgate`, noting each stall in the current folder."""

import asyncio
import collections
import gc
import json
import signal
import sys
import time
from pathlib import Path

NOTABLE = 0.004  # Seconds.
CONTAINERS = (dict, list, set, collections.deque)


def timed(method, where, describe, record):
    def run(self, *args):
        began = time.thread_time()
        try:
            return method(self, *args)
        finally:
            if (spent := time.thread_time() - began) > NOTABLE:
                stall = [time.time(), where, spent, describe(self, *args)]
                print(json.dumps(stall), file=record, flush=True)

    return run


def task_of(handle):
    task = getattr(handle._callback, "__self__", None)
    return getattr(task.get_coro(), "__qualname__", "") if isinstance(task, asyncio.Task) else ""


def works_of(store, units):
    cells = (cell.cell_contents for unit in units for cell in unit.work.__closure__)
    return ", ".join({cell.__qualname__: 0 for cell in cells if hasattr(cell, "__qualname__")})


def take_census(*_):
    gc.unfreeze()
    gc.collect()
    counts = collections.Counter()
    for each in gc.get_objects():
        kind = type(each)
        counts[f"{kind.__module__}.{kind.__qualname__}"] += 1
        if str(kind.__module__).startswith(("core.", "gateway.", "connectors.", "prompts.")):
            for name, value in getattr(each, "__dict__", {}).items():
                if isinstance(value, CONTAINERS):
                    counts[f"{kind.__qualname__}.{name}"] += len(value)
    Path("census").write_text(json.dumps(counts))
    Path("census").rename("census.json")


if __name__ == "__main__":
    del sys.path[0]  # This folder's mcp.py and prompts.py would hide the packages.
    gc.disable()  # As `serve` does before its imports.
    import questgate
    from core.store import Store

    with Path("stalls.jsonl").open("a") as record:
        asyncio.Handle._run = timed(asyncio.Handle._run, "loop", task_of, record)
        Store._commit = timed(Store._commit, "store", works_of, record)
        signal.signal(signal.SIGUSR1, take_census)
        questgate.main()
