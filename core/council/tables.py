"""The tables of councils. Personas and templates themselves are files."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Text, UniqueConstraint

from core.store.schema import Json, belongs_to, numbered, required

runs = numbered(
    "council_runs",
    belongs_to("quest_id", "quests", index=True),
    belongs_to("person_id", "people"),
    required("council", Text),
    Column("version", Integer),
    required("question", Text),
    required("by_agent", Boolean),
    required("state", Text, "running"),
    Column("error", Text),
    Column("setup", Json),
    required("round", Integer, 0),
    required("allowances", Integer, 1),
    required("stopped_agent", Boolean, False),
    Column("feedback", Text),
    Column("decision", Text),
    Column("accepted", Boolean),
    required("created_at", Double),
    Column("ended_at", Double),
    Index(None, "quest_id", "ended_at"),
    Index(None, "state"),
    Index(None, "person_id", "council"),
    Index(None, "person_id", "id"),
)

nodes = numbered(
    "council_nodes",
    belongs_to("run_id", "council_runs", index=True),
    required("round", Integer),
    required("step", Text),
    required("role", Text),
    required("member", Text),
    required("name", Text),
    Column("replaces", Text),
    required("state", Text, "pending"),
    required("starts", Integer, 0),
    required("approved", Boolean, False),
    Column("question_id", Integer, index=True),
    Column("output", Json),
    Column("error", Text),
    required("tokens", BigInteger, 0),
    required("cost", Double, 0.0),
    Column("started_at", Double),
    Column("ended_at", Double),
)

versions = numbered(
    "council_versions",
    belongs_to("person_id", "people"),
    required("council", Text),
    required("version", Integer),
    required("template", Json),
    UniqueConstraint("person_id", "council", "version"),
)

tallies = numbered(
    "council_tallies",
    belongs_to("person_id", "people"),
    required("subject", Text),
    required("figures", Json),
    UniqueConstraint("person_id", "subject"),
)

suggestions = numbered(
    "council_suggestions",
    belongs_to("person_id", "people"),
    required("member", Text),
    required("tag", Text),
    required("is_open", Boolean, True),
    UniqueConstraint("person_id", "member", "tag"),
)
