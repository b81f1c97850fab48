"""Starts an outside agent for a turn, in the conversation that it had before."""

import asyncio
import sys

from core.acp import SERVER_NAME, Json, failures, launch, permissions, sessions
from core.acp.connection import AgentConnection
from core.acp.failures import AgentError
from core.acp.leftovers import AgentProcesses
from core.acp.pool import Pool
from core.acp.programs import Program, located
from core.acp.sessions import Session
from core.acp.state_copy import StateCopy
from core.agents.conversation import Response
from core.errors import Refusal
from core.jobs.shell import NeedsApproval
from core.messaging.mailbox import Cause
from core.people import OWNER
from core.people.tokens import Scope
from core.quests import questions, quests
from core.quests.questions import ALLOW, DENY, About
from core.quests.quests import Quest, Reason
from core.store import Tx
from core.text.language import Phrase
from core.tools.shell import MAY_I
from core.turns.journal import Journal, TurnBlocked
from gateway.services import Services
from gateway.turns import briefing
from gateway.turns.briefing import Briefing, TurnInputs
from gateway.turns.outside_turn import OutsideTurn
from prompts import blocks

START_SECONDS = 120
_OWN_TOOLS = blocks.Block("own-tools", sessions.TOOLS)

NEEDS_APPROVAL = Phrase(
    "Parked: {name} has a shell of its own, so it starts only once you allow one. Your message is "
    "kept; /resume asks again.",
    "已挂起：{name} 自带 shell，需经你允许才能启动。你的消息已保留，发送 /resume 可重新询问。",
)


class OutsideAgents:
    def __init__(self, services: Services) -> None:
        self._services, self._settings = services, services.settings.agents
        self._pool = Pool(services.store.signals, self._settings.idle_seconds)

    async def take_turn(self, program: Program, journal: Journal, inputs: TurnInputs) -> Response:
        services, quest_id = self._services, journal.quest.id
        await journal.commit(permissions.withdraw, quest_id)  # Any that a crash left open.
        is_confined = await self._check(program, journal, inputs)
        brief = await briefing.prepare(services, journal, inputs, is_outside=True)
        brief = brief._replace(blocks=[*brief.blocks, _OWN_TOOLS])
        if not is_confined or journal.quest.person_id != OWNER:
            return await self._converse(program, journal, brief)
        async with StateCopy(program, services.home).sharing_login():
            return await self._converse(program, journal, brief)

    async def close(self) -> None:
        await self._pool.close()

    async def _converse(self, program: Program, journal: Journal, brief: Briefing) -> Response:
        services, quest_id = self._services, journal.quest.id
        link = await self._pool.take(quest_id, program.name)
        link = link or await self._start(program, journal)
        try:
            session = await self._join(link, journal, brief)
            response = await OutsideTurn(services, journal, link, session).run(brief)
        except BaseException as error:
            self._pool.discard(quest_id, link)
            if isinstance(error, AgentError):
                raise failures.classify(program, error) from None
            raise
        self._pool.put_back(quest_id, link)
        return response

    async def _check(self, program: Program, journal: Journal, inputs: TurnInputs) -> bool:
        """Whether it will be confined. Parks the quest if it may not run."""

        def ask(tx: Tx) -> None:
            is_open = any(question.kind == About.SHELL for question in inputs.open_questions)
            if not is_open and inputs.cause != Cause.ANSWER:
                questions.ask(tx, journal.quest.id, About.SHELL, MAY_I, [ALLOW, DENY])

        await journal.before_call()
        try:
            return launch.confines(program, journal.quest, self._services.shell)
        except NeedsApproval:
            await journal.commit(ask)
            raise TurnBlocked(Reason.QUESTION, NEEDS_APPROVAL(name=program.name)) from None
        except Refusal as refusal:
            raise TurnBlocked(Reason.MODEL, refusal.text) from None

    async def _start(self, program: Program, journal: Journal) -> AgentConnection:
        services = self._services
        hidden = await journal.commit(quests.workdirs_of_others, journal.quest.person_id)
        for other in self._settings.every_program:
            hidden += [path.resolve() for path in located(other.state)]
        prepared = await asyncio.to_thread(
            launch.prepare, program, journal.quest, services.shell, services.home, hidden
        )
        leftovers = await asyncio.to_thread(AgentProcesses, services.home, journal.quest.id)
        return await AgentConnection.start(program, prepared, leftovers)

    async def _join(self, link: AgentConnection, journal: Journal, brief: Briefing) -> Session:
        """Enter the quest's conversation with this agent, or a new one if that is gone."""
        quest, name = journal.quest, link.program.name
        session = await journal.commit(sessions.get, quest.id, name)
        if session and session.key == link.session:
            return session
        steady = [block for block in brief.blocks if block.name not in blocks.CHANGING]
        system, marks = blocks.news(steady, {})
        patience = min(START_SECONDS, self._settings.silence_seconds)
        try:
            async with asyncio.timeout(patience):
                await link.initialize()
                setup = self._setup(link, quest, system)
                if session and await link.resume(session.key, setup):
                    return session
                await link.begin(setup)
        except TimeoutError:
            raise failures.hung(link.program, patience) from None
        known = marks if "systemPrompt" in setup else {}
        session = Session(quest.id, name, link.session, blocks=known)
        await journal.commit(sessions.save, session)
        return session

    def _setup(self, link: AgentConnection, quest: Quest, system: str) -> Json:
        boundary = quest.boundary(self._services.home)
        # Research works on a copy, so a stray relative path must not land in the project.
        cwd, *others = boundary.roots if quest.stage else boundary.roots[::-1]
        setup: Json = {
            "cwd": str(cwd),
            "mcpServers": [self._server(link, quest)],
            "_meta": dict(link.program.session_meta),
        }
        if link.can("session", "systemPrompt"):  # There it outlasts the agent's own compaction.
            content = [{"type": "text", "text": system}]
            setup["systemPrompt"] = {"mode": "append", "content": content}
        if others and link.can("session", "additionalDirectories"):
            setup["additionalDirectories"] = [str(folder) for folder in others]
        return setup

    def _server(self, link: AgentConnection, quest: Quest) -> Json:
        url, token = self._services.url, self._services.tokens.issue(Scope.AGENT, quest.id)
        if link.can("mcp", "http"):
            headers = [{"name": "Authorization", "value": f"Bearer {token}"}]
            return {"name": SERVER_NAME, "type": "http", "url": f"{url}/mcp", "headers": headers}
        env = [{"name": "QUESTGATE_URL", "value": url}, {"name": "QUESTGATE_TOKEN", "value": token}]
        words = ["-Im", "questgate", "mcp"]
        return {"name": SERVER_NAME, "command": sys.executable, "args": words, "env": env}
