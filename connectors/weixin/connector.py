"""Polling, sending, and the state of the login."""

import asyncio
import contextlib
import hashlib
import logging
import time
from collections.abc import AsyncIterator
from functools import cached_property
from typing import TYPE_CHECKING

from connectors.base import Condition, Host
from connectors.login import Guide, LoginConnector
from connectors.weixin import notices, updates
from connectors.weixin.api import (
    INVALID,
    LOGGED_OUT,
    REFUSED,
    Api,
    Declined,
    Json,
    Silence,
    WeixinError,
)
from connectors.weixin.formatting import readable
from connectors.weixin.login import QrLogin
from connectors.weixin.settings import WeixinSettings
from connectors.weixin.typing import Typing
from connectors.weixin.windows import BUDGET, Window, Windows
from core.language import is_chinese, say
from core.messaging.messages import (
    Address,
    Attachment,
    Capabilities,
    Failed,
    Held,
    Inbound,
    Outbound,
    Outcome,
    Part,
    Retry,
    Sent,
    Unconfirmed,
)

if TYPE_CHECKING:
    from connectors.weixin.media import Cdn

log = logging.getLogger(__name__)

HOUR = 3600  # Trying again sooner after -2 or -14 is known to lengthen the block.
POLL_SECONDS, POLL_MARGIN = 35, 10
SEND_GAP = 1
MOST_STRIKES = 5


