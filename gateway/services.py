"""What the gateway's parts share."""

from dataclasses import dataclass
from typing import Any

from connectors.base import Connector
from core.agents.models import Model
from core.people.tokens import Tokens
from core.tools.tool import Workshop
from gateway.settings import Settings
from prompts.copies import Copies


@dataclass(frozen=True)
class Services(Workshop):
    settings: Settings
    prompts: Copies
    tokens: Tokens
    model: Model | None
    connectors: dict[str, Connector[Any]]
    host: str  # This machine's name.
    url: str  # Where programs on this machine reach the gateway.
