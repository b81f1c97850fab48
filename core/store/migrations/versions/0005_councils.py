"""Councils: runs, their task graphs, template versions, and what is learnt from them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("council_run", sa.Integer()))
    _create(
        "council_runs",
        parents={"quest_id": "quests", "person_id": "people"},
        required={
            "council": sa.Text,
            "question": sa.Text,
            "by_agent": sa.Boolean,
            "state": sa.Text,
            "round": sa.Integer,
            "allowances": sa.Integer,
            "stopped_agent": sa.Boolean,
            "created_at": sa.Double,
        },
        optional={
            "version": sa.Integer,
            "error": sa.Text,
            "setup": JSON,
            "feedback": sa.Text,
            "decision": sa.Text,
            "accepted": sa.Boolean,
            "ended_at": sa.Double,
        },
        indexes=[
            ["quest_id"],
            ["quest_id", "ended_at"],
            ["state"],
            ["person_id", "council"],
            ["person_id", "id"],
        ],
    )
    _create(
        "council_nodes",
        parents={"run_id": "council_runs"},
        required={
            "round": sa.Integer,
            "step": sa.Text,
            "role": sa.Text,
            "member": sa.Text,
            "name": sa.Text,
            "state": sa.Text,
            "starts": sa.Integer,
            "approved": sa.Boolean,
            "tokens": sa.BigInteger,
            "cost": sa.Double,
        },
        optional={
            "replaces": sa.Text,
            "question_id": sa.Integer,
            "output": JSON,
            "error": sa.Text,
            "started_at": sa.Double,
            "ended_at": sa.Double,
        },
        indexes=[["run_id"], ["question_id"]],
    )
    _create(
        "council_versions",
        parents={"person_id": "people"},
        required={"council": sa.Text, "version": sa.Integer, "template": JSON},
        unique=["person_id", "council", "version"],
    )
    _create(
        "council_tallies",
        parents={"person_id": "people"},
        required={"subject": sa.Text, "figures": JSON},
        unique=["person_id", "subject"],
    )
    _create(
        "council_suggestions",
        parents={"person_id": "people"},
        required={"member": sa.Text, "tag": sa.Text, "is_open": sa.Boolean},
        unique=["person_id", "member", "tag"],
    )


def _create(
    table: str,
    *,
    parents: dict[str, str],
    required: dict[str, Any],
    optional: dict[str, Any] | None = None,
    unique: list[str] | None = None,
    indexes: list[list[str]] | None = None,
) -> None:
    items: list[Any] = [sa.Column("id", sa.Integer, primary_key=True)]
    for name, parent in parents.items():
        key = sa.ForeignKey(f"{parent}.id", name=f"{table}_{name}_exists", ondelete="CASCADE")
        items.append(sa.Column(name, sa.Integer, key, nullable=False))
    items += [sa.Column(name, kind, nullable=False) for name, kind in required.items()]
    items += [sa.Column(name, kind) for name, kind in (optional or {}).items()]
    if unique:
        items.append(sa.UniqueConstraint(*unique, name=f"{table}_unique_{'_'.join(unique)}"))
    op.create_table(table, *items, sqlite_autoincrement=True)
    for columns in indexes or ():
        op.create_index(f"{table}_by_{'_'.join(columns)}", table, columns)