class Weixin(LoginConnector[WeixinSettings]):
    name = "weixin"
    Settings = WeixinSettings
    # Weixin takes 2000 characters. The rest is room for `notices.LAST_SEND`.
    capabilities = Capabilities(
        max_chars=1920, max_file_bytes=50 << 20, max_parts=4, send_budget=BUDGET
    )

    def __init__(self, settings: WeixinSettings, host: Host) -> None:
        super().__init__(settings, host)
        self._login = hashlib.sha256(settings.bearer.encode()).hexdigest()[:16]
        self._bot = settings.bot_id or self._login
        self._api = Api(settings)
        self._typing = Typing(self._api)
        self._windows = Windows(host.state if host.state.get("bot") == self._bot else {})
        self._unstored: Json | None = None  # Weixin may never hand a batch out again.
        self._sent_at: dict[str, float] = {}
        self._strikes: dict[str, int] = {}
        if not settings.bearer:
            self.health.unwell(notices.LOGIN_NEEDED, Condition.LOGIN_NEEDED)

    @classmethod
    async def log_in(cls, settings: WeixinSettings, guide: Guide) -> dict[str, str]:
        return await QrLogin(settings, guide).run()

    async def listen(self) -> None:
        if not self.settings.bearer:
            return
        if self.host.state.get("bot") != self._bot:  # The cursor and tokens were another bot's.
            await self.host.commit(state=dict.fromkeys(self.host.state) | {"bot": self._bot})
        seconds: float = POLL_SECONDS
        while True:
            try:
                if not self._unstored:
                    self._unstored = await self._poll(seconds + POLL_MARGIN)
            except WeixinError as error:
                await self._recover_from(error)
                continue
            batch = self._unstored
            await self._accept(batch)
            self._unstored = None
            await self._connected()
            seconds = max(batch.get("longpolling_timeout_ms") or 0, 0) / 1000 or POLL_SECONDS

    async def send(self, message: Outbound) -> Outcome:
        if self.health.condition == Condition.LOGIN_NEEDED:
            return Held(notices.LOGIN_NEEDED)
        user = message.chat.key
        if not (window := self._windows.of(user)).token:
            return Held(notices.NOT_HEARD)
        try:
            item = await self._cdn.upload(user, message.file) if message.file else None
        except WeixinError as error:
            if isinstance(error, Declined) and error.code == REFUSED:
                return Failed(notices.NO_UPLOADS)
            return await self._after_failure(user, error)
        if self.settings.rate_limit and window.used:
            await asyncio.sleep(self._sent_at.get(user, 0) + SEND_GAP - time.monotonic())
        token = window.token
        try:
            answer = await self._post(message, item or _text_item(message, window), token)
        except WeixinError as error:
            return await self._after_failure(user, error)
        self._typing.hide(user)
        self._strikes.pop(user, None)
        if window.token == token:  # Or else they wrote meanwhile, and the new budget is whole.
            window.used, window.refusals = window.used + 1, 0
            await self.host.commit(state=self._windows.stored(user))
        if message_id := answer.get("message_id"):
            return Sent(str(message_id))
        if self.host.state.get("warned_at", 0) < time.time() - 24 * HOUR:
            log.warning(say(notices.SUPPRESSED, "en"))
            await self.host.commit(state={"warned_at": time.time()})
            await self.host.tell_owner(notices.SUPPRESSED)
        return Unconfirmed(notices.NO_ID)

    def format(self, label: str, text: str, markdown: bool) -> Part:
        return Part("\n".join(readable(each) for each in (label, text) if each), markdown=True)

    def sends_left(self, chat: Address) -> int:
        return self._windows.of(chat.key).left

    async def typing(self, chat: Address) -> None:
        if self.health.condition != Condition.LOGIN_NEEDED:
            await self._typing.show(chat.key, self._windows.of(chat.key).token)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return self._cdn.download(attachment)

    async def close(self) -> None:
        self._typing.close()
        if self.health.condition == Condition.CONNECTED:
            with contextlib.suppress(WeixinError, TimeoutError):
                await asyncio.wait_for(self._api.call("msg/notifystop", {}), 0.5)
        await self._api.aclose()

    @cached_property
    def _cdn(self) -> "Cdn":
        from connectors.weixin.media import Cdn  # Only files need `cryptography`.

        return Cdn(self.settings, self._api)

    async def _poll(self, seconds: float) -> Json:
        if self.health.condition in (Condition.CONNECTING, Condition.RETRYING):
            # Unlike a poll, this is answered at once, and so shows that all is well.
            with contextlib.suppress(WeixinError):
                await self._api.call("msg/notifystart", {}, 10)
                failures = self.health.failures
                await self._connected()
                self.health.failures = failures  # Polls that keep failing still back off.
        try:
            cursor = {"get_updates_buf": self.host.state.get("cursor", "")}
            return await self._api.call("getupdates", cursor, seconds)
        except Silence:
            return {}

    async def _accept(self, batch: Json) -> None:
        messages = []
        heard = [each for each in batch.get("msgs") or () if isinstance(each, dict)]
        senders = {str(each.get("from_user_id")) for each in heard}
        earlier = {k: v for user in senders for k, v in self._windows.of(user).seen.items()}
        for message in heard:
            if message.get("message_type") == updates.FROM_BOT:
                continue
            try:
                key = self._windows.hear(message, earlier)
                messages.append(await updates.inbound(message, key, self.host.recall))
            except (KeyError, TypeError, AttributeError, ValueError) as flaw:
                log.warning("Skipped Weixin message %s: %r", message.get("message_id"), flaw)
        state: Json = {"reported": None} if "reported" in self.host.state else {}
        for each in messages:
            state |= self._windows.stored(each.sender)
        if (cursor := batch.get("get_updates_buf")) and cursor != self.host.state.get("cursor"):
            state["cursor"] = cursor
        if state:
            await self.host.commit(messages, state)

    async def _connected(self) -> None:
        self.health.well()
        if self.host.state.get("logged_out"):  # What was held for the login may go now.
            reopened = [Inbound("", Address(user), user) for user in self._windows.by_user]
            await self.host.commit(reopened, {"logged_out": None})

    async def _recover_from(self, error: WeixinError) -> None:
        if isinstance(error, Declined) and error.code == LOGGED_OUT:
            await self._logged_out()
            await asyncio.sleep(HOUR)
        else:
            self.health.unwell(str(error))
            await self.health.back_off()

    async def _logged_out(self) -> None:
        if self.health.condition == Condition.LOGIN_NEEDED:
            return
        self.health.unwell(notices.LOGIN_NEEDED, Condition.LOGIN_NEEDED)
        is_news = self.host.state.get("reported") != self._login
        await self.host.commit(state={"logged_out": True, "reported": self._login})
        if is_news:
            await self.host.tell_owner(notices.LOGGED_OUT(time=time.strftime("%m-%d %H:%M")))

    async def _post(self, message: Outbound, item: Json, token: str) -> Json:
        route = {"from_user_id": "", "to_user_id": message.chat.key, "context_token": token}
        about = {"client_id": message.key, "message_type": updates.FROM_BOT, "message_state": 2}
        try:
            body = {"msg": route | about | {"item_list": [item]}}
            return await self._api.call("sendmessage", body)
        finally:
            self._sent_at[message.chat.key] = time.monotonic()

    async def _after_failure(self, user: str, error: WeixinError) -> Outcome:
        if not isinstance(error, Declined):
            return Retry(str(error))
        if error.code == LOGGED_OUT:
            await self._logged_out()
            return Held(notices.LOGIN_NEEDED)
        if error.code == REFUSED:  # It may be only a throttle, which deserves one probe.
            window = self._windows.of(user)
            window.refusals += 1
            await self.host.commit(state=self._windows.stored(user))
            return Held(notices.CLOSED, HOUR if window.refusals == 1 else None)
        strikes = self._strikes.pop(user, 0) + 1
        if error.code == INVALID or strikes == MOST_STRIKES:
            return Failed(str(error))
        self._strikes[user] = strikes
        return Retry(str(error), 2 * 2**strikes)


def _text_item(message: Outbound, window: Window) -> Json:
    text = message.part.text
    if window.left == 1:
        text += "\n\n" + say(notices.LAST_SEND, "zh" if is_chinese(text) else "en")
    return {"type": 1, "text_item": {"text": text}}
