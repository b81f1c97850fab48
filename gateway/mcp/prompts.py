"""Skills as MCP prompts, read from their files at each request."""

import asyncio

import mcp_types as mcp
from mcp import MCPError

from core.errors import Refusal
from core.quests.quests import Quest
from core.skills.skill import Skill
from core.tools.skills import body_for
from gateway.mcp.callers import Caller
from gateway.services import Services


class Prompts:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def list(self, caller: Caller) -> mcp.ListPromptsResult:
        skills = await self._skills(caller, await self._quest(caller))
        prompts = [
            mcp.Prompt(name=name, title=skill.label, description=skill.description)
            for name, skill in skills.items()
        ]
        return mcp.ListPromptsResult(prompts=prompts)

    async def get(self, caller: Caller, name: str) -> mcp.GetPromptResult:
        quest = await self._quest(caller)
        if (skill := (await self._skills(caller, quest)).get(name)) is None:
            raise MCPError(mcp.INVALID_PARAMS, f"Unknown prompt: {name}")
        text = body_for(skill, self._services.home.quest(quest.id)) if quest else skill.body
        message = mcp.PromptMessage(role="user", content=mcp.TextContent(text=text))
        return mcp.GetPromptResult(description=skill.description, messages=[message])

    async def _quest(self, caller: Caller) -> Quest | None:
        try:
            return await self._services.store.run(caller.find)
        except Refusal as refusal:
            raise MCPError(mcp.INVALID_PARAMS, str(refusal)) from None

    async def _skills(self, caller: Caller, quest: Quest | None) -> dict[str, Skill]:
        person_id = quest.person_id if quest else caller.bearer.subject
        return (await asyncio.to_thread(self._services.skills.of, person_id)).skills
