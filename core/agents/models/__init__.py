"""Calling a model over HTTP, in the OpenAI or the Anthropic format."""

from core.agents.models.client import Model
from core.agents.models.errors import ModelError, Overflow, Rejected, Transient
from core.agents.models.settings import ModelSettings

__all__ = ["Model", "ModelError", "ModelSettings", "Overflow", "Rejected", "Transient"]
