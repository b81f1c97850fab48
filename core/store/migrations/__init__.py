"""Brings a database up to the current schema. Revisions are the numbers that files start with."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, text

from core.errors import Refusal
from core.store.engines import TAKE_TURN

FOLDER = Path(__file__).parent


def is_current(connection: Connection) -> bool:
    known = sorted(path.name[:4] for path in (FOLDER / "versions").glob("[0-9]*.py"))
    current = None
    if inspect(connection).has_table("alembic_version"):
        current = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if current is not None and current not in known:
        raise Refusal(
            f"The database has format {current}, from a newer questgate. Upgrade this one."
        )
    return current == known[-1]


def upgrade(engine: Engine) -> None:
    with engine.begin() as connection:
        if engine.dialect.name != "sqlite":
            if is_current(connection):  # So a host that freezes as it starts holds up no other.
                return
            connection.execute(text(TAKE_TURN))
        if is_current(connection):
            return

        # Imported here because it takes as long as the rest of start-up.
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        command.upgrade(settings, "head")
