"""What is known of running jobs, and agents' timers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("progress", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("watches", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("silent_since", sa.Double()))
    op.add_column("patrols", sa.Column("reviewed", sa.JSON(none_as_null=True)))
    op.create_table(
        "readings",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="readings_job_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id"),
    )
    op.create_table(
        "timers",
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="timers_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("quest_id"),
    )
