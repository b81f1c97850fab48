"""QQ's error codes, sorted by what to do next."""

from enum import Enum, auto

from core.language import Phrase, Text, say
from core.secrets import redact
from core.text import headline


class Fault(Enum):
    PASSING = auto()  # The request may or may not have taken effect.
    TOO_FAST = auto()
    STALE_TOKEN = auto()
    SET_UP = auto()  # Only the owner can put it right.
    TICKET_SPENT = auto()
    DUPLICATE = auto()
    NOT_PROACTIVE = auto()
    UNWELCOME = auto()
    SILENCED = auto()
    TOO_LONG = auto()
    MARKDOWN = auto()
    LINK = auto()
    TRANSFER = auto()
    PART_NOT_READY = auto()
    FILE = auto()
    IN_AUDIT = auto()
    PERMANENT = auto()


BAD_CREDENTIALS = Phrase(
    "QQ refuses the bot's credentials; check connectors.qq.app_id and connectors.qq.secret",
    "QQ 拒绝了机器人的凭据，请检查 connectors.qq.app_id 和 connectors.qq.secret",
)
NOT_ON_ALLOW_LIST = Phrase(
    "QQ refuses this machine's address; add its public IP to the IP allow-list in the bot's "
    "console, or set connectors.qq.proxy to a proxy that is on it",
    "QQ 拒绝了本机的地址。请把本机的公网 IP 加入机器人管理端的 IP 白名单，"
    "或把 connectors.qq.proxy 设为白名单内的代理",
)
MUTED = Phrase(
    "QQ does not let the bot speak in a chat: it is muted, removed from the group, or offline",
    "QQ 不允许机器人在某个会话中发言：它已被禁言、移出群聊或下线",
)
PROACTIVE_OFF = Phrase(
    "QQ lets the bot only reply here; write to it to get what is waiting",
    "QQ 在这里只允许机器人被动回复，给它发任意消息即可收到等待中的内容",
)
NO_ID = Phrase("QQ gave the message no id", "QQ 收下了却没有确认")
_SLOW_DOWN = Phrase("QQ asked us to slow down", "QQ 要求降低发送频率")
_SWITCHED_OFF = Phrase("the bot's messages are switched off in QQ", "机器人的消息已在 QQ 中被关闭")
_NO_CONTACT = Phrase("the bot is not among this person's QQ contacts", "对方的 QQ 未添加该机器人")
_BAD_LINK = Phrase("QQ refuses a link in it", "其中的链接被 QQ 拒绝")
_NO_UPLOAD = Phrase("QQ could not take the upload", "QQ 未能接收上传的文件")
_BAD_FILE = Phrase("QQ refuses its format or size", "QQ 不接受它的格式或大小")
_MODERATED = Phrase("QQ's content moderation refused it", "未通过 QQ 的内容审核")
_NO_QUOTA = Phrase(
    "the bot has used up today's upload quota on QQ", "机器人今天在 QQ 的上传额度已用完"
)
_TECHNICAL = Phrase("{cause}", "请求 QQ 失败：{cause}")

_CODES: list[tuple[Fault, tuple[int, ...], Text]] = [
    (Fault.PASSING, (50055001, 50055002, 40054006), ""),
    (Fault.TOO_FAST, (40034100, 100001), _SLOW_DOWN),
    (Fault.STALE_TOKEN, (11241, 11242, 11243, 11244), ""),
    (Fault.SET_UP, (100007, 100016, 10004), BAD_CREDENTIALS),
    (Fault.SET_UP, (11298,), NOT_ON_ALLOW_LIST),
    (Fault.TICKET_SPENT, (40034005, 304103, 40034026, 40034128, 22009), ""),
    (Fault.TICKET_SPENT, (40034024, 40034025, 40034027), ""),
    (Fault.DUPLICATE, (40054005,), ""),
    (Fault.NOT_PROACTIVE, (40034105, 40034102, 40034122, 40034123), PROACTIVE_OFF),
    (Fault.UNWELCOME, (40054013,), _SWITCHED_OFF),
    (Fault.UNWELCOME, (40054004,), _NO_CONTACT),
    (Fault.SILENCED, (40054002, 40054003, 40034101, 40054016), MUTED),
    (Fault.TOO_LONG, (40054007, 40054018), ""),
    (Fault.MARKDOWN, (40034011, 40034124, 40034127, 304036, 50056), ""),
    (Fault.LINK, (40054010, 304003, 40034028), _BAD_LINK),
    (Fault.TRANSFER, (304080, 304082, 304083, 40034004), _NO_UPLOAD),
    (Fault.PART_NOT_READY, (40093001,), _NO_UPLOAD),
    (Fault.FILE, (850019, 850031), _BAD_FILE),
    (Fault.IN_AUDIT, (304023, 304024), ""),
    (Fault.PERMANENT, (40034006,), _MODERATED),
    (Fault.PERMANENT, (40093002,), _NO_QUOTA),
]
_MEANINGS = {code: (fault, text) for fault, codes, text in _CODES for code in codes}


class QQError(Exception):
    def __init__(self, fault: Fault, text: Text) -> None:
        self.fault, self.reason = fault, redact(say(text, "en"))
        self.text = _TECHNICAL(cause=text) if isinstance(text, str) else text
        super().__init__(self.reason)


def refusal(status: int, body: dict[str, object]) -> QQError:
    """The code decides, whatever the status: token errors come with 200, and 11244 with 500."""
    codes = [int(got) for key in ("code", "err_code") if (got := str(body.get(key))).isdecimal()]
    said = headline(f"QQ answered {(codes or [status])[0]} {body.get('message', '')}", 160)
    for code in codes:
        if code in _MEANINGS:
            fault, text = _MEANINGS[code]
            return QQError(fault, text or said)
    if status in (401, 429):
        return QQError(Fault.STALE_TOKEN if status == 401 else Fault.TOO_FAST, said)
    # Without a code it is some proxy's page, which says nothing about our request.
    judged = status < 500 and (codes or status == 413)
    return QQError(Fault.PERMANENT if judged else Fault.PASSING, said)
