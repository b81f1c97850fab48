"""The HTTP API. Each module here is one subject, and none is imported before the first call."""

SUBJECTS = (
    "quests",
    "messages",
    "events",
    "jobs",
    "files",
    "memory",
    "spend",
    "research",
    "outbox",
    "connectors",
    "login",
    "people",
)
