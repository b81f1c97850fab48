"""The hosts, which of them holds each connector, and the files that they pass to each other."""

from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, Table, Text

from core.store.schema import metadata, required

hosts = Table(
    "hosts",
    metadata,
    Column("name", Text, primary_key=True),
    required("home", Text),
    Column("run", Text),  # Names the process that may commit as this host.
    required("expires_at", Double),  # On the database's clock.
    required("is_missed", Boolean, False),  # People have been told that it is down.
)

holders = Table(
    "holders",
    metadata,
    Column("connector", Text, primary_key=True),
    required("run", Text),
)

spooled = Table(
    "spooled",
    metadata,
    Column("entry", Text, primary_key=True),
    Column("piece", Integer, primary_key=True),
    required("data", LargeBinary),
)
