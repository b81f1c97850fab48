"""What a unit of work can do: run prebuilt statements, and leave signals for after the commit."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Dialect, Executable, Insert, Select, Table, Update, bindparam

from core.store.prepared import prepare
from core.store.schema import field_types
from core.store.signals import Signal, Topic

P = ParamSpec("P")
R = TypeVar("R")


@dataclass
class Attempt:
    error: Exception | None = None


class Tx:
    def __init__(
        self, cursor: Any, dialect: Dialect, host: str | None, signals: list[Signal]
    ) -> None:
        self.now = time.time()
        self.host = host  # This process's name, where several share the database.
        self._cursor, self._dialect, self._signals = cursor, dialect, signals

    def rows(self, statement: Executable, /, **values: object) -> Sequence[Sequence[Any]]:
        return prepare(statement, tuple(values), self._dialect).run(self._cursor, values)

    def all(self, record: Callable[..., R], statement: Executable, /, **values: object) -> list[R]:
        return list(map(_reader(record), self.rows(statement, **values)))

    def one(self, record: Callable[..., R], statement: Executable, /, **values: object) -> R | None:
        rows = self.rows(statement, **values)
        return _reader(record)(rows[0]) if rows else None

    def value(self, statement: Executable, /, **values: object) -> Any:
        rows = self.rows(statement, **values)
        return rows[0][0] if rows else None

    def insert(self, table: Table, /, **values: object) -> int:
        """Add a row, and return the first column of its key."""
        key: int = self.value(_insert(table), **values)
        return key

    def update(self, table: Table, row: int, /, **values: object) -> None:
        self.rows(_update(table), row=row, **values)

    def signal(self, topic: Topic, key: int, at: float | None = None) -> None:
        self._signals.append(Signal(topic, key, at))

    @contextlib.contextmanager
    def attempt(self) -> Iterator[Attempt]:
        """If the block raises, undo its writes and signals and keep the error for the caller."""
        attempt, earlier = Attempt(), len(self._signals)
        self._cursor.execute("SAVEPOINT attempt")
        try:
            yield attempt
        except Exception as error:
            try:
                self._cursor.execute("ROLLBACK TO SAVEPOINT attempt")
            except Exception:  # A full disk ends the whole transaction, and is the cause to report.
                raise error from None
            del self._signals[earlier:]
            attempt.error = error
        self._cursor.execute("RELEASE SAVEPOINT attempt")


def updater(
    table: Table, replace: Callable[Concatenate[Any, P], object], topic: Topic | None = None
) -> Callable[Concatenate[Tx, int, P], None]:
    """A function that updates a row. mypy checks its keywords against the record's `_replace`."""
    is_stamped = "updated_at" in table.c

    def update(tx: Tx, row: int, /, *_: P.args, **fields: P.kwargs) -> None:
        tx.update(table, row, **(fields | {"updated_at": tx.now} if is_stamped else fields))
        if topic:
            tx.signal(topic, row)

    return update


def finder(record: Callable[..., R], rows: Select[Any]) -> Callable[[Tx, int], R | None]:
    """A function that reads one of these rows by its id."""
    statement = rows.where(rows.selected_columns.id == bindparam("id"))
    return lambda tx, row: tx.one(record, statement, id=row)


@lru_cache(maxsize=256)
def _reader(record: Any) -> Callable[[Sequence[Any]], Any]:
    """Makes a record of a row, with the enums and named tuples that its fields declare."""
    kinds = field_types(record) if hasattr(record, "_fields") else {}
    enums = {kind: {m.value: m for m in kind} for kind in kinds.values() if issubclass(kind, Enum)}
    decoders = [(record._fields.index(name), kind, enums.get(kind)) for name, kind in kinds.items()]

    def read(row: Sequence[Any]) -> Any:
        row = list(row)
        for place, kind, members in decoders:
            if (value := row[place]) is not None:
                row[place] = members[value] if members else kind(**value)
        return record(*row)

    return read


@cache
def _insert(table: Table) -> Insert:
    return table.insert().returning(table.primary_key.columns[0])


@cache
def _update(table: Table) -> Update:
    return table.update().where(table.c.id == bindparam("row"))
