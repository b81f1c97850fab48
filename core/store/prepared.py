"""Statements that SQLAlchemy compiles once, and the driver then runs without it.

Going through `Connection.execute` each time was half the CPU of a round trip. The price: a
statement's SQL must not depend on its values, so `in_` takes a subquery and never a list.
The attributes of `compiled` are not public, so pyproject.toml pins SQLAlchemy's minor version.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import EnumType
from functools import lru_cache
from typing import Any

from sqlalchemy import JSON, Boolean, Dialect

Convert = Callable[[Any], Any]


class Prepared:
    def __init__(self, statement: Any, names: tuple[str, ...], dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(names))
        if unknown := set(names) - set(compiled.bind_names.values()):
            raise TypeError(f"No column or parameter {sorted(unknown)} in: {compiled.string}")
        self._sql = compiled.string
        self._refuses_nul = dialect.name == "postgresql"
        self._defaults = {column.key: column.default.arg for column in compiled.insert_prefetch}
        self._encoders: list[tuple[str, Convert]] = []
        for bind, name in compiled.bind_names.items():
            if not bind.required:
                self._defaults.setdefault(name, bind.effective_value)
            column = statement.table.c.get(name) if statement.is_dml else None
            if column is not None and (kind := column.info.get("type")):
                self._encoders.append((name, kind if isinstance(kind, EnumType) else kind._asdict))
            if isinstance(bind.type, JSON) and (
                encode := bind.type.dialect_impl(dialect).bind_processor(dialect)
            ):
                self._encoders.append((name, encode))
        self._decoders: list[tuple[int, Convert]] = [
            (place, decode)
            for place, column in enumerate(statement.exported_columns)
            if isinstance(column.type, JSON | Boolean)
            and (decode := column.type.dialect_impl(dialect).result_processor(dialect, None))
        ]

    def run(self, cursor: Any, values: Mapping[str, object]) -> Sequence[Sequence[Any]]:
        parameters = {**self._defaults, **values}
        for name, encode in self._encoders:
            if parameters[name] is not None:
                parameters[name] = encode(parameters[name])
        if self._refuses_nul:
            for name, value in parameters.items():
                if isinstance(value, str) and "\0" in value:
                    parameters[name] = value.replace("\0", "")
        cursor.execute(self._sql, parameters)
        rows: list[Any] = cursor.fetchall() if cursor.description else []
        if self._decoders:
            rows = list(map(list, rows))
            for row in rows:
                for place, decode in self._decoders:
                    if row[place] is not None:
                        row[place] = decode(row[place])
        return rows


prepare = lru_cache(maxsize=2048)(Prepared)
