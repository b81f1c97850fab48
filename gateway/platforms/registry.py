"""Finds a connector by its entry point, and checks its table of settings."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from connectors.base import Connector, ConnectorSettings
from core.errors import Refusal
from gateway import settings


def connector_class(name: str) -> type[Connector[Any]]:
    known = entry_points(group="questgate.connectors")
    if name not in known.names:
        advice = settings.suggestion(name, known.names)
        raise Refusal(f"connectors.{name} in config.toml is not a connector. {advice}")
    found: type[Connector[Any]] = known[name].load()
    return found


def checked_connector(
    name: str, table: Mapping[str, Any]
) -> tuple[type[Connector[Any]], ConnectorSettings]:
    kind = connector_class(name)
    return kind, settings.check(kind.Settings, table, "connectors", name)
