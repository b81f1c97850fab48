"""What the connector has to say for itself."""

from core.language import Phrase

# Reasons, which are stored with a delivery and shown by /status.
LOGIN_NEEDED = "login needed: run `questgate login weixin`"
NOT_HEARD = "Weixin lets a bot write only after its person has; send it any message"
CLOSED = "Weixin takes no more until you write to the bot"
NO_UPLOADS = "Weixin refuses uploads for this account"
NO_ID = "Weixin accepted it without an id, and may have dropped it"

LAST_SEND = Phrase(
    "(Reply with anything, or Weixin will hold back further messages.)",
    "（请回复任意内容，否则微信不会再送达后续消息。）",
)
LOGGED_OUT = Phrase(
    "Weixin logged the bot out at {time}, as it does when you scan a code for another program. "
    "Its messages are kept until you run `questgate login weixin`.",
    "微信机器人已于 {time} 掉线，通常是因为给别的程序扫了码。"
    "消息会保留到你运行 `questgate login weixin` 之后。",
)
SUPPRESSED = Phrase(
    "Weixin accepts messages without confirming them. If they do not arrive, it has muted the "
    "bot for this account, which can last a day or more. A new login does not help.",
    "微信收下了消息，却没有确认。如果没有收到，说明机器人对这个账号被限制了，"
    "可能持续一天以上，重新登录也无效。",
)
