"""Anthropic's messages."""

from typing import ClassVar

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider

from core.agents.models.library.client import LibraryClient
from core.agents.models.transport import ANTHROPIC_VERSION
from core.agents.models.wire import Json

_MODEST_OUTPUT = 8192  # For a server that refuses the usual limit.
_COUNTS = {"input_tokens": 1, "output_tokens": 1}


class Client(LibraryClient):
    path = "/messages"
    sample: ClassVar[list[Json]] = [
        {"type": "message_start", "message": {"model": "", "usage": _COUNTS}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "a"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": _COUNTS},
    ]

    def _make_model(self) -> AnthropicModel:
        sdk = AsyncAnthropic(
            api_key="unused",  # Without one, the SDK looks for credentials on this machine.
            base_url=self.settings.address,
            default_headers=ANTHROPIC_VERSION,
            http_client=self._http,
            max_retries=0,
            timeout=None,
        )
        provider = AnthropicProvider(anthropic_client=sdk)
        profile = ModelProfile(json_schema_transformer=None)  # Only strict tools need one.
        return AnthropicModel(self.settings.name, provider=provider, profile=profile)

    def _options(self) -> AnthropicModelSettings:
        extra = self.settings.extra_body
        return AnthropicModelSettings(
            max_tokens=_MODEST_OUTPUT if self._uses_workaround else self.settings.output_limit,
            extra_body=extra | {"model": self.settings.name},
            anthropic_cache_tool_definitions="cache_control" not in extra,  # Four marks at most.
            anthropic_cache_instructions=True,
            anthropic_cache_messages=True,
        )

    def _has_workaround_for(self, complaint: str) -> bool:
        is_ours = not self.settings.max_output_tokens
        return "max_tokens" in complaint and is_ours and self.settings.output_limit > _MODEST_OUTPUT
