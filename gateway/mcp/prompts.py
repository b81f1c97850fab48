"""Skills as MCP prompts, read from their files at each request."""

import asyncio

import mcp_types as mcp
from mcp import MCPError

from core.errors import Refusal
from core.skills.skill import Skill
from gateway.mcp.callers import Caller
from gateway.services import Services


class Prompts:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def list(self, caller: Caller) -> mcp.ListPromptsResult:
        return mcp.ListPromptsResult(
            prompts=[
                mcp.Prompt(name=name, title=skill.label, description=skill.description)
                for name, skill in (await self._skills(caller)).items()
            ]
        )

    async def get(self, caller: Caller, name: str) -> mcp.GetPromptResult:
        if (skill := (await self._skills(caller)).get(name)) is None:
            raise MCPError(mcp.INVALID_PARAMS, f"Unknown prompt: {name}")
        message = mcp.PromptMessage(role="user", content=mcp.TextContent(text=skill.body))
        return mcp.GetPromptResult(description=skill.description, messages=[message])

    async def _skills(self, caller: Caller) -> dict[str, Skill]:
        try:
            quest = await self._services.store.run(caller.find)
        except Refusal as refusal:
            raise MCPError(mcp.INVALID_PARAMS, str(refusal)) from None
        person_id = quest.person_id if quest else caller.bearer.subject
        return (await asyncio.to_thread(self._services.skills.of, person_id)).skills
