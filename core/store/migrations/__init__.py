"""Brings a database up to the current schema. Revisions are the numbers that files start with."""

from pathlib import Path

from sqlalchemy import Engine, inspect, text

from core.errors import Refusal

FOLDER = Path(__file__).parent


def upgrade(engine: Engine) -> None:
    known = sorted(path.name[:4] for path in (FOLDER / "versions").glob("[0-9]*.py"))
    with engine.begin() as connection:
        current = None
        if inspect(connection).has_table("alembic_version"):
            current = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if current == known[-1]:
            return
        if current is not None and current not in known:
            raise Refusal(
                f"The database has format {current}, from a newer questgate. Upgrade this one."
            )

        # Imported here because it takes as long as the rest of start-up.
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        command.upgrade(settings, "head")
