"""The first tables, and the owner, who is person 1."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "chats",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("connector", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("is_group", sa.Boolean(), nullable=False),
        sa.Column("closed", sa.Text()),
        sa.Column("heard_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("connector", "key", "topic", name="chats_unique_connector_key_topic"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "codes",
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("code"),
        sa.UniqueConstraint("purpose", "subject", name="codes_unique_purpose_subject"),
    )
    op.create_table(
        "connector_state",
        sa.Column("connector", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("connector", "key"),
    )
    op.create_table(
        "holders",
        sa.Column("connector", sa.Text(), nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("connector"),
    )
    op.create_table(
        "hosts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("home", sa.Text(), nullable=False),
        sa.Column("run", sa.Text()),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("is_missed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "people",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("language", sa.Text()),
        sa.Column("language_chosen", sa.Boolean(), nullable=False),
        sa.Column("quiet", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "spooled",
        sa.Column("entry", sa.Text(), nullable=False),
        sa.Column("piece", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("entry", "piece"),
    )
    op.create_table(
        "accounts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("connector", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("admitted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name="accounts_person_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("connector", "key", name="accounts_unique_connector_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("accounts_by_person_id", "accounts", ["person_id"])
    op.create_table(
        "council_suggestions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["person_id"],
            ["people.id"],
            name="council_suggestions_person_id_exists",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint(
            "person_id", "member", "tag", name="council_suggestions_unique_person_id_member_tag"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "council_tallies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("figures", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["person_id"],
            ["people.id"],
            name="council_tallies_person_id_exists",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint(
            "person_id", "subject", name="council_tallies_unique_person_id_subject"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "council_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("council", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("template", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["person_id"],
            ["people.id"],
            name="council_versions_person_id_exists",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint(
            "person_id",
            "council",
            "version",
            name="council_versions_unique_person_id_council_version",
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "quests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("goal", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("workdir", sa.Text()),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("chat_id", sa.Integer()),
        sa.Column("turn_id", sa.Integer()),
        sa.Column("retry_at", sa.Double()),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("stalls", sa.Integer(), nullable=False),
        sa.Column("auto_turns", sa.Integer(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("history_from", sa.Integer(), nullable=False),
        sa.Column("shell_approved", sa.Boolean(), nullable=False),
        sa.Column("budget", sa.JSON(none_as_null=True)),
        sa.Column("spend", sa.JSON(none_as_null=True)),
        sa.Column("agent", sa.Text()),
        sa.Column("stage", sa.Text()),
        sa.Column("skill", sa.Text()),
        sa.Column("worktree", sa.Text()),
        sa.Column("contract", sa.JSON(none_as_null=True)),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], name="quests_chat_id_exists"),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name="quests_person_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("quests_by_person_id_updated_at", "quests", ["person_id", "updated_at"])
    op.create_index("quests_by_state_reason", "quests", ["state", "reason"])
    op.create_table(
        "agent_sessions",
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("heard", sa.Integer(), nullable=False),
        sa.Column("blocks", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("context", sa.Integer(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="agent_sessions_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("quest_id", "agent"),
    )
    op.create_table(
        "council_runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer(), nullable=False),
        sa.Column("council", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("by_agent", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("setup", sa.JSON(none_as_null=True)),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("allowances", sa.Integer(), nullable=False),
        sa.Column("stopped_agent", sa.Boolean(), nullable=False),
        sa.Column("feedback", sa.Text()),
        sa.Column("decision", sa.Text()),
        sa.Column("accepted", sa.Boolean()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name="council_runs_person_id_exists", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="council_runs_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("council_runs_by_person_id_council", "council_runs", ["person_id", "council"])
    op.create_index("council_runs_by_person_id_id", "council_runs", ["person_id", "id"])
    op.create_index("council_runs_by_quest_id", "council_runs", ["quest_id"])
    op.create_index("council_runs_by_quest_id_ended_at", "council_runs", ["quest_id", "ended_at"])
    op.create_index("council_runs_by_state", "council_runs", ["state"])
    op.create_table(
        "desks",
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("heard", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="desks_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("quest_id"),
    )
    op.create_index("desks_by_name", "desks", ["name"])
    op.create_table(
        "follows",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("chat_id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("person_id", sa.Integer()),
        sa.Column("steers", sa.Boolean(), nullable=False),
        sa.Column("chosen_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["chat_id"], ["chats.id"], name="follows_chat_id_exists", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name="follows_person_id_exists", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="follows_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("quest_id", "chat_id", name="follows_unique_quest_id_chat_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("follows_by_chat_id_chosen_at", "follows", ["chat_id", "chosen_at"])
    op.create_index("follows_by_chat_id_steers", "follows", ["chat_id", "steers"])
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("workdir", sa.Text()),
        sa.Column("confined", sa.Boolean(), nullable=False),
        sa.Column("timeout", sa.Double()),
        sa.Column("step_id", sa.Integer()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("kill_asked", sa.Boolean(), nullable=False),
        sa.Column("pid", sa.Integer()),
        sa.Column("pid_started", sa.Double()),
        sa.Column("exit_code", sa.Integer()),
        sa.Column("progress", sa.JSON(none_as_null=True)),
        sa.Column("watches", sa.JSON(none_as_null=True)),
        sa.Column("silent_since", sa.Double()),
        sa.Column("council_run", sa.Integer()),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="jobs_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_by_quest_id_id", "jobs", ["quest_id", "id"])
    op.create_index("jobs_by_state_quest_id", "jobs", ["state", "quest_id"])
    op.create_table(
        "mail",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("quest_id", sa.Integer()),
        sa.Column("chat_id", sa.Integer()),
        sa.Column("person_id", sa.Integer()),
        sa.Column("key", sa.Text()),
        sa.Column("quote", sa.Text()),
        sa.Column("attachments", sa.JSON(none_as_null=True)),
        sa.Column("host", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["chat_id"], ["chats.id"], name="mail_chat_id_exists", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name="mail_person_id_exists", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="mail_quest_id_exists", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("chat_id", "key", name="mail_unique_chat_id_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("mail_by_chat_id_id", "mail", ["chat_id", "id"])
    op.create_index("mail_by_quest_id_kind", "mail", ["quest_id", "kind"])
    op.create_index("mail_by_state_quest_id", "mail", ["state", "quest_id"])
    op.create_table(
        "patrols",
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("review_at", sa.Double(), nullable=False),
        sa.Column("review_gap", sa.Double(), nullable=False),
        sa.Column("reviewed", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="patrols_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("quest_id"),
    )
    op.create_table(
        "pushes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("markdown", sa.Boolean(), nullable=False),
        sa.Column("files", sa.JSON(none_as_null=True)),
        sa.Column("buttons", sa.JSON(none_as_null=True)),
        sa.Column("action", sa.Text()),
        sa.Column("supersedes", sa.Text()),
        sa.Column("question_id", sa.Integer()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="pushes_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("pushes_by_quest_id_kind", "pushes", ["quest_id", "kind"])
    op.create_table(
        "questions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("default", sa.Integer()),
        sa.Column("default_at", sa.Double()),
        sa.Column("remind_at", sa.Double()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("choice", sa.Integer()),
        sa.Column("answer", sa.Text()),
        sa.Column("closed_at", sa.Double()),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="questions_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("questions_by_quest_id", "questions", ["quest_id"])
    op.create_index("questions_by_quest_id_kind", "questions", ["quest_id", "kind"])
    op.create_index("questions_by_state_quest_id", "questions", ["state", "quest_id"])
    op.create_table(
        "steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("turn_id", sa.Integer(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="steps_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("steps_by_quest_id_id", "steps", ["quest_id", "id"])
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
    op.create_table(
        "turn_prompts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("turn_id", sa.Integer(), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("blocks", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("first_step", sa.Integer(), nullable=False),
        sa.Column("last_step", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="turn_prompts_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("turn_prompts_by_quest_id_turn_id", "turn_prompts", ["quest_id", "turn_id"])
    op.create_table(
        "turns",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("model_calls", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="turns_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("turns_by_quest_id", "turns", ["quest_id"])
    op.create_table(
        "usage",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("quest_id", sa.Integer(), nullable=False),
        sa.Column("turn_id", sa.Integer()),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("input", sa.BigInteger(), nullable=False),
        sa.Column("cached", sa.BigInteger(), nullable=False),
        sa.Column("output", sa.BigInteger(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["quest_id"], ["quests.id"], name="usage_quest_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("usage_by_quest_id", "usage", ["quest_id"])
    op.create_table(
        "council_nodes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("replaces", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("starts", sa.Integer(), nullable=False),
        sa.Column("approved", sa.Boolean(), nullable=False),
        sa.Column("question_id", sa.Integer()),
        sa.Column("output", sa.JSON(none_as_null=True)),
        sa.Column("error", sa.Text()),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double()),
        sa.Column("ended_at", sa.Double()),
        sa.ForeignKeyConstraint(
            ["run_id"], ["council_runs.id"], name="council_nodes_run_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("council_nodes_by_question_id", "council_nodes", ["question_id"])
    op.create_index("council_nodes_by_run_id", "council_nodes", ["run_id"])
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("push_id", sa.Integer(), nullable=False),
        sa.Column("chat_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("parts_sent", sa.Integer(), nullable=False),
        sa.Column("rest", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(
            ["chat_id"], ["chats.id"], name="deliveries_chat_id_exists", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["push_id"], ["pushes.id"], name="deliveries_push_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("push_id", "chat_id", name="deliveries_unique_push_id_chat_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("deliveries_by_chat_id_id", "deliveries", ["chat_id", "id"])
    op.create_index("deliveries_by_state_chat_id_id", "deliveries", ["state", "chat_id", "id"])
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
        "parts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("delivery_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["delivery_id"], ["deliveries.id"], name="parts_delivery_id_exists", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("parts_by_delivery_id", "parts", ["delivery_id"])
    op.create_index("parts_by_detail", "parts", ["detail"])
    # Last, because of two indexes that look equally good SQLite takes the newer.
    op.create_index(
        "detached_in_quest",
        "jobs",
        ["quest_id", "id"],
        sqlite_where=sa.text("origin != 'call'"),
        postgresql_where=sa.text("origin != 'call'"),
    )
    op.create_index(
        "detached_jobs",
        "jobs",
        ["id"],
        sqlite_where=sa.text("origin != 'call'"),
        postgresql_where=sa.text("origin != 'call'"),
    )
    op.execute("INSERT INTO people (name, language_chosen) VALUES ('owner', false)")
