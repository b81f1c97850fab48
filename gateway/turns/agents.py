"""Chooses who takes a quest's turn."""

from core.agents import loop
from core.agents.conversation import Response
from core.language import Phrase
from core.quests.journal import Journal, Obstacle
from core.quests.quests import Quest, Reason
from core.tools.toolbox import Toolbox
from core.tools.turn_desk import TurnDesk
from gateway.services import Services
from gateway.turns import briefing
from gateway.turns.briefing import Facts

NO_MODEL = Phrase(
    "No model is set up yet, so your message is kept until there is one. Add this to config.toml "
    "in the gateway's home and restart questgate:\n\n{example}\n\n/run, /status and pushes work "
    "without one.",
    "还没有配置模型，你的消息已保留，配置后即会处理。请在网关主目录的 config.toml 中"
    "加入以下内容并重启 questgate：\n\n{example}\n\n没有模型时，/run、/status 和推送仍可使用。",
)(example='[model]\nbase_url = "https://api.openai.com/v1"\napi_key = "…"\nname = "…"')


class Agents:
    def __init__(self, services: Services) -> None:
        self._services = services

    def can_run(self, quest: Quest) -> bool:
        return self._services.model is not None

    async def take_turn(self, journal: Journal, facts: Facts) -> Response:
        """Run until the agent's last word, which the caller commits with the turn's end."""
        services = self._services
        if services.model is None:
            raise Obstacle(Reason.MODEL, NO_MODEL)
        brief = await briefing.prepare(services, journal, facts)
        toolbox = Toolbox(TurnDesk(services, journal), brief.tools)
        return await loop.run(services.model, brief.prompt, toolbox, journal)

    async def close(self) -> None:
        """The built-in agent holds nothing between turns."""
