"""The gateway, put together."""

import contextlib
import socket
from collections.abc import AsyncIterator
from typing import Protocol

from core.agents.models import Model
from core.home import Home
from core.jobs.manager import JobManager
from core.jobs.shell import Shell
from core.messaging.spool import Spool
from core.people import accounts
from core.people.tokens import Tokens
from core.signals import Signals
from core.skills.library import Library
from core.store import Store
from gateway.councils import Councils
from gateway.delivery import Courier
from gateway.hosting import Connectors
from gateway.http import listeners
from gateway.http.console import Console
from gateway.inbound.errands import Errands
from gateway.inbound.router import Router
from gateway.patrol import Patrols
from gateway.reminders import Reminders
from gateway.retention import Retention
from gateway.services import Services
from gateway.settings import Settings
from gateway.turns.runner import TurnRunner
from prompts.copies import Copies


class Part(Protocol):
    async def start(self) -> None:
        """Take up whatever the database says is unfinished."""

    async def close(self) -> None: ...


@contextlib.asynccontextmanager
async def running(home: Home, settings: Settings) -> AsyncIterator[Services]:
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(home.sole_use())
        port = listeners.bind(settings.server.host, settings.server.port, "server.port")
        stack.enter_context(port)
        signals = Signals()
        store = Store(f"sqlite:///{home.database}", signals)
        stack.push_async_callback(store.close)
        await store.run(accounts.ensure_owner)
        prompts = Copies(home, settings.prompts.version)
        services = Services(
            store=store,
            home=home,
            shell=Shell(settings.shell, home),
            spool=Spool(home.spool),
            research=settings.research,
            skills=Library(home, prompts.skills),
            prompts=prompts,
            settings=settings,
            tokens=Tokens(home),
            model=Model(settings.model) if settings.model else None,
            connectors={},
            host=socket.gethostname(),
            url=listeners.url_of(port),
        )
        if services.model:
            stack.push_async_callback(services.model.close)
        router = Router(services)
        connectors = Connectors(services, router)
        stack.push_async_callback(connectors.disconnect)
        await connectors.load()

        # They close in reverse: first the ways in, and last the way out.
        parts: list[Part] = [
            Courier(services),
            JobManager(store, home, services.shell, services.tokens, services.url, settings.patrol),
            Patrols(store, home, settings.patrol),
            Reminders(store),
            Retention(store, home, settings.retention),
            TurnRunner(services),
            Councils(services),
            Errands(services, router),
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
