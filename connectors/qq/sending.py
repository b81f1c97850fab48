"""Gets one message out: as a reply, else proactively, else as a wake-up, or else holds it."""

import time
from collections import Counter

from botpy import BotAPI

from connectors.base import Gateway, Json
from connectors.qq import formatting, media, notices
from connectors.qq.alerts import Alerts
from connectors.qq.errors import ErrorKind, QQError
from connectors.qq.ledger import Claim, Ledger
from connectors.qq.settings import QQSettings
from connectors.qq.transport import Transport
from connectors.rate_limit import RateLimiter
from core.messaging.messages import (
    Address,
    Failed,
    Held,
    Kind,
    Outbound,
    Outcome,
    Priority,
    Retry,
    Sent,
    TooLong,
    Unconfirmed,
)
from core.messaging.triage import can_spare

MINOR = (Kind.RECEIPT, Kind.PROGRESS)
MOST_UPLOADS = 3
PLAIN_AFTER, MOST_STRIKES = 2, 8  # Unknown codes in a row.
TYPING_SECONDS = 60
RATE_PAUSE, SET_UP_PAUSE, SILENCED_PAUSE = 10, 60, 600
_ROUTE_CLOSED = (ErrorKind.NOT_PROACTIVE, ErrorKind.TICKET_SPENT)
_RETRYABLE = (
    ErrorKind.TRANSIENT,
    ErrorKind.TIMED_OUT,
    ErrorKind.UNKNOWN,
    ErrorKind.TOO_FAST,
    ErrorKind.STALE_TOKEN,
    ErrorKind.SET_UP,
)


