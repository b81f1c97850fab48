"""Finds the configured connectors, gives each its host, and keeps each one listening."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any

from aiohttp import web

from connectors.base import Condition, Connector, ConnectorSettings, Glance
from core.errors import Lost, Refusal
from core.hosts import leases
from core.language import Text
from core.messaging import connector_state, deliveries, mailbox, outbox
from core.messaging.messages import Address, Inbound, Kind
from core.messaging.outbox import Push
from core.people import OWNER, accounts, chats, dismissal
from core.people.accounts import Source
from core.quests import quests
from core.signals import Topic
from core.store import Tx
from gateway import commands, settings
from gateway.commands.status import heading
from gateway.http import listeners
from gateway.inbound.router import Router
from gateway.services import Services

log = logging.getLogger(__name__)

WEB = "web"
MENU_DELAY = 1  # Seconds. The first messages after a restart matter more.
CLAIM_EVERY = 1


def connector_class(name: str) -> type[Connector[Any]]:
    known = entry_points(group="questgate.connectors")
    if name not in known.names:
        advice = settings.suggestion(name, known.names)
        raise Refusal(f"connectors.{name} in config.toml is not a connector. {advice}")
    found: type[Connector[Any]] = known[name].load()
    return found


def checked_connector(
    name: str, table: Mapping[str, Any]
) -> tuple[type[Connector[Any]], ConnectorSettings]:
    kind = connector_class(name)
    return kind, settings.check(kind.Settings, table, "connectors", name)


class Host:
    def __init__(
        self, name: str, router: Router, services: Services, state: dict[str, Any]
    ) -> None:
        self._name, self._router, self._store = name, router, services.store
        self.state = state

    async def commit(
        self,
        messages: Sequence[Inbound] = (),
        state: Mapping[str, Any] | None = None,
        about: Mapping[str, Address] | None = None,
    ) -> None:
        changes = dict(state or {})

        def accept(tx: Tx) -> None:
            for message in messages:
                self._router.accept(tx, self._name, message)
            for key, chat in (about or {}).items():
                if key not in self.state and not chats.find(tx, self._name, chat):
                    del changes[key]
            connector_state.save(tx, self._name, changes)

        await self._store.run(accept)
        for key, value in changes.items():
            if value is None:
                self.state.pop(key, None)
            else:
                self.state[key] = value

    async def recall(self, chat: Address, message_id: str) -> str | None:
        def find(tx: Tx) -> str | None:
            if (known := chats.find(tx, self._name, chat)) is None:
                return None
            said = outbox.behind(tx, known.id, message_id)
            return said.text if said else mailbox.text_of(tx, known.id, message_id)

        return await self._store.run(find)

    async def catch_up(self, chat: Address) -> Glance | None:
        pending, glance = await self._store.run(_glance, self._name, chat)
        while pending:
            with self._store.signals.watch((Topic.DELIVERED, awaited := pending[-1])) as moved:
                pending, glance = await self._store.run(_glance, self._name, chat)
                if awaited in pending:
                    await moved.wait()
        return glance

    async def admit_owner(self, account: str) -> None:
        def admit(tx: Tx) -> None:
            accounts.admit(tx, self._name, account, OWNER, Source.CODE)
            chats.ensure(tx, self._name, Address(account))

        await self._store.run(admit)

    async def move_chat(self, chat: Address, key: str) -> None:
        await self._store.run(chats.move, self._name, chat, key)

    async def tell_owner(self, text: Text) -> None:
        await self._store.run(outbox.tell, OWNER, Push(Kind.ALERT, text))


class Connectors:
    def __init__(self, services: Services, router: Router) -> None:
        self._services, self._router = services, router
        self._tasks: dict[str, list[asyncio.Task[None]]] = {}
        self._tables: dict[str, Mapping[str, Any]] = dict(services.settings.connectors)
        self._tables[WEB] = {"owner": str(OWNER)}
        self._taking = asyncio.Lock()
        self._listeners: list[web.AppRunner] = []

    async def load(self) -> None:
        for name in self._tables:
            await self._build(name)

    async def start(self) -> None:
        await self._take(await self._services.store.run(leases.claim, self._unheld), fresh=False)
        if self._unheld:
            self._tasks[""] = [asyncio.create_task(self._stand_by())]

    async def reload(self, name: str, table: Mapping[str, Any]) -> None:
        """Start a connector afresh on the settings that a login wrote."""
        checked_connector(name, table)
        self._tables[name] = table
        await self._take(await self._services.store.run(leases.claim, [name]), fresh=True)

    @property
    def _unheld(self) -> list[str]:
        return [name for name in self._tables if name not in self._services.held]

    async def _stand_by(self) -> None:
        """Take over each connector as soon as the host that holds it is gone."""
        for name in self._unheld:
            self._services.connectors[name].health.condition = Condition.STANDING_BY
        while self._unheld:
            await asyncio.sleep(CLAIM_EVERY)
            try:
                if names := await self._services.store.run(leases.claim, self._unheld):
                    await self._take(names, fresh=True)
            except Lost:
                return
            except Exception as error:
                log.warning("This host cannot take over yet: %s", error)
                await self._services.store.run(leases.release, self._unheld)
                await asyncio.sleep(2 * CLAIM_EVERY)  # Another host may be able to.

    async def _take(self, names: list[str], *, fresh: bool) -> None:
        """Listen and send. `fresh`: its stored state or its settings have changed since `load`."""
        services = self._services
        async with self._taking:
            for name in names if fresh else ():
                await _cancel(self._tasks.pop(name, []))
                old = services.connectors.get(name)
                await self._build(name)
                if old:
                    await old.close()
            if any(services.connectors[name].public_port for name in names):
                await self._open_ports({*services.held, *names})
            await services.store.run(self._hold, names)
            for name in names:
                work = (_listen(services.connectors[name]), _set_menu(services.connectors[name]))
                self._tasks[name] = [asyncio.create_task(each) for each in work]

    def _hold(self, tx: Tx, names: list[str]) -> None:
        deliveries.take_up(tx, names)
        self._services.held.update(names)  # In the same step, so that no send comes between.

    async def _open_ports(self, names: set[str]) -> None:
        await self._close_ports()
        public: defaultdict[tuple[str, int], web.Application] = defaultdict(listeners.public_app)
        for connector in (self._services.connectors[name] for name in names):
            if address := connector.public_port:
                public[address].add_routes(connector.routes())
        for (host, port), app in public.items():
            bound = listeners.bind(host, port, "the connector's port")
            self._listeners.append(await listeners.serve(app, bound))

    async def _close_ports(self) -> None:
        while self._listeners:
            await self._listeners.pop().cleanup()

    async def close(self) -> None:
        await _cancel([task for tasks in self._tasks.values() for task in tasks])
        await self._close_ports()
        healths = (each.health for each in self._services.connectors.values())
        if contacts := {each.connector: each.last_contact for each in healths if each.last_contact}:
            await self._services.store.run(connector_state.save, connector_state.CONTACTS, contacts)

    async def disconnect(self) -> None:
        await asyncio.gather(*(each.close() for each in self._services.connectors.values()))

    async def _build(self, name: str) -> None:
        kind, checked = checked_connector(name, self._tables[name])
        state = await self._services.store.run(_prepare, name, checked.owner, checked.allow)
        host = Host(name, self._router, self._services, state)
        self._services.connectors[name] = kind(checked, host)


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    # A task group drops a cancellation that comes together with an error, so it is repeated.
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=1)
    await asyncio.gather(*tasks, return_exceptions=True)


def _prepare(tx: Tx, name: str, owner: str | None, allow: Sequence[str]) -> dict[str, Any]:
    dismissal.apply_settings(tx, name, owner, allow)
    if owner:
        chats.ensure(tx, name, Address(owner))
    return connector_state.load(tx, name)


def _glance(tx: Tx, name: str, address: Address) -> tuple[list[int], Glance | None]:
    """The pushes that are on their way to a chat, and how it stands."""
    chat, person = chats.find(tx, name, address), accounts.identify(tx, name, address.key)
    queue = deliveries.queue(tx, chat.id) if chat else []
    pending = [row.push_id for row in queue if row.state == deliveries.State.PENDING]
    if chat is None or person is None:
        return pending, None
    quest = quests.current(tx, chat.id, person.id)
    working = quest is not None and quest.state == quests.State.WORKING
    status = heading(quest, tx.now) if quest else None
    last = mailbox.of_chat(tx, chat.id, 0, 1)
    preparing = any(mail.state == mailbox.MailState.PREPARING for mail in last)
    return pending, Glance(person.language, status, working, preparing)


async def _listen(connector: Connector[Any]) -> None:
    """One connector's failure is its own: the others never notice."""
    while True:
        try:
            return await connector.listen()
        except Lost:
            return None
        except Exception as error:
            if isinstance(error, ExceptionGroup) and error.subgroup(Lost):
                return None
            if not connector.health.failures:
                log.exception("%s failed, and is being restarted", connector.name)
            connector.health.unwell(repr(error))
            await connector.health.back_off()


async def _set_menu(connector: Connector[Any]) -> None:
    for attempt in range(12):
        await asyncio.sleep(MENU_DELAY * 2**attempt)
        with contextlib.suppress(Exception):  # `listen` reports why the platform is out of reach.
            await connector.set_menu(commands.menus())
            return
