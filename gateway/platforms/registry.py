"""Finds a connector by its entry point, and checks its table of settings."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from connectors.base import Connector, ConnectorSettings
from core.errors import Refusal
from core.files.home import Home
from gateway import settings


@cache
def installed() -> EntryPoints:
    """The first call reads every installed package's metadata."""
    return entry_points(group="questgate.connectors")


def connector_class(name: str) -> type[Connector[Any]]:
    known = installed()
    if name not in known.names:
        advice = settings.suggestion(name, known.names)
        raise Refusal(f"connectors.{name} in config.toml is not a connector. {advice}")
    found: type[Connector[Any]] = known[name].load()
    return found


def checked_connector(name: str, table: Mapping[str, Any]) -> ConnectorSettings:
    return settings.check(connector_class(name).Settings, table, "connectors", name)


def checked_settings(home: Home) -> settings.Settings:
    """A home's settings, unless they or any connector's table would stop the gateway."""
    chosen = settings.load(home)
    for name, table in chosen.connectors.items():
        checked_connector(name, table)
    return chosen
