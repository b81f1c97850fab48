"""Why a push waits or fails, and why a file did not come. A cause is in Telegram's own words."""

from core.language import Phrase

BAD_TOKEN = Phrase(
    "Telegram refuses the token; correct connectors.telegram.token",
    "Telegram 拒绝了令牌，请更正 connectors.telegram.token",
)
SLOW_DOWN = Phrase("Telegram asked us to slow down", "Telegram 要求降低发送频率")
MOVED = Phrase("the group has a new id", "群聊更换了 ID")
UNKNOWN_CHAT = Phrase(
    "Telegram does not know this chat until its person writes to the bot",
    "对方先给机器人发消息之后，Telegram 才会送达",
)
BLOCKED = Phrase("{cause}", "机器人已被屏蔽或移出群聊：{cause}")
UNREACHABLE = Phrase("{cause}", "连不上 Telegram：{cause}")
DECLINED = Phrase("{cause}", "被 Telegram 拒绝：{cause}")
TOO_BIG = Phrase(
    "Telegram lets a bot download at most 20 MB", "Telegram 只允许机器人下载 20 MB 以内的文件"
)
