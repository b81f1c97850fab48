"""The tables. Times are seconds since the epoch; each record's class explains its fields."""

from collections import ChainMap
from enum import EnumType
from types import UnionType
from typing import Any, get_args, get_type_hints

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    UniqueConstraint,
    bindparam,
    select,
    text,
)

metadata = MetaData(
    naming_convention={
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "uq": "%(table_name)s_unique_%(column_0_N_name)s",
        "fk": "%(table_name)s_%(column_0_name)s_exists",
    }
)
Json = JSON(none_as_null=True)


def numbered(name: str, *items: Any) -> Table:
    """A table whose rows are numbered, with no number ever used twice."""
    key = Column("id", Integer, primary_key=True)
    return Table(name, metadata, key, *items, sqlite_autoincrement=True)


def required(name: str, kind: Any, default: object = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def belongs_to(name: str, table: str, *, optional: bool = False, **options: Any) -> Column[int]:
    """A reference whose row is deleted with the one it points at."""
    return Column(name, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=optional, **options)


def field_types(record: Any) -> dict[str, Any]:
    """The fields of a record that hold an enum, or a named tuple stored as a JSON object."""
    return {
        name: kind
        for name, hint in get_type_hints(record).items()
        for kind in (get_args(hint) if isinstance(hint, UnionType) else [hint])
        if isinstance(kind, EnumType) or hasattr(kind, "_fields")
    }


def declare(table: Table, record: Any) -> None:
    """Have the store refuse a value that is not of the enum or named tuple of a record's field."""
    for name, kind in field_types(record).items():
        if name in table.c:
            table.c[name].info["type"] = kind


def records(table: Table, record: Any, *joined: Table, **others: Any) -> Select[Any]:
    """Select a named tuple's fields by name: from `others`, or the first table that has each."""
    declare(table, record)
    columns = ChainMap(others, *(dict(each.c.items()) for each in (table, *joined)))
    return select(*(columns[name] for name in record._fields))


people = numbered(
    "people",
    required("name", Text),
    Column("language", Text),
    required("language_chosen", Boolean, False),
    Column("quiet", Json),
    Column("token_serial", Integer),  # Their tokens carry it, so a new one revokes them all.
    Column("signed_out_at", Double),  # A sign-in link from before then is void.
    Column("spend", Json),  # Today's, over all their quests.
    Column("zone", Text),
)

accounts = numbered(
    "accounts",
    required("connector", Text),
    required("key", Text),
    belongs_to("person_id", "people", index=True),
    required("source", Text),
    required("admitted", Boolean, True),
    Column("listed_as", Text),
    UniqueConstraint("connector", "key"),
)

browser_sessions = numbered(
    "browser_sessions",
    belongs_to("person_id", "people"),
    required("serial", BigInteger),  # In its cookie. It is random, so no restore repeats one.
    required("expires_at", Double),
    UniqueConstraint("serial"),
)

chats = numbered(
    "chats",
    required("connector", Text),
    required("key", Text),
    required("topic", Text),
    required("is_group", Boolean),
    Column("closed", Text),
    required("heard_at", Double, 0.0),
    UniqueConstraint("connector", "key", "topic"),
)

codes = Table(
    "codes",
    metadata,
    Column("code", Text, primary_key=True),
    required("purpose", Text),
    required("subject", Text),
    required("detail", Text),
    required("expires_at", Double),
    UniqueConstraint("purpose", "subject"),
)

connector_state = Table(
    "connector_state",
    metadata,
    Column("connector", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    required("value", Json),
)

quests = numbered(
    "quests",
    belongs_to("person_id", "people"),
    required("title", Text),
    required("goal", Text),
    required("mode", Text),
    required("state", Text, "parked"),
    Column("reason", Text),
    Column("workdir", Text),
    required("host", Text),
    required("epoch", Integer, 0),
    Column("chat_id", ForeignKey("chats.id")),
    Column("turn_id", Integer),
    Column("retry_at", Double),
    required("failures", Integer, 0),
    required("stalls", Integer, 0),
    required("auto_turns", Integer, 0),
    required("summary", Text, ""),
    required("history_from", Integer, 0),
    required("shell_approved", Boolean, False),
    required("remotes_approved", Boolean, False),
    Column("remote", Text),
    Column("budget", Json),
    Column("spend", Json),
    Column("agent", Text),
    Column("model", Text),
    Column("models_down", Json),
    Column("stage", Text),
    Column("skill", Text),
    Column("worktree", Text),
    Column("contract", Json),
    required("updated_at", Double),
    Column("deleted_at", Double),  # Its row stays until the rest of its history is erased.
    Index(None, "state", "reason"),
    Index(None, "person_id", "updated_at"),
)
NOT_DELETED = quests.c.deleted_at.is_(None)
# For a table joined to the quests. "+ 0" keeps a query from going through all of the person's.
IN_OWN_QUEST = (quests.c.person_id + 0 == bindparam("person")) & NOT_DELETED

projects = numbered(
    "projects",
    belongs_to("person_id", "people"),
    required("key", Text),  # Its --dir, or else its one quest's number.
    belongs_to("quest_id", "quests", optional=True, index=True),  # Only in the second case.
    required("settings", Json),
    UniqueConstraint("person_id", "key"),
)

access_requests = numbered(
    "access_requests",
    belongs_to("quest_id", "quests", index=True),
    required("subject", Text),
    required("state", Text),
    Column("job_id", Integer),
    Column("question_id", Integer),
    required("by_agent", Boolean),
)

follows = numbered(
    "follows",
    belongs_to("chat_id", "chats"),
    belongs_to("quest_id", "quests"),
    belongs_to("person_id", "people", optional=True),
    required("steers", Boolean),
    required("chosen_at", Double),
    UniqueConstraint("quest_id", "chat_id"),
    Index(None, "chat_id", "chosen_at"),
    Index(None, "chat_id", "steers"),
)

mail = numbered(
    "mail",
    required("kind", Text),
    required("state", Text),
    required("text", Text),
    Column("quest_id", ForeignKey("quests.id", ondelete="SET NULL")),
    belongs_to("chat_id", "chats", optional=True),
    belongs_to("person_id", "people", optional=True),
    Column("key", Text),
    Column("quote", Text),
    Column("attachments", Json),
    Column("host", Text),  # Where it is being prepared.
    Column("is_pinned", Boolean),
    Column("run_id", Integer),
    required("created_at", Double),
    UniqueConstraint("chat_id", "key"),
    Index(None, "state", "quest_id"),
    Index(None, "quest_id", "kind"),
    Index(None, "chat_id", "id"),
)

turns = numbered(
    "turns",
    belongs_to("quest_id", "quests", index=True),
    required("cause", Text),
    required("model_calls", Integer, 0),
    Column("fingerprint", Text),
    required("started_at", Double),
    Column("ended_at", Double),
)

steps = numbered(
    "steps",
    belongs_to("quest_id", "quests"),
    required("turn_id", Integer),
    required("message", Text),
    Index(None, "quest_id", "id"),
)

pictures = numbered(
    "pictures",
    belongs_to("step_id", "steps", index=True),
    required("media_type", Text),
    required("base64", Text),
)

usage = numbered(
    "usage",
    belongs_to("quest_id", "quests", index=True),
    Column("turn_id", Integer),
    required("model", Text),
    required("input", BigInteger),
    required("cached", BigInteger),
    required("output", BigInteger),
    required("cost", Double),
    required("created_at", Double),
    Column("written", BigInteger, nullable=False, server_default="0"),
)

questions = numbered(
    "questions",
    belongs_to("quest_id", "quests"),
    required("kind", Text),
    required("text", Text),
    required("options", Json),
    Column("default", Integer),
    Column("default_at", Double),
    Column("remind_at", Double),
    required("state", Text, "open"),
    Column("choice", Integer),
    Column("answer", Text),
    Column("closed_at", Double),
    Index(None, "state", "quest_id"),
    Index(None, "quest_id"),
    Index(None, "quest_id", "kind"),
)

pushes = numbered(
    "pushes",
    belongs_to("quest_id", "quests", optional=True),
    required("kind", Text),
    required("text", Text),
    Column("slashless", Text),  # The text with `!` in the commands that it advises, if any.
    required("markdown", Boolean),
    Column("files", Json),
    Column("buttons", Json),
    Column("action", Text),
    Column("supersedes", Text),
    Column("subject", Text),
    Column("question_id", Integer),
    Column("question_ids", Json),
    Column("asked_in", Integer),  # The quest whose command it answers, unless that is its own.
    required("created_at", Double),
    Index(None, "quest_id", "kind"),
    Index(None, "asked_in"),
)

deliveries = numbered(
    "deliveries",
    belongs_to("push_id", "pushes"),
    belongs_to("chat_id", "chats"),
    required("state", Text, "pending"),
    Column("reason", Text),
    required("attempts", Integer, 0),
    Column("due_at", Double),
    required("parts_sent", Integer, 0),
    Column("rest", Json),
    UniqueConstraint("push_id", "chat_id"),
    Index(None, "state", "chat_id", "id"),
    Index(None, "chat_id", "id"),
)

parts = numbered(
    "parts",
    belongs_to("delivery_id", "deliveries", index=True),
    required("state", Text),
    required("detail", Text),
    Column("content", Json),  # Of one that may not have arrived, for a retry.
    Index(None, "detail"),
)

# Few jobs are. A query can use their indexes only if it has these very words.
IS_DETACHED = text("origin != 'call'")

jobs = numbered(
    "jobs",
    belongs_to("quest_id", "quests"),
    required("command", Text),
    required("origin", Text),
    Column("workdir", Text),
    required("confined", Boolean),
    Column("timeout", Double),
    Column("step_id", Integer),
    required("state", Text, "starting"),
    required("kill_asked", Boolean, False),
    Column("pid", Integer),
    Column("pid_started", Double),
    Column("exit_code", Integer),
    Column("progress", Json),
    Column("watches", Json),
    Column("silent_since", Double),
    Column("council_run", Integer),
    required("kind", Text, "local"),
    Column("remote", Text),
    Column("handle", Json),
    Column("note", Json),
    Column("name", Text, index=True),
    Column("label", Text),
    required("gpus", Integer, 0),
    Column("cards", Json),
    Column("after", Integer),
    Column("sweep_id", Integer, index=True),
    Column("git_commit", Text),
    Column("environment", Text),
    required("diverged", Boolean, False),
    Column("after_sweep", Integer),
    required("started_at", Double),
    Column("ended_at", Double),
    Index(None, "state", "quest_id"),
    Index(None, "quest_id", "id"),
    *(
        # The migration says the same for PostgreSQL, whose dialect is slow to import.
        Index(name, *columns, sqlite_where=IS_DETACHED)
        for name, columns in (("detached_jobs", ["id"]), ("detached_in_quest", ["quest_id", "id"]))
    ),
)

sweeps = numbered(
    "sweeps",
    belongs_to("quest_id", "quests", index=True),
    required("command", Text),
    required("origin", Text),
    Column("name", Text, index=True),
    required("keep_going", Boolean),
    Column("width", Integer),
    required("state", Text, "running"),
    Column("told", Json),
    Column("succeeded", Boolean),
    Index(None, "state"),
)

patrols = Table(
    "patrols",
    metadata,
    belongs_to("quest_id", "quests", primary_key=True),
    required("due_at", Double),
    required("review_at", Double),
    required("review_gap", Double),
    Column("reviewed", Json),
)

schedules = numbered(
    "schedules",
    belongs_to("person_id", "people", index=True),
    belongs_to("chat_id", "chats"),
    belongs_to("quest_id", "quests", optional=True, index=True),
    required("recurrence", Json),
    required("text", Text),
    required("due_at", Double),
)
