"""Why the connector or a push is in trouble. A cause is in Feishu's own words."""

from core.text.language import Phrase

NO_APP = Phrase(
    "Feishu has no app yet; run `questgate login feishu`",
    "尚未配置飞书应用，请运行 `questgate login feishu`",
)
BAD_CREDENTIALS = Phrase(
    "Feishu refuses connectors.feishu.app_id and connectors.feishu.secret ({cause}); "
    "an app on Lark also needs connectors.feishu.base_url = https://open.larksuite.com",
    "飞书拒绝了 connectors.feishu.app_id 和 connectors.feishu.secret（{cause}）。"
    "Lark 应用还需设置 connectors.feishu.base_url = https://open.larksuite.com",
)
NOT_PERMITTED = Phrase(
    "the Feishu app lacks its bot or a permission; add it and publish a version ({cause})",
    "飞书应用未启用机器人或缺少权限，请添加后发布新版本（{cause}）",
)
NO_QUOTA = Phrase(
    "the organisation has used up this month's Feishu API calls",
    "企业本月的飞书 API 调用额度已用完",
)
SLOW_DOWN = Phrase("Feishu asked us to slow down", "飞书要求降低发送频率")
MUTED = Phrase(
    "Feishu does not let the bot speak in a chat: it is muted, or no longer in the group",
    "飞书不允许机器人在某个会话中发言：它已被禁言或不在群中",
)
OUT_OF_AUDIENCE = Phrase(
    "this person is outside the Feishu app's availability; widen it and publish a version",
    "对方不在飞书应用的可用范围内，请扩大范围后发布新版本",
)
STOPPED = Phrase("the bot's messages are switched off in Feishu", "机器人的消息已在飞书中被关闭")
MODERATED = Phrase(
    "Feishu's content check refused it; a phone number or an e-mail address can be enough",
    "未通过飞书的内容审查，电话号码或邮箱地址也可能触发",
)
EMPTY_FILE = Phrase("Feishu takes no empty file", "飞书不接受空文件")
NO_ID = Phrase("Feishu gave the message no id", "飞书收下了却没有确认")
DECLINED = Phrase("Feishu answered {cause}", "飞书返回 {cause}")
UNREACHABLE = Phrase("Feishu cannot be reached: {cause}", "连不上飞书：{cause}")
CROWDED = Phrase(
    "the Feishu app has too many connections; give each program its own app",
    "飞书应用的连接数已达上限，请为每个程序单独创建应用",
)
CLOSED = Phrase("the connection to Feishu closed", "与飞书的连接已断开")
GAP = Phrase(
    "The gateway cannot read what was written in a Feishu chat while it was away: {reason}. "
    "Please send again whatever got no answer.",
    "网关无法读取离线期间某个飞书会话中的消息：{reason}。没有得到回复的消息请重发。",
)
