"""The gateway, put together."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Callable
from typing import Any, Protocol

from core.agents.models.registry import Models
from core.council import runs as council_runs
from core.errors import DatabaseLost
from core.files.home import Home
from core.jobs import reserve
from core.jobs.remote import Remotes
from core.jobs.shell import Shell
from core.messaging.spool import Spool
from core.people.tokens import Tokens
from core.skills.library import Library
from core.store import Store, connector_state
from core.store.signals import Signals
from gateway.councils.service import Councils
from gateway.delivery.worker import DeliveryWorker
from gateway.http import listeners
from gateway.http.console import Console
from gateway.inbound.preparer import MailPreparer
from gateway.inbound.router import Router
from gateway.job_manager import JobManager
from gateway.job_queue import JobQueue
from gateway.operations.disk import DiskGuard
from gateway.operations.retention import Retention
from gateway.patrol.patrols import Patrols
from gateway.platforms.connectors import Connectors
from gateway.reminders import Reminders
from gateway.scheduler import Scheduler
from gateway.services import Services
from gateway.settings import Settings
from gateway.turns import catalogue
from gateway.turns.runner import TurnRunner
from prompts.store import PromptStore

log = logging.getLogger(__name__)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.2, 3.0


class Part(Protocol):
    async def start(self) -> None:
        """Take up whatever the database says is unfinished."""

    async def close(self) -> None: ...


async def keep_running(
    home: Home, settings: Settings, stop: asyncio.Event, on_start: Callable[[Services], None]
) -> None:
    """Whenever the database is lost, start afresh: the one recovery is the one after a crash."""
    stopped, pause = asyncio.ensure_future(stop.wait()), None
    while not stopped.done():
        try:
            async with running(home, settings) as services:
                if pause is None:
                    on_start(services)
                else:
                    log.info("The database is back")
                pause, lost = SHORTEST_PAUSE, services.store.lost
                endings: list[asyncio.Future[Any]] = [stopped, lost]
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
                if lost.done():
                    raise lost.result()
        except (DatabaseLost, OSError) as cause:
            if pause is None:  # It has never run, so the fault is likely in the settings.
                raise
            log.warning("Waiting for the database, and taking no messages until then: %s", cause)
            await asyncio.wait([stopped], timeout=pause)
            pause = min(2 * pause, LONGEST_PAUSE)


@contextlib.asynccontextmanager
async def running(home: Home, settings: Settings) -> AsyncIterator[Services]:
    async with contextlib.AsyncExitStack() as stack:
        reserve.release_ballast(home)
        lease = stack.enter_context(home.sole_use())
        port = listeners.bind(settings.server.host, settings.server.port, "server.port")
        stack.enter_context(port)
        signals = Signals()
        store, tokens = Store(settings.database.address(home), signals, lease.confirm), Tokens(home)
        stack.push_async_callback(store.close)
        spool = Spool(home.spool)
        if store.is_shared:
            from core.cluster.membership import Membership
            from core.cluster.spool import SharedSpool

            membership = Membership(store, settings.server.machine)
            await stack.enter_async_context(membership.joined(home, tokens.installation))
            spool = SharedSpool(home.spool, store.engine)
        prompts = PromptStore(home, settings.prompts.version)
        installation = await store.run(connector_state.installation, tokens.installation)
        shell = Shell(settings.shell, home)
        services = Services(
            store=store,
            home=home,
            shell=shell,
            remotes=Remotes(settings.remotes, home.run, lambda: shell.environment(os.environ)),
            spool=spool,
            councils=council_runs,
            limits=settings.limits,
            skills=Library(home, prompts.skills, catalogue.by_name),
            prompts=prompts,
            settings=settings,
            tokens=tokens,
            models=Models(settings.every_model, settings.patrol.model),
            connectors={},
            held=set(),
            installation=installation,
            host=settings.server.machine,
            url=listeners.url_of(port),
        )
        stack.push_async_callback(services.models.close)
        router = Router(services)
        connectors = Connectors(services, router)
        stack.push_async_callback(connectors.disconnect)
        await connectors.load()

        # They close in reverse: first the ways in, and last the way out.
        parts: list[Part] = [
            DeliveryWorker(services),
            DiskGuard(services),
            JobManager(services),
            JobQueue(services),
            Patrols(services),
            Reminders(services),
            Retention(services),
            TurnRunner(services),
            Councils(services),
            MailPreparer(services, router),
            Scheduler(services),
            connectors,
            Console(services, connectors, port),
        ]
        signals.scheduler.start()
        stack.callback(signals.scheduler.shutdown, wait=False)
        for part in parts:
            stack.push_async_callback(part.close)
            await part.start()
        home.address.write_text(services.url)
        stack.callback(home.address.unlink, missing_ok=True)
        yield services
