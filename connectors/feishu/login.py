"""Makes the app from a scanned code, as the SDK's `register_app` does."""

import asyncio
import base64
import contextlib
import gzip
import json
import time

import aiohttp
from yarl import URL

from connectors.base import Json
from connectors.feishu.errors import ErrorKind, FeishuError
from connectors.feishu.settings import FEISHU, LARK, FeishuSettings
from connectors.feishu.transport import Transport
from connectors.login import Guide, Step
from core.errors import Refusal
from core.secrets import cause_of
from core.text.language import Phrase

SCOPES = [
    "im:message",
    "im:message:send_as_bot",
    "im:message.p2p_msg:readonly",
    "im:message.group_at_msg:readonly",
    "im:message.group_msg",
    "im:resource",
]
NEEDS = {
    "scopes": {"tenant": SCOPES},
    "events": {"items": {"tenant": ["im.message.receive_v1"]}},
    "callbacks": {"items": ["card.action.trigger"]},
}

SCAN = Phrase(
    "Scan this with Feishu or Lark, and confirm the app. "
    "Whoever scans it becomes this gateway's owner there.",
    "请用飞书或 Lark 扫码并确认应用。扫码的人将成为本网关在飞书上的主人。",
)
NO_CODE = Phrase(
    "Feishu gave no code to scan ({reason}). Check the network, and connectors.feishu.proxy.",
    "飞书没有返回二维码（{reason}）。请检查网络和 connectors.feishu.proxy。",
)
NOT_CONFIRMED = Phrase(
    "The app was not confirmed ({reason}), and nothing has changed. Start again.",
    "应用未获确认（{reason}），设置没有改动。请重新开始。",
)
_FAILURES = (aiohttp.ClientError, OSError, ValueError, TypeError)


async def log_in(settings: FeishuSettings, guide: Guide) -> dict[str, str]:
    async with contextlib.aclosing(Transport(settings)) as transport:
        if transport.has_app:
            try:
                await transport.bot()
                return {}
            except FeishuError as error:
                if error.kind != ErrorKind.CREDENTIALS:  # A new secret would not help.
                    return {}
                await guide(Step("tell", error.text))
        return await _register(transport.session, settings, guide)


async def _register(
    session: aiohttp.ClientSession, settings: FeishuSettings, guide: Guide
) -> dict[str, str]:
    base = settings.base_url

    async def ask(action: str, **form: str) -> Json:
        url = f"{base.replace('://open.', '://accounts.')}/oauth/v1/app/registration"
        async with session.post(url, data={"action": action} | form) as response:
            return dict(await response.json(content_type=None))

    try:
        await ask("init")
        begun = await ask(
            "begin",
            archetype="PersonalAgent",
            auth_method="client_secret",
            request_user_info="open_id",
        )
    except _FAILURES as error:
        raise Refusal(NO_CODE(reason=cause_of(error))) from None
    if not begun.get("device_code"):
        raise Refusal(NO_CODE(reason=begun.get("error", "?")))
    await guide(Step("scan", SCAN, _link(begun["verification_uri_complete"], settings.app_id)))
    interval, deadline = begun.get("interval", 5), time.monotonic() + begun.get("expires_in", 600)
    while time.monotonic() < deadline:
        answer: Json = {}
        with contextlib.suppress(*_FAILURES):
            answer = await ask("poll", device_code=begun["device_code"])
        user = answer.get("user_info") or {}
        if is_moving := user.get("tenant_brand") == "lark" and base == FEISHU:
            base = LARK
        if answer.get("client_id") and answer.get("client_secret"):
            found = {"app_id": answer["client_id"], "secret": answer["client_secret"]}
            if user.get("open_id") and user["open_id"] not in settings.allow:
                found["owner"] = user["open_id"]
            return found | {"base_url": base}
        if is_moving:  # Whatever Feishu's host says of it, Lark's has the app.
            continue
        if answer.get("error") == "slow_down":
            interval += 5
        elif answer.get("error") not in (None, "authorization_pending"):
            raise Refusal(NOT_CONFIRMED(reason=answer["error"]))
        await asyncio.sleep(interval)
    raise Refusal(NOT_CONFIRMED(reason="expired_token"))


def _link(page: str, app_id: str | None) -> str:
    """The page that makes the app, or renews the one that is set, with all that it needs."""
    packed = gzip.compress(json.dumps(NEEDS, separators=(",", ":")).encode(), mtime=0)
    query = {"from": "sdk", "tp": "sdk", "name": "questgate"}
    query["addons"] = base64.urlsafe_b64encode(packed).decode().rstrip("=")
    return str(URL(page).update_query(query | ({"clientID": app_id} if app_id else {})))
