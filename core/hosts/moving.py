"""Copies a SQLite home's database into an empty PostgreSQL one, all or nothing."""

from collections.abc import Callable

from sqlalchemy import JSON, Connection, MetaData, Table, func, select, text

from core.errors import Refusal
from core.home import Home
from core.hosts.spool import SharedSpool
from core.hosts.tables import hosts
from core.store import migrations
from core.store.engines import TAKE_TURN, open_engine
from core.store.schema import Json, accounts, mail, people, quests

ROWS_AT_ONCE = 5000


def move(home: Home, url: str, host: str, installation: str, report: Callable[[str], None]) -> None:
    source, target = open_engine(f"sqlite:///{home.database}"), open_engine(url)
    for engine in (source, target):
        migrations.upgrade(engine)
    tables = MetaData()
    tables.reflect(target)
    with source.begin() as old, target.begin() as new:
        new.execute(text(TAKE_TURN))
        if new.scalar(select(func.count()).select_from(accounts)):
            raise Refusal("That database is already in use. Move into an empty one.")
        new.execute(people.delete())
        for table in tables.sorted_tables:
            if table.name != "alembic_version":
                report(f"{table.name}: {_copy(table, old, new):,}")
        for table in (quests, mail):
            new.execute(table.update().where(table.c.host.is_not(None)).values(host=host))
        new.execute(hosts.insert().values(name=host, home=installation, expires_at=0))
    spool = SharedSpool(home.spool, target)
    for path in home.spool.glob("*/*"):
        spool.share(str(path.relative_to(home.spool)))


def _copy(table: Table, old: Connection, new: Connection) -> int:
    count = 0
    for column in table.columns:
        if isinstance(column.type, JSON):
            column.type = Json  # Or else a NULL would arrive as JSON's null.
    for rows in old.execute(table.select()).mappings().partitions(ROWS_AT_ONCE):
        new.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    # Numbers that were used once, even by a deleted quest, are never used again.
    last = old.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :n"), {"n": table.name})
    if last:
        new.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last)))
    return count
