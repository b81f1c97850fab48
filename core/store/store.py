"""Runs units of work on the database thread and commits them in groups."""

import asyncio
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Engine, create_engine, event

from core.signals import Signal, Signals
from core.store import migrations
from core.store.transaction import Tx

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(slots=True)
class _Unit:
    work: Callable[[Tx], Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None
    signals: list[Signal] = field(default_factory=list)


def open_engine(url: str) -> Engine:
    engine = create_engine(url, paramstyle="named")
    if engine.dialect.name == "sqlite":

        @event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            connection.isolation_level = None  # The driver's own BEGIN skips DDL and savepoints.
            for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
                connection.execute(f"PRAGMA {pragma}")

        event.listen(engine, "begin", lambda c: c.connection.driver_connection.execute("BEGIN"))
    return engine


class Store:
    def __init__(self, url: str, signals: Signals) -> None:
        self.signals = signals
        self._engine = open_engine(url)
        migrations.upgrade(self._engine)
        self._connection = self._engine.raw_connection()
        self._loop = asyncio.get_running_loop()
        self._waiting: queue.SimpleQueue[_Unit | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="store", daemon=True)
        self._thread.start()

    async def run(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do `work` atomically, and return once it is on disk. It must not block."""
        future: asyncio.Future[T] = self._loop.create_future()
        self._waiting.put(_Unit(lambda tx: work(tx, *args, **kwargs), future))
        return await future

    async def close(self) -> None:
        self._waiting.put(None)
        await asyncio.to_thread(self._thread.join)
        self._connection.close()
        self._engine.dispose()

    def _serve(self) -> None:
        while True:
            taken = [self._waiting.get()]
            taken += [self._waiting.get() for _ in range(self._waiting.qsize())]
            units = [unit for unit in taken if unit]
            try:
                self._commit(units)
            except Exception as error:
                for unit in units:
                    unit.error = error
            self._loop.call_soon_threadsafe(partial(self._announce, units))
            if len(units) < len(taken):
                return

    def _commit(self, units: list[_Unit]) -> None:
        cursor = self._connection.cursor()
        cursor.execute("BEGIN")
        try:
            for unit in units:
                tx = Tx(cursor, self._engine.dialect, unit.signals)
                with tx.attempt() as attempt:  # A failing unit must not undo its neighbours.
                    unit.result = unit.work(tx)
                unit.error = attempt.error
            self._connection.commit()
        except Exception:
            self._connection.rollback()
            raise

    def _announce(self, units: list[_Unit]) -> None:
        for unit in units:
            if unit.error:
                if not unit.future.done():
                    unit.future.set_exception(unit.error)
                continue
            if not unit.future.done():
                unit.future.set_result(unit.result)
            for signal in unit.signals:
                self.signals.send(*signal)
