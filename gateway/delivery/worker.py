"""Drains each chat's queue, one send at a time."""

from collections import Counter
from functools import partial
from typing import Any

from connectors.base import Condition, Connector
from core.jobs import jobs
from core.messaging import backlog, chats, deliveries, spool_cleanup, triage
from core.messaging.chats import Chat
from core.messaging.deliveries import WHOLE_TEXT, Delivery, DeliveryState
from core.messaging.messages import (
    Failed,
    Outcome,
    Part,
    Retry,
    Unconfirmed,
)
from core.people.quiet import quiet_until
from core.store import Tx
from core.store.signals import Lanes, Topic
from core.text.language import Phrase
from gateway.delivery.outcomes import Due, hold, record
from gateway.delivery.sending import parts_of, send_first
from gateway.services import Services

MOST_TIMEOUTS = 3
CLOSING_SECONDS = 8  # For a send in flight, which would be repeated if it were cut off.

TIMED_OUT = Phrase(
    "it was sent {count} times, and the platform never answered", "已发送 {count} 次，平台均未应答"
)
NOT_SET_UP = Phrase("connectors.{name} is not set up", "connectors.{name} 尚未配置")
EMPTY = Phrase("it is empty", "内容为空")


class DeliveryWorker:
    def __init__(self, services: Services) -> None:
        self._services, self._store = services, services.store
        self._lanes = Lanes(self._store.signals, Topic.CHAT, self._drain)
        self._clock = Lanes(self._store.signals, Topic.CLOCK, self._wake_working)
        self._timeouts: Counter[int] = Counter()  # In a row, by delivery.
        self._closing = False

    async def start(self) -> None:
        """Nothing is sent before its connector starts, which signals what has waited."""

    async def close(self) -> None:
        self._closing = True
        await self._clock.close()
        await self._lanes.close(grace=CLOSING_SECONDS)

    async def _wake_working(self, _: int) -> None:
        await self._store.run(deliveries.cancel_retry_waits, self._services.held)

    async def _drain(self, chat_id: int) -> None:
        due = await self._store.run(self._choose, chat_id)
        while due and not self._closing:
            # A long text's file belongs to its delivery alone, and goes when that is over.
            own = {part["file"] for part in due.row.rest or ()}
            own -= {None, WHOLE_TEXT, *(due.row.files or ())}
            async with spool_cleanup.afterwards(self._store, self._services.spool, own):
                parts = await parts_of(self._services, due)
                outcome = await send_first(self._services, due, parts) if parts else Failed(EMPTY)
                due.connector.health.note_send(outcome)
                due = await self._store.run(self._record, due, parts, self._bound(due, outcome))

    def _bound(self, due: Due, outcome: Outcome) -> Outcome:
        """A platform that is in touch, but times out on each send, is probably showing each."""
        count = self._timeouts.pop(due.row.id, 0) + 1
        in_touch = due.connector.health.condition == Condition.CONNECTED
        if in_touch and isinstance(outcome, Retry) and outcome.timed_out:
            if count == MOST_TIMEOUTS:
                return Unconfirmed(TIMED_OUT(count=count))
            self._timeouts[due.row.id] = count
        return outcome

    def _choose(self, tx: Tx, chat_id: int) -> Due | None:
        """Tidy the chat's queue, and return what to send now."""
        if not (queue := deliveries.queue(tx, chat_id)):
            return None
        chat = chats.get(tx, chat_id)
        connector = self._services.connectors.get(chat.connector)
        if connector is None:
            for row in queue:
                if row.state == DeliveryState.PENDING:
                    hold(tx, chat, row, NOT_SET_UP(name=chat.connector), 0)
            return None
        if chat.connector not in self._services.held:  # It is signalled again once it is.
            return None
        if any(_hold_is_over(row, tx.now) for row in queue):
            deliveries.reopen(tx, chat, heard=False)
            return self._choose(tx, chat_id)
        now = _circumstances(tx, chat, connector, queue)
        plan = triage.triage(queue, now)
        deliveries.fold(tx, plan.fold, "superseded")
        for row, reason, until in plan.hold:
            hold(tx, chat, row, reason, until)
        if len(plan.send) > 1:
            deliveries.merge(tx, chat, plan.send)
        if plan.fold or plan.hold or len(plan.send) > 1:
            return self._choose(tx, chat_id)
        if plan.send:
            most = triage.most_parts(plan.send[0], now, connector.capabilities.max_parts)
            is_last_news = now.sends_left == 2 and now.keeps_last_send_from(plan.send[0])
            return Due(chat, connector, plan.send[0], most, is_last_news)
        ends_of_holds = (row.due_at for row in queue if row.state == DeliveryState.HELD)
        if times := list(filter(None, (plan.again_at, *ends_of_holds))):
            tx.signal(Topic.CHAT, chat.id, min(times))
        return None

    def _record(self, tx: Tx, due: Due, parts: list[Part], outcome: Outcome) -> Due | None:
        record(tx, due, parts, outcome)
        return self._choose(tx, due.chat.id)


def _hold_is_over(row: Delivery, now: float) -> bool:
    return row.state == DeliveryState.HELD and row.due_at is not None and row.due_at <= now


def _circumstances(
    tx: Tx, chat: Chat, connector: Connector[Any], queue: list[Delivery]
) -> triage.SendConditions:
    limits, morning = connector.capabilities, None
    may_wait = limits.rings and any(row.kind in triage.CAN_WAIT_FOR_MORNING for row in queue)
    if may_wait and (person := chats.person_of(tx, chat)) and person.quiet:
        morning = quiet_until(person, tx.now, chat.heard_at)
    left = connector.sends_left(chat.address)
    return triage.SendConditions(
        chat.closed,
        left,
        limits.send_budget,
        morning,
        chat.heard_at,
        expects_more=not triage.can_spare(left) and _expects_more(tx, chat),
        rings=limits.rings,
        awaits_answer=connector.awaits_answer(chat.address),
        time=tx.now,
        pause=partial(connector.pause, chat.address),
    )


def _expects_more(tx: Tx, chat: Chat) -> bool:
    at_work = {job.quest_id for job in jobs.all_live(tx)}
    return bool(backlog.unanswered(tx, chat.id)) or any(
        chats.is_following(tx, chat.id, quest_id) for quest_id in at_work
    )
