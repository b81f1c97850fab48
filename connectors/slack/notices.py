"""What the connector tells people. A cause is in Slack's own words."""

from core.text.language import Phrase

BAD_TOKEN = Phrase(
    "Slack refuses connectors.slack.{key} ({cause})",
    "Slack 拒绝了 connectors.slack.{key}（{cause}）",
)
SOCKET_MODE_OFF = Phrase(
    "Socket Mode is off; turn it on in the app's settings",
    "Socket Mode 已关闭，请在应用设置中开启",
)
DISCONNECTED = Phrase("Slack ended the connection: {cause}", "Slack 断开了连接：{cause}")
SLOW_DOWN = Phrase("Slack asked us to slow down", "Slack 要求降低发送频率")
UNREACHABLE = Phrase("Slack cannot be reached: {cause}", "无法连接 Slack：{cause}")
DECLINED = Phrase("Slack refused it: {cause}", "被 Slack 拒绝：{cause}")
CLOSED = Phrase(
    "the bot is not in that Slack conversation, or may not post there ({cause})",
    "机器人不在那个 Slack 会话中，或无权发言（{cause}）",
)
NOT_ON_SLACK = Phrase("it is stored outside Slack", "它不是存放在 Slack 上的文件")
NO_SLASH = Phrase(
    "In Slack, type ! in place of /, as in !{name}.", "在 Slack 中请用 ! 代替 /，例如 !{name}。"
)
ADDRESS_ME = Phrase(
    "In a channel, @mention me before a command.", "在频道中，请先 @ 我，再写命令。"
)
