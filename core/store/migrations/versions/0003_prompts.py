"""Each turn's record of its prompt."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "turn_prompts",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("turn_id", sa.Integer(), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("blocks", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("first_step", sa.Integer(), nullable=False),
        sa.Column("last_step", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="turn_prompts_quest_id_exists", ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("turn_prompts_by_quest_id_turn_id", "turn_prompts", ["quest_id", "turn_id"])
