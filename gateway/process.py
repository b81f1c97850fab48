"""The gateway as a process: its logs, its limits and its signals."""

import asyncio
import contextlib
import gc
import logging
import os
import resource
import signal

from core.agents.models.registry import DEFAULT
from core.errors import DatabaseLost, Refusal
from core.files.home import Home
from core.secrets import redact
from gateway import app, settings
from gateway.operations import logs
from gateway.services import Services
from prompts.settings import PromptSettings

log = logging.getLogger(__name__)


def run(prompt_version: str | None) -> None:
    with contextlib.suppress(ValueError, OSError):  # Each job and each turn holds a descriptor.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
    home = Home.locate()
    chosen = settings.load(home)
    logs.configure(chosen.log)
    if prompt_version:
        chosen.prompts = PromptSettings(version=prompt_version)
    asyncio.run(_serve(home, chosen))


async def _serve(home: Home, chosen: settings.Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, _stop, stop)
    try:
        await app.keep_running(home, chosen, stop, _greet)
    except (DatabaseLost, OSError) as cause:
        raise Refusal(f"The database cannot be used: {redact(str(cause))}") from None


def _greet(services: Services) -> None:
    gc.freeze()
    gc.set_threshold(50_000)  # Above what a few hundred running turns hold, which is no garbage.
    gc.enable()
    if services.models:
        services.models.get(DEFAULT).warm_up()
    home, chosen = services.home, services.settings.log
    if chosen.format == "text" and chosen.sign_in_link:
        link = services.tokens.sign_in_link(services.url)
        print(f"questgate is running on {home.path}\nOpen the console: {link}", flush=True)
    else:
        log.info("questgate is running on %s. To sign in: questgate token --link", home.path)


def _stop(stop: asyncio.Event) -> None:
    stop.set()
    # Every step is already on disk, so a thread that is stuck on a slow one need not finish.
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.alarm(4)
