"""Turns the gateway's signals into each person's changes, for as long as anyone is watching."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web
from pydantic import BaseModel

from core.errors import DatabaseLost
from core.store.signals import Topic, cancel_all
from core.views import changes
from core.views.changes import Change
from gateway.http.routing import EVENTS
from gateway.services import Services

GATHER_SECONDS = 0.01  # A turn's burst of signals becomes one look.


@dataclass(eq=False)
class Subscriber:
    person_id: int
    news: set[Change] = field(default_factory=set)
    previews: set[int] = field(default_factory=set)  # Quests whose preview it has yet to see.
    showing: set[int] = field(default_factory=set)  # Those of whose end it must be told.
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait(self, seconds: float) -> set[Change]:
        """The changes since the last call, or none if the time passes without any."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.woken.wait(), seconds)
        self.woken.clear()
        news, self.news = self.news, set()
        return news


class Feed:
    def __init__(self, services: Services) -> None:
        self._store, self._previews = services.store, services.previews
        self._viewers: set[Subscriber] = set()  # Those who also want previews.
        self._store.signals.on(Topic.PREVIEW, self._note_preview)
        self._subscribers: set[Subscriber] = set()
        self._signals: set[tuple[Topic, int]] = set()
        self._task: asyncio.Task[None] | None = None
        for topic in changes.TOPICS:
            self._store.signals.on(topic, partial(self._note, topic))

    @contextlib.contextmanager
    def watch(self, person_id: int, *, previews: bool = False) -> Iterator[Subscriber]:
        self._subscribers.add(subscriber := Subscriber(person_id))
        if previews:
            self._viewers.add(subscriber)
            for quest_id in self._previews:
                self._offer_preview(subscriber, quest_id)
        try:
            yield subscriber
        finally:
            self._subscribers.remove(subscriber)
            self._viewers.discard(subscriber)

    async def close(self) -> None:
        await cancel_all([self._task])

    def _note_preview(self, quest_id: int) -> None:
        for subscriber in self._viewers:
            self._offer_preview(subscriber, quest_id)

    def _offer_preview(self, subscriber: Subscriber, quest_id: int) -> None:
        if latest := self._previews.get(quest_id):
            if latest[0] != subscriber.person_id:
                return
            subscriber.showing.add(quest_id)
        elif quest_id in subscriber.showing:
            subscriber.showing.remove(quest_id)
        else:
            return
        subscriber.previews.add(quest_id)
        subscriber.woken.set()

    def _note(self, topic: Topic, key: int) -> None:
        if self._subscribers:
            self._signals.add((topic, key))
            if self._task is None or self._task.done():
                self._task = asyncio.create_task(self._pass_on())

    async def _pass_on(self) -> None:
        while self._signals:
            await asyncio.sleep(GATHER_SECONDS)
            signals, self._signals = self._signals, set()
            try:
                found = await self._store.run(changes.from_signals, signals)
            except DatabaseLost:  # The gateway starts afresh, and so do those who watch.
                return
            for subscriber in self._subscribers:
                subscriber.news |= {c for c in found if c.person_id in (None, subscriber.person_id)}
                if subscriber.news:
                    subscriber.woken.set()


class Stream(web.StreamResponse):
    """Server-sent events."""

    @classmethod
    async def open(cls, request: web.Request) -> "Stream":
        stream = cls(headers={"Content-Type": EVENTS, "X-Accel-Buffering": "no"})
        await stream.prepare(request)
        await stream.write(b"retry: 1000\n\n")
        return stream

    async def send(self, event: str, data: BaseModel, id: str | None = None) -> None:
        place = f"id: {id}\n" if id else ""
        await self.write(f"event: {event}\n{place}data: {data.model_dump_json()}\n\n".encode())

    async def beat(self) -> None:
        """Keeps a proxy from closing a quiet stream."""
        await self.write(b":\n\n")
