"""The gateway as a process: its logs, its limits and its signals."""

import asyncio
import contextlib
import gc
import logging
import os
import resource
import signal

from core.home import Home
from core.secrets import redact
from gateway import app, settings
from prompts.settings import PromptSettings


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def run(prompt_version: str | None) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("gateway", "connectors", "core"):
        logging.getLogger(package).setLevel(logging.INFO)
    with contextlib.suppress(ValueError, OSError):  # Each job and each turn holds a descriptor.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
    home = Home.locate()
    chosen = settings.load(home)
    if prompt_version:
        chosen.prompts = PromptSettings(version=prompt_version)
    asyncio.run(_serve(home, chosen))


async def _serve(home: Home, chosen: settings.Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with app.running(home, chosen) as services:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
        link = services.tokens.sign_in_link(services.url)
        print(f"questgate is running on {home.path}\nOpen the web chat: {link}", flush=True)
        await stop.wait()
        # Every step is already on disk, so a thread that is stuck on a slow one need not finish.
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.alarm(4)
