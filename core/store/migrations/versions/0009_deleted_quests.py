"""The mark that hides a deleted quest while its history is erased."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("quests", sa.Column("deleted_at", sa.Double()))
