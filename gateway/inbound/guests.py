"""What someone who is not admitted can do: redeem a code, and look at what is shared with them."""

from core.errors import Refusal
from core.language import Phrase, is_chinese
from core.messaging import deliveries
from core.messaging.messages import Inbound
from core.people import chats, codes, pairing
from core.people.accounts import GUEST, Person
from core.people.codes import Purpose
from core.quests import quests
from core.store import Tx
from gateway import commands
from gateway.commands.call import Call, Reply, Slow
from gateway.services import Services

MOST_ANSWERS_A_MINUTE = 10  # So that a crowd cannot fill the outbox.

ONLY_WATCHING = Phrase(
    "You can watch here, and /status shows how things stand. Only a quest's own person steers it.",
    "你在这里只能查看，/status 可显示现状。只有任务的主人可以操作任务。",
)
_CODES = {"link": Purpose.LINK, "share": Purpose.SHARE}


def receive(tx: Tx, services: Services, connector: str, message: Inbound) -> None:
    name, argument = commands.parse(message.text) or ("", "")
    has_code = name in _CODES and codes.find(tx, _CODES[name], argument) is not None
    chat = (chats.ensure if has_code else chats.find)(tx, connector, message.chat)
    if chat:
        deliveries.reopen(tx, chat, heard=True)
    if not message.text and not message.attachments:
        return
    if chat is None or not (has_code or quests.followed(tx, chat.id, 1)):
        if not message.chat.is_group:
            pairing.greet(tx, connector, message)
        return
    recent = deliveries.recent(tx, chat.id, tx.now - 60, MOST_ANSWERS_A_MINUTE)
    if len(recent) < MOST_ANSWERS_A_MINUTE or has_code:
        language = "zh" if is_chinese(message.text) else message.language
        call = Call(tx, services, Person(GUEST, "", language, False, None), chat, message)
        call.reply(_answer(call) if has_code or name in ("status", "list") else ONLY_WATCHING)


def _answer(call: Call) -> Reply:
    try:
        reply = commands.dispatch(call)
    except Refusal as refusal:
        return refusal.text
    assert not isinstance(reply, Slow)
    return reply
