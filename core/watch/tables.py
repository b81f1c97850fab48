"""The tables of watching."""

from sqlalchemy import Double, Table, Text

from core.store.schema import belongs_to, metadata, required

readings = Table(
    "readings",
    metadata,
    belongs_to("job_id", "jobs", primary_key=True),
    required("state", Text),  # JSON as text, since PostgreSQL's own type refuses NaN.
)

timers = Table(
    "timers",
    metadata,
    belongs_to("quest_id", "quests", primary_key=True),
    required("due_at", Double),
    required("note", Text),
)
