"""Going through a numbered table a few rows at a time, so that no unit of work is long."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, Table, bindparam, func, select


class Window(NamedTuple):
    end: Select[tuple[int]]  # The last id of the `most` rows that follow `after`, if there are any.
    holds: ColumnElement[bool]  # Whether a row comes after `after`, and no later than `end`.


def window(table: Table) -> Window:
    follows = table.c.id > bindparam("after")
    rows = select(table.c.id).where(follows).order_by(table.c.id).limit(bindparam("most"))
    return Window(
        select(func.max(rows.subquery().c.id)), follows & (table.c.id <= bindparam("end"))
    )
