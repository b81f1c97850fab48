"""Outside agents' sessions, and the quests of MCP clients."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "agent_sessions",
        _quest("agent_sessions"),
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("heard", sa.Integer(), nullable=False),
        sa.Column("blocks", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("context", sa.Integer(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
    )
    op.create_table(
        "desks",
        _quest("desks"),
        sa.Column("name", sa.Text()),
        sa.Column("heard", sa.Integer(), nullable=False),
    )
    op.create_index("desks_by_name", "desks", ["name"])


def _quest(table: str) -> sa.Column[int]:
    quest = sa.ForeignKey("quests.id", name=f"{table}_quest_id_exists", ondelete="CASCADE")
    return sa.Column("quest_id", sa.Integer(), quest, primary_key=True)
