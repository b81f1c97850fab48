"""Runs each quest's turns, one at a time, and decides what a failure means for the quest."""

import asyncio
import contextlib
import logging

from core.acp import leftovers
from core.agents import loop
from core.agents.models import Rejected, Transient
from core.errors import Refusal, Superseded
from core.hosts import leases
from core.messaging import spool_cleanup
from core.messaging.mailbox import FROM_PEOPLE
from core.quests import quests, workspace
from core.quests.quests import Mode, QuestState, Reason
from core.quests.spending import OverBudget
from core.secrets import scrub
from core.store import Tx
from core.store.signals import Lanes, Topic
from core.text.language import Phrase, say
from core.turns import plan_limits, turns
from core.turns.journal import Journal, TurnBlocked
from core.turns.plan_limits import PlanLimit
from core.turns.turns import Opening
from gateway.patrol.watchdog import Watchdog
from gateway.services import Services
from gateway.turns import briefing
from gateway.turns.agents import Agents
from gateway.turns.briefing import TurnInputs
from gateway.turns.previews import previewing
from gateway.turns.typing import relay_typing, typing_in

log = logging.getLogger(__name__)

CRASHED = Phrase(
    "Parked: the gateway hit an error of its own ({error}). Your message is kept; /resume retries.",
    "已挂起：网关内部出错（{error}）。消息已保留，发送 /resume 重试。",
)


class TurnRunner:
    def __init__(self, services: Services) -> None:
        self._services, self._store = services, services.store
        self._agents = Agents(services)
        config = services.home.config
        self._configured_at = config.stat().st_mtime if config.exists() else 0
        self._watchdog = Watchdog(self._store, services.settings.patrol.hung_turn_seconds)
        self._lanes = Lanes(self._store.signals, Topic.QUEST, self._run)
        self._clock = Lanes(
            self._store.signals, Topic.CLOCK, lambda _: self._store.run(_wake_working)
        )
        self._typing = relay_typing(services)
        self._store.signals.on(Topic.INTERRUPT, self._lanes.interrupt)

    async def start(self) -> None:
        def take_up(tx: Tx) -> None:
            for quest in quests.parked_for(tx, Reason.MODEL):  # The settings may be right now.
                if leases.is_here(tx, quest.host) and self._agents.can_run(quest):
                    quests.change(tx, quest.id, state=QuestState.WORKING, reason=None)
            _wake_working(tx)

        await asyncio.to_thread(leftovers.end_all, self._services.home)
        await self._store.run(take_up)

    async def close(self) -> None:
        await self._clock.close()
        await self._watchdog.close()
        await self._lanes.close()
        await self._typing.close()
        await self._agents.close()

    async def _run(self, quest_id: int) -> None:
        if not (opened := await self._store.run(_open, quest_id)):
            return
        opening, inputs = opened
        journal = Journal(self._store, opening, self._services.settings.limits)
        with (
            contextlib.suppress(Superseded),
            self._watchdog.over(journal),
            typing_in(self._services, inputs.waiting_chat),
        ):
            try:
                async with spool_cleanup.afterwards(self._store, self._services.spool):
                    await self._take_turn(journal, inputs)
            except Superseded:
                raise
            except Exception as error:
                await self._handle_failure(journal, error)
            finally:
                await journal.close()

    async def _handle_failure(self, journal: Journal, error: Exception) -> None:
        """The turn stays open: for another try if the failure may pass, or else for a person."""
        quest, turn = journal.quest, journal.turn
        if isinstance(error, Transient):
            log.warning("Quest %d will try the model again: %s", quest.id, error)
            await journal.commit(turns.retry, quest, turn, error, journal.active_at)
        elif isinstance(error, PlanLimit):
            log.warning("Quest %d waits for its plan's limit to reset: %s", quest.id, error)
            await journal.commit(plan_limits.wait_for_reset, quest, turn, error)
        else:
            obstacle = _why_parked(error)
            log.warning("Quest %d is parked: %s", quest.id, say(obstacle.notice, "en"))
            await journal.commit(turns.suspend, quest, turn, obstacle, self._configured_at)

    async def _take_turn(self, journal: Journal, inputs: TurnInputs) -> None:
        before = journal.turn.fingerprint
        if before is None and (before := await self._fingerprint(journal)) is not None:
            await journal.commit(turns.change, journal.turn.id, fingerprint=before)
        with previewing(self._services, journal, inputs) as note_reply:
            response = await self._agents.take_turn(journal, inputs)
            note_reply(reply := loop.reply_of(response))
        changed = before is not None and await asyncio.to_thread(
            workspace.has_changed,
            journal.quest.boundary(self._services.home),
            before,
            is_awaited=journal.turn.cause in FROM_PEOPLE,
        )
        await journal.finish(
            response.message, response.usage, reply, changed, self._services.councils
        )

    async def _fingerprint(self, journal: Journal) -> str | None:
        """Only an autonomous quest has to show progress."""
        if journal.quest.mode != Mode.AUTONOMOUS:
            return None
        boundary = journal.quest.boundary(self._services.home)
        return await asyncio.to_thread(workspace.fingerprint, boundary)


def _wake_working(tx: Tx) -> None:
    """Take up every working quest. A wait that was set on a clock that was ahead ends now."""
    for quest in quests.in_state(tx, QuestState.WORKING):
        if quest.retry_at and quest.updated_at > tx.now and leases.is_here(tx, quest.host):
            quests.change(tx, quest.id, retry_at=None)
        tx.signal(Topic.QUEST, quest.id)


def _open(tx: Tx, quest_id: int) -> tuple[Opening, TurnInputs] | None:
    opening = turns.begin(tx, quest_id)
    return opening and (opening, briefing.gather(tx, opening.quest, opening.causes))


def _why_parked(error: Exception) -> turns.Obstacle:
    # An error's first line says what it is. The cause below it varies from try to try.
    key = scrub(type(error).__name__ + ":" + str(error).partition("\n")[0])
    if isinstance(error, TurnBlocked):
        return turns.Obstacle(error.reason, error.text, key)
    if isinstance(error, Rejected):
        return turns.Obstacle(Reason.MODEL, error.text, key, error.advice.offers_skip)
    if isinstance(error, Refusal):
        reason = Reason.BUDGET if isinstance(error, OverBudget) else Reason.STUCK
        return turns.Obstacle(reason, error.text, key)
    log.error("A turn failed", exc_info=error)
    return turns.Obstacle(Reason.STUCK, CRASHED(error=repr(error)), key)
