"""A push's text for platforms that keep `/` for themselves."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("pushes", sa.Column("slashless", sa.Text()))
