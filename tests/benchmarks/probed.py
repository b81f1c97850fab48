"""The program that `probe.Probed` runs: `questgate`, noting each stall in the current folder."""

import asyncio
import collections
import gc
import json
import signal
import sys
import time
from pathlib import Path

NOTABLE, BEAT = 0.004, 0.01  # Seconds.
CONTAINERS = (dict, list, set, collections.deque)


def timed(method, where, describe, note):
    def run(self, *args):
        began = time.thread_time()
        try:
            return method(self, *args)
        finally:
            note(where, time.thread_time() - began, lambda: describe(self, *args))

    return run


def watch_for_lag(loop, note, before=None):
    """Another thread, or the collector, can keep the loop waiting though no callback is long."""
    now = time.monotonic(), time.process_time()
    if before:  # While the machine runs other programs, only the first clock moves.
        note("lag", min(now[0] - before[0] - BEAT, now[1] - before[1]), str)
    loop.call_later(BEAT, watch_for_lag, loop, note, now)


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

        def note(where, seconds, describe):
            if seconds > NOTABLE:
                print(
                    json.dumps([time.time(), where, seconds, describe()]), file=record, flush=True
                )

        class Watched(asyncio.DefaultEventLoopPolicy):
            def new_event_loop(self):
                watch_for_lag(loop := super().new_event_loop(), note)
                return loop

        asyncio.set_event_loop_policy(Watched())
        asyncio.Handle._run = timed(asyncio.Handle._run, "loop", task_of, note)
        Store._commit = timed(Store._commit, "store", works_of, note)
        signal.signal(signal.SIGUSR1, take_census)
        questgate.main()
