"""This process among the others: its lease, its fence, and the signals that they exchange."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator

import psycopg
from sqlalchemy import bindparam, func, select

from core.cluster import placement
from core.errors import DatabaseLost
from core.files.home import Home
from core.hosts import leases
from core.jobs import jobs
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import quests
from core.store import Store, Tx
from core.store.signals import Signal, Topic, cancel_all
from core.text.language import Phrase

RENEW_EVERY = 1.5
SIGNALS_AT_ONCE = 120  # A notification holds 8,000 bytes.

WENT_DOWN = Phrase(
    "This quest's host, {host}, is not answering. Messages are kept until it is back.",
    "本任务所在的主机 {host} 没有响应。消息会保留到它恢复为止。",
)

_NOTIFY = select(func.pg_notify("questgate", bindparam("news")))


class Membership:
    def __init__(self, store: Store, host: str) -> None:
        self._store, self.host, self._run = store, host, secrets.token_hex(8)

    def check(self, tx: Tx) -> None:
        if not leases.is_current(tx, self._run):
            raise DatabaseLost(
                "this host's lease ran out, and another has taken over its connections"
            )

    def broadcast(self, tx: Tx, signals: list[Signal]) -> None:
        for start in range(0, len(signals), SIGNALS_AT_ONCE):
            tx.rows(_NOTIFY, news=json.dumps([self._run, signals[start : start + SIGNALS_AT_ONCE]]))

    @contextlib.asynccontextmanager
    async def joined(self, home: Home, installation: str) -> AsyncIterator[None]:
        store = self._store
        arguments, options = store.engine.dialect.create_connect_args(store.engine.url)
        try:
            line = await psycopg.AsyncConnection.connect(*arguments, autocommit=True, **options)
            await line.execute("LISTEN questgate")
        except psycopg.Error as error:
            raise DatabaseLost(error) from None
        async with (
            contextlib.aclosing(line.notifies()) as notices,
            contextlib.AsyncExitStack() as stack,
        ):
            stack.push_async_callback(line.close)
            has_quests = home.database.exists() or any(home.quests.glob("[0-9]*"))
            await store.run(leases.join, self.host, installation, self._run, has_quests)
            store.member = self
            store.signals.is_ours = placement.Placement(store).is_ours
            tasks = [asyncio.create_task(work) for work in (self._hear(notices), self._renew())]
            try:
                yield
            finally:
                await cancel_all(tasks)
                with contextlib.suppress(DatabaseLost):  # So that another host takes over at once.
                    await store.run(leases.leave, self._run)

    async def _hear(self, notices: AsyncIterator[psycopg.Notify]) -> None:
        try:
            async for notice in notices:
                run, signals = json.loads(notice.payload)
                if run == self._run:
                    continue
                for topic, key, at in signals:
                    self._store.signals.send(Topic(topic), key, at)
        except Exception as error:  # Signals have been missed, which only a fresh start mends.
            self._store.give_up(error)

    async def _renew(self) -> None:
        try:
            while True:
                await asyncio.sleep(RENEW_EVERY)
                await self._store.run(self._beat)
        except Exception as error:
            self._store.give_up(error)

    def _beat(self, tx: Tx) -> None:
        leases.renew(tx, self._run)
        for host in leases.newly_missed(tx):
            busy = {quest.id for quest in quests.in_state(tx, quests.QuestState.WORKING)}
            for quest_id in busy | {job.quest_id for job in jobs.all_live(tx)}:
                if quests.get(tx, quest_id).host == host:
                    outbox.publish(tx, quest_id, Push(Kind.ALERT, WENT_DOWN(host=host)))
