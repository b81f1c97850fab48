"""Chooses who takes a quest's turn."""

from typing import TYPE_CHECKING

from core import imports
from core.acp import choice
from core.acp.programs import BUILT_IN, Program
from core.agents.conversation import Response
from core.errors import Refusal
from core.people import accounts
from core.quests.quests import Quest, Reason
from core.text.language import Phrase, join
from core.turns.journal import Journal, TurnBlocked
from gateway.services import Services
from gateway.turns import built_in
from gateway.turns.briefing import TurnInputs

if TYPE_CHECKING:
    from gateway.turns.outside import OutsideAgents

NO_MODEL = Phrase(
    "No model is set up yet, so your message is kept until there is one.\n"
    "On the gateway's machine, run questgate setup (in a clone: .venv/bin/questgate setup), and "
    "then restart the gateway. Or use a coding agent that you already have: see /agent.\n"
    "Watching runs needs neither: try /run or /attach.",
    "还没有配置模型，你的消息已保留，配置后即会处理。\n"
    "请在网关所在的机器上运行 questgate setup（源码目录中为 .venv/bin/questgate setup），"
    "然后重启网关。也可以用 /agent 选择你已有的编程智能体。\n"
    "监控作业不需要这两者：可以试试 /run 或 /attach。",
)
CHOOSE_ANOTHER = Phrase(
    "Your message is kept until you choose another /agent.",
    "你的消息已保留，用 /agent 另选一个智能体后即会处理。",
)


class Agents:
    def __init__(self, services: Services) -> None:
        self._services, self._settings = services, services.settings.agents
        self._outside: OutsideAgents | None = None

    def can_run(self, quest: Quest) -> bool:
        return bool(self._services.models) or not self._is_built_in(quest)

    async def take_turn(self, journal: Journal, inputs: TurnInputs) -> Response:
        """Run until the agent's last word, which the caller commits with the turn's end."""
        services = self._services
        if not self._is_built_in(journal.quest) and (program := await self._program(journal)):
            return await (await self._outside_agents()).take_turn(program, journal, inputs)
        if not services.models:
            raise TurnBlocked(Reason.MODEL, NO_MODEL)
        return await built_in.take_turn(services, journal, inputs)

    async def close(self) -> None:
        if self._outside:
            await self._outside.close()

    def _is_built_in(self, quest: Quest) -> bool:
        return (quest.agent or self._settings.default) == BUILT_IN

    async def _program(self, journal: Journal) -> Program | None:
        """Checked at every turn, because the owner may have withdrawn it since it was chosen."""
        person = await journal.commit(accounts.person, journal.quest.person_id)
        assert person
        name = journal.quest.agent or choice.default(self._settings, person)
        try:
            return choice.program(self._settings, person, name)
        except Refusal as refusal:
            raise TurnBlocked(Reason.MODEL, join([refusal.text, CHOOSE_ANOTHER])) from None

    async def _outside_agents(self) -> "OutsideAgents":
        if self._outside is None:
            # Both SDKs take a second to load, and an agent may wait no longer for our tools.
            await imports.import_module("gateway.mcp.transport")
            module = await imports.import_module("gateway.turns.outside")
            self._outside = self._outside or module.OutsideAgents(self._services)
        return self._outside
