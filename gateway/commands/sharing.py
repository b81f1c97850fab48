"""/link joins one person's accounts, /console signs them in, and /share lets others watch."""

from core.errors import Refusal
from core.messaging import chats
from core.people import OWNER, accounts, codes
from core.people.accounts import Source
from core.people.codes import Purpose
from core.quests import quests
from core.text.language import Phrase, join
from core.upkeep import removal
from gateway.actions import signing_in
from gateway.commands.arguments import OFF
from gateway.commands.call import Call, Reply, command, notice

LINK_CODE = Phrase(
    "Within ten minutes, send this to the bot from your other account:\n{command}\n"
    "In Slack, begin it with ! instead. Whoever sends it gets your quests, so keep it to yourself.",
    "请在十分钟内用你的另一个账号向机器人发送：\n{command}\n"
    "在 Slack 中请改用 ! 开头。发送它的人即可操作你的全部任务，请勿外传。",
)
MAKES_AN_OWNER = Phrase(
    "That account becomes the owner, with full control of this machine. To let a labmate in, "
    "use `questgate pair CODE --name NAME` instead.",
    "该账号将成为主人，拥有本机的全部权限。"
    "如要为他人开通，请改用 `questgate pair 配对码 --name 名字`。",
)
LINKED = Phrase(
    "Linked. /list shows your quests, and /use picks one.",
    "已关联。/list 可查看你的任务，/use 可选择任务。",
)
ONLY_DIRECT = Phrase("Use /link in a one-to-one chat.", "请在私聊中使用 /link。")
SPENT_HERE = Phrase(
    "I already know you here. The group has seen that code, so it no longer works.",
    "我在这里已经认得你。这个码已被群里的人看到，现已作废。",
)
FROM_THE_OWNER = Phrase(
    "This account is the owner's, so take the code here and send it from the other one.",
    "这是主人的账号，请在这里获取关联码，再用另一个账号发送。",
)
ONLY_ON_A_PLATFORM = Phrase(
    "The owner's code links an account on a chat platform. For this page, use `questgate token`.",
    "主人的关联码只能用于聊天平台的账号。要在本页面登录，请使用 `questgate token`。",
)
BAD_CODE = Phrase("That code is unknown, used or expired.", "这个码无效、已被使用或已过期。")
SHARE_CODE = Phrase(
    "Within a day, have a labmate send this to the bot, alone or in a group:\n{command}\n"
    "In Slack, begin it with ! instead. "
    "That chat then gets this quest's pushes and /status, and cannot steer it.",
    "请让对方在一天内向机器人发送（私聊或群聊均可）：\n{command}\n"
    "在 Slack 中请改用 ! 开头。该对话将收到本任务的推送并可使用 /status，但不能操作任务。",
)
WATCHING = Phrase(
    "This chat now gets the quest's pushes, and /status shows it. Only its own person steers it.",
    "这个对话将收到该任务的推送，也可用 /status 查看。只有任务的主人可以操作它。",
)
UNSHARED = Phrase("It is no longer shared with anyone.", "已取消该任务的全部分享。")

_UNSHARE = (*OFF, "stop")


@command(
    "/link [CODE]", Phrase("Join your accounts on two platforms", "关联你在不同平台的账号"), "关联"
)
def link(call: Call) -> Reply:
    # Some platforms give a person another id in each group, which can be linked only from there.
    if call.chat.is_group and not call.person.is_guest:
        # The room has seen the code, so it is spent. Raising a refusal would undo that.
        return SPENT_HERE if codes.redeem(call.tx, Purpose.LINK, call.argument) else ONLY_DIRECT
    if not call.argument and not call.person.is_guest:
        code = codes.issue(call.tx, Purpose.LINK, str(call.person.id))
        offer = LINK_CODE(command=f"/link {code}")  # It keeps its slash, for another platform.
        return join([offer, MAKES_AN_OWNER if call.person.is_owner else None])
    person_id = _redeem(call, Purpose.LINK)
    connector, sender = call.chat.connector, call.message.sender
    if not accounts.is_admitted(call.tx, person_id):
        raise Refusal(BAD_CODE)
    if call.person.is_guest:
        accounts.admit(call.tx, connector, sender, person_id, Source.LINK)
        codes.revoke(call.tx, Purpose.PAIR, f"{connector}:{sender}")
    elif call.person.is_owner and person_id != OWNER:  # A labmate's code must not make an owner.
        raise Refusal(FROM_THE_OWNER)
    elif person_id == OWNER and not call.person.is_owner:
        account = accounts.find(call.tx, connector, sender)
        if account is None or not account.lets_in:
            raise Refusal(ONLY_ON_A_PLATFORM)
        removal.give_to_owner(call.tx, connector, sender, account.source)
    else:
        removal.merge(call.tx, call.person.id, person_id)
    return LINKED


@command(
    "/console",
    Phrase("Get a link that signs you in to the console", "获取控制台的登录链接"),
    "控制台",
    aliases=("signin",),
)
def console(call: Call) -> Reply:
    return signing_in.offer(call)


@command(
    "/share [N|CODE|off]",
    Phrase("Let a labmate or a group watch a quest", "把任务分享给他人或群聊查看"),
    "分享",
)
def share(call: Call) -> Reply:
    if call.person.is_guest or codes.looks_like_one(call.argument):
        if (quest := quests.find(call.tx, _redeem(call, Purpose.SHARE))) is None:
            raise Refusal(BAD_CODE)
    else:
        quest = call.quest(" ".join(word for word in call.words if word not in _UNSHARE))
        if any(word in _UNSHARE for word in call.words):
            codes.revoke(call.tx, Purpose.SHARE, str(quest.id))
            chats.unshare(call.tx, quest.id)
            return notice(quest, UNSHARED)
        if not call.chat.is_group:
            return notice(
                quest,
                SHARE_CODE(command=f"/share {codes.issue(call.tx, Purpose.SHARE, str(quest.id))}"),
            )
    chats.follow(call.tx, call.chat.id, quest.id, steers=False)
    return notice(quest, WATCHING)


def _redeem(call: Call, purpose: Purpose) -> int:
    if (code := codes.redeem(call.tx, purpose, call.argument)) is None:
        raise Refusal(BAD_CODE)
    return int(code.subject)
