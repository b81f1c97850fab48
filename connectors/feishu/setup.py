"""Setting Feishu up, and checking it."""

import contextlib

from connectors.feishu.errors import FeishuError
from connectors.feishu.settings import FeishuSettings
from connectors.feishu.transport import Transport
from connectors.setup import Problem, Question, Setup, Unreachable
from core.text.language import Phrase, Text

ACTIVE, GRANTED = 2, 1
# Without one of each set, nobody can talk to the bot. The first of each is the one to ask for.
VITAL = (
    ("im:message.p2p_msg:readonly", "im:message.p2p_msg"),
    ("im:message:send_as_bot", "im:message", "im:message:send"),
)
SEE_CONSOLE = Phrase(
    "Run `questgate login feishu`, or see the app at {base}/app",
    "请运行 `questgate login feishu`，或到 {base}/app 查看应用",
)
INACTIVE = Phrase(
    "The Feishu app is not enabled in its organisation.", "飞书应用尚未在企业中启用。"
)
PUBLISH = Phrase(
    "Publish a version at {base}/app, and have an administrator approve it.",
    "请到 {base}/app 发布版本，并请管理员审核通过。",
)
LACKS = Phrase("The Feishu app lacks the permissions {scopes}.", "飞书应用缺少权限 {scopes}。")
GRANT = Phrase(
    "Grant them at {base}/app, and publish a version.", "请到 {base}/app 开通权限并发布新版本。"
)
FOUND = Phrase("Feishu accepts the bot {name}.", "飞书已接受机器人 {name}。")


class FeishuSetup(Setup[FeishuSettings]):
    title = Phrase("Feishu (Lark)", "飞书（Lark）")
    preparation = Phrase(
        "To make the app by scanning a code, leave both answers empty.",
        "两项都留空，即可扫码创建应用。",
    )
    questions = (
        Question("app_id", "App ID", optional=True),
        Question("secret", "App Secret", secret=True, optional=True),
    )
    first_words = Phrase("Send the bot any message in Feishu.", "在飞书中给机器人发任意一条消息。")

    async def check(self, settings: FeishuSettings) -> Text:
        async with contextlib.aclosing(Transport(settings)) as transport:
            try:
                if (bot := await transport.bot()).get("activate_status") != ACTIVE:
                    raise Problem(INACTIVE, PUBLISH(base=settings.base_url))
                listed = await transport.call("GET", "application/v6/scopes")
            except FeishuError as error:
                if error.may_pass:
                    raise Unreachable(error.text, "connectors.feishu") from None
                raise Problem(error.text, SEE_CONSOLE(base=settings.base_url)) from None
        scopes = listed.get("scopes") or ()
        granted = {each["scope_name"] for each in scopes if each["grant_status"] == GRANTED}
        if missing := [names[0] for names in VITAL if granted.isdisjoint(names)]:
            raise Problem(LACKS(scopes=", ".join(missing)), GRANT(base=settings.base_url))
        return FOUND(name=bot.get("app_name"))


SETUP = FeishuSetup()