class Sender:
    def __init__(
        self,
        settings: QQSettings,
        gateway: Gateway,
        transport: Transport,
        ledger: Ledger,
        alerts: Alerts,
    ) -> None:
        self._gateway, self._transport = gateway, transport
        self._ledger, self._alerts = ledger, alerts
        self._api = BotAPI(transport)
        self._typing_until: dict[Address, float] = {}
        self._strikes: Counter[str] = Counter()  # By message.
        # At most 8 + 12 in any minute, which is what QQ allows of proactive messages.
        self._limiter = RateLimiter(5.1, 8, reserve=2) if settings.rate_limit else None

    def pause(self, chat: Address, priority: Priority) -> float | None:
        if not self._limiter:
            return None
        replies = self._ledger[chat].replies_left(time.time())
        is_reply = can_spare(replies) or (replies and priority != Priority.NEWS)
        return 0 if is_reply else self._limiter.pause(chat.key, priority)

    async def send(self, message: Outbound) -> Outcome:
        self._typing_until.pop(message.chat, None)
        strikes = self._strikes.pop(message.key, 0)
        for uploads_left in reversed(range(MOST_UPLOADS)):
            try:
                outcome = await self._route(message, await self._body(message, strikes))
            except QQError as error:
                if error.kind == ErrorKind.TRANSFER and uploads_left:
                    continue
                if error.kind == ErrorKind.UNKNOWN and strikes + 1 < MOST_STRIKES:
                    self._strikes[message.key] = strikes + 1
                    return Retry(error.text)
                return await self._after(error, message.chat)
            break
        if isinstance(outcome, Sent):
            self._alerts.clear(message.chat)
            self._alerts.clear()
        return outcome

    async def typing(self, chat: Address) -> None:
        """The typing mark costs a reply, so it is shown only while enough are left."""
        now, budget = time.time(), self._ledger[chat]
        if chat.is_group or self._typing_until.get(chat, 0) > now:
            return
        if can_spare(budget.replies_left(now)) and (claim := budget.spend(now)):
            self._typing_until[chat] = now + TYPING_SECONDS
            await self._save(chat)
            notice = {"input_type": 1, "input_second": TYPING_SECONDS}
            body = {"msg_type": formatting.TYPING, "input_notify": notice}
            await self._transport.post(chat, "messages", body | _as_reply(claim))

    async def _body(self, message: Outbound, strikes: int) -> Json:
        if not message.file:
            if strikes >= PLAIN_AFTER:
                return formatting.plainest(message.part)
            return formatting.richest(message.part, message.buttons)
        info = await media.upload(self._transport, message.chat, message.file)
        return {"msg_type": formatting.MEDIA, "media": {"file_info": info}}

    async def _route(self, message: Outbound, body: Json) -> Outcome:
        chat, budget = message.chat, self._ledger[message.chat]
        if outcome := await self._reply(message, body):
            return outcome
        if self._limiter:
            await self._limiter.wait(chat.key)
        try:
            outcome = await self._post(message, body, {})
        except QQError as error:
            if error.kind not in (*_ROUTE_CLOSED, ErrorKind.BLOCKED):
                raise
            await self._note_proactive(chat, False)
            if budget.replies_left(time.time()):  # The outbox decides who gets the last ones.
                return Retry(notices.PROACTIVE_OFF, 0)
            if error.kind == ErrorKind.BLOCKED:
                raise
            return await self._wake_up(message, body)
        await self._note_proactive(chat, True)
        return outcome

    async def _reply(self, message: Outbound, body: Json) -> Outcome | None:
        """None if no reply is left for this message."""
        budget = self._ledger[message.chat]
        earlier = budget.claim if budget.claimed_for == message.key else None
        while claim := earlier or await self._claim(message):
            try:
                return await self._post(message, body, _as_reply(claim))
            except QQError as error:
                if error.kind in _RETRYABLE:  # The next attempt makes the same claim.
                    raise
                if error.kind == ErrorKind.DUPLICATE and earlier:
                    return Sent(f"{claim.id}#{claim.seq}")
                budget.claim = earlier = None
                if error.kind in _ROUTE_CLOSED:
                    budget.retire(claim)
                elif error.kind != ErrorKind.DUPLICATE:
                    budget.refund(claim)
                    raise
            finally:
                if budget.claim is None:
                    await self._save(message.chat)
        return None

    async def _claim(self, message: Outbound) -> Claim | None:
        now, budget = time.time(), self._ledger[message.chat]
        if message.kind in MINOR and budget.proactive and not can_spare(budget.replies_left(now)):
            return None  # Proactive sends can stop at any time, and the answer must still arrive.
        if claim := budget.spend(now):
            budget.claim, budget.claimed_for = claim, message.key
            await self._save(message.chat)
        return claim

    async def _wake_up(self, message: Outbound, body: Json) -> Outcome:
        if message.chat.is_group:
            return Held(notices.PROACTIVE_OFF)
        if message.kind in MINOR:  # The outbox now sets it aside, and the chat stays open.
            return Retry(notices.PROACTIVE_OFF, 0)
        try:
            return await self._post(message, body, {"is_wakeup": True})
        except QQError as error:
            if error.kind not in (*_ROUTE_CLOSED, ErrorKind.PERMANENT):
                raise
        return Held(notices.PROACTIVE_OFF, self._ledger[message.chat].next_wake_up(time.time()))

    async def _post(self, message: Outbound, body: Json, route: Json) -> Outcome:
        """Send by one route, in ever plainer forms."""
        try:
            answer = await self._call(message.chat, body | route)
        except QQError as error:
            if error.kind == ErrorKind.IN_AUDIT:
                return Sent(message.key)
            if plainer := formatting.plainer(message.part, body, error.kind):
                return await self._post(message, plainer, route)
            raise
        if not answer.get("id"):
            return Unconfirmed(notices.NO_ID)
        # A quote names the message by `ref_idx`.
        return Sent(str((answer.get("ext_info") or {}).get("ref_idx") or answer["id"]))

    async def _call(self, chat: Address, body: Json) -> Json:
        if "is_wakeup" in body:
            return await self._transport.post(chat, "messages", body)
        post = self._api.post_group_message if chat.is_group else self._api.post_c2c_message
        answer: Json = await post(chat.key, **{"msg_seq": None} | body)
        return answer

    async def _after(self, error: QQError, chat: Address) -> Outcome:
        match error.kind:
            case ErrorKind.TRANSIENT | ErrorKind.STALE_TOKEN | ErrorKind.PART_NOT_READY:
                return Retry(error.text)
            case ErrorKind.TIMED_OUT:
                return Retry(error.text, timed_out=True)
            case ErrorKind.TOO_FAST:
                return Retry(error.text, RATE_PAUSE)
            case ErrorKind.SET_UP:
                await self._alerts.tell_once(error.text)
                return Retry(error.text, SET_UP_PAUSE)
            case ErrorKind.NOT_PERMITTED:
                await self._alerts.tell_once(error.text)
                return Held(error.text, SILENCED_PAUSE)
            case ErrorKind.SILENCED:
                await self._alerts.tell_once(error.text, chat)
                return Held(error.text, SILENCED_PAUSE)
            case ErrorKind.BLOCKED | ErrorKind.NOT_PROACTIVE:
                return Held(error.text)
            case ErrorKind.TOO_LONG:
                return TooLong()
        return Failed(error.text)

    async def _note_proactive(self, chat: Address, works: bool) -> None:
        if self._ledger[chat].proactive != works:
            self._ledger[chat].proactive = works
            await self._save(chat)

    async def _save(self, chat: Address) -> None:
        await self._gateway.commit(state=self._ledger.snapshot(chat))


def _as_reply(claim: Claim) -> Json:
    return {claim.anchor: claim.id, "msg_seq": claim.seq}
