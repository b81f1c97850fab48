"""How the parts of the gateway wake each other, so that nothing polls the database.

A signal says only "look at this row again". The database holds the truth, so a signal that comes
twice is harmless, and those lost in a crash are sent again at start-up.
"""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextvars import Context
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import NamedTuple

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from core.errors import DatabaseLost

log = logging.getLogger(__name__)


class Topic(StrEnum):
    QUEST = auto()  # It has mail, or its next attempt is due.
    INTERRUPT = auto()  # The quest's running turn must end now.
    PATROL = auto()  # The quest is due for a look.
    TIMER = auto()  # The time that the quest's agent set has come.
    SCHEDULE = auto()  # Its time has come.
    HUNG = auto()  # Some turn may have been still for too long.
    RETENTION = auto()  # It is time to remove what is old.
    DISK = auto()  # It is time to look at the free space. The key is 0.
    CLOCK = auto()  # It was set back, so a short wait may have become a long one.
    MAIL = auto()  # The message has files to fetch, or is a slow command.
    CHAT = auto()  # It has something to deliver.
    TYPING = auto()  # Someone in the chat waits for a turn on another host.
    DELIVERED = auto()  # The push was sent, held or given up.
    JOB = auto()  # It is to be started, killed or collected.
    JOB_ENDED = auto()
    QUEUE = auto()  # Some queued job may be able to start. The key is 0.
    SWEEP = auto()  # Its last run may have ended.
    QUESTION = auto()  # It was closed, or its reminder is due.
    COUNCIL = auto()  # The run has a step to take, or was stopped.
    ACCESS = auto()  # Someone has gained or lost a right. The key is always 0.
    QUEST_CHANGED = auto()  # Its row, mail or pushes. It and those below are for onlookers.
    PREVIEW = auto()  # The quest's has changed. It is in memory, so other hosts are not told.
    JOB_CHANGED = auto()
    RUN_CHANGED = auto()
    NODE_CHANGED = auto()


class Signal(NamedTuple):
    topic: Topic
    key: int
    at: float | None = None


class _Scheduler(AsyncIOScheduler):  # type: ignore[misc]
    """It sleeps by the steady clock, so on waking it can tell that the other was set back."""

    def __init__(self, on_set_back: Callable[[], None]) -> None:
        super().__init__(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._on_set_back, self._lead = on_set_back, time.time() - time.monotonic()

    def wakeup(self) -> None:
        before, self._lead = self._lead, time.time() - time.monotonic()
        if self._lead < before - 1:
            self._on_set_back()
        super().wakeup()


class Signals:
    def __init__(self) -> None:
        self.scheduler = _Scheduler(lambda: self.send(Topic.CLOCK, 0))
        # Set where several hosts hear every signal, to say whether its work falls to this one.
        self.is_ours: Callable[[Topic, int], Awaitable[bool]] | None = None
        self._handlers: defaultdict[Topic, list[Callable[[int], None]]] = defaultdict(list)
        self._watchers: dict[tuple[Topic, int], set[asyncio.Event]] = {}

    def on(self, topic: Topic, handler: Callable[[int], None]) -> None:
        self._handlers[topic].append(handler)

    def send(self, topic: Topic, key: int, at: float | None = None) -> None:
        """Signal now, or at a time that replaces any set earlier for this topic and key."""
        if at is not None and at > time.time():
            self.scheduler.add_job(
                self._ring,
                "date",
                (topic, key),
                id=f"{topic}:{key}",
                run_date=datetime.fromtimestamp(at, UTC),
                replace_existing=True,
            )
            return
        for handler in self._handlers[topic]:
            handler(key)
        for event in self._watchers.get((topic, key), ()):
            event.set()

    async def _ring(self, topic: Topic, key: int) -> None:
        self.send(topic, key)

    @contextlib.contextmanager
    def watch(self, *subjects: tuple[Topic, int]) -> Iterator[asyncio.Event]:
        """An event that is set by a signal about any of the subjects."""
        event = asyncio.Event()
        for subject in subjects:
            self._watchers.setdefault(subject, set()).add(event)
        try:
            yield event
        finally:
            for subject in subjects:
                self._watchers[subject].discard(event)
                if not self._watchers[subject]:
                    del self._watchers[subject]

    async def until(
        self,
        check: Callable[[], Awaitable[object]],
        *subjects: tuple[Topic, int],
        timeout: float | None = None,
    ) -> None:
        """Wait until `check` holds, trying it at each signal, or until the time is up."""
        with self.watch(*subjects) as changed, contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not await check():
                    await changed.wait()
                    changed.clear()


async def cancel_all(tasks: Iterable[asyncio.Task[None] | None]) -> None:
    """Returns once they have ended."""
    for task in (started := [task for task in tasks if task]):
        task.cancel()
    await asyncio.gather(*started, return_exceptions=True)


class Lanes:
    """Runs `work(key)` after each signal: one task per key at most, and none while idle."""

    RETRY_SECONDS = 5

    def __init__(self, signals: Signals, topic: Topic, work: Callable[[int], Awaitable[None]]):
        self._signals, self._topic, self._work = signals, topic, work
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._due: set[int] = set()
        self._closed = False
        signals.on(topic, self._wake)

    def interrupt(self, key: int) -> None:
        if task := self._tasks.get(key):
            task.cancel()

    async def close(self, grace: float = 0) -> None:
        self._closed = True
        if grace and self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=grace)
        await cancel_all(self._tasks.values())

    def _wake(self, key: int) -> None:
        self._due.add(key)
        if key not in self._tasks and not self._closed:
            # A lane is no part of the work that woke it, and must not share its variables.
            self._tasks[key] = task = asyncio.create_task(self._run(key), context=Context())
            task.add_done_callback(lambda _: self._finished(key))

    async def _run(self, key: int) -> None:
        self._due.discard(key)
        try:
            if not self._signals.is_ours or await self._signals.is_ours(self._topic, key):
                await self._work(key)
        except DatabaseLost:
            pass  # The gateway starts afresh, and takes it up then.
        except Exception:
            log.exception("Work on %s %d failed, and will be tried again", self._topic, key)
            self._signals.send(self._topic, key, time.time() + self.RETRY_SECONDS)

    def _finished(self, key: int) -> None:
        del self._tasks[key]
        if key in self._due:
            self._wake(key)
