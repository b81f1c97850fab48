"""A stranger gets one code and nothing else, until the owner admits them with it."""

from core.errors import Refusal
from core.messaging import chats, outbox
from core.messaging.chats import Chat
from core.messaging.messages import Address, Inbound, Kind
from core.messaging.outbox import Push
from core.people import OWNER, accounts, codes, lookup, sessions
from core.people.accounts import Person, Source
from core.people.codes import Code, Purpose
from core.store import Tx
from core.store.signals import Topic
from core.text import headline, storable
from core.text.language import Language, Phrase, join

MOST_WAITING = 200  # Beyond this, strangers get silence, so a flood cannot grow the database.

YOUR_CODE = Phrase(
    "This gateway is private. To let you in, its owner runs:\nquestgate pair {code}",
    "这是私人网关。请它的主人运行下面的命令，即可为你开通：\nquestgate pair {code}",
)
WELCOME = Phrase(
    "You are in. Send /help to see what I can do.",
    "已开通。发送 /help 看看我能做什么。",
)
BAD_CODE = Phrase(
    "That code is unknown, used or over a day old. Have them write again.",
    "这个配对码无效、已被使用或已超过一天。请让对方重新发消息。",
)
ONE_WAY = Phrase(
    "Give only one of --name, --person and --owner.", "--name、--person 和 --owner 只能选一个。"
)
SAY_WHO = Phrase(
    "Say who {account} is. Add --name NAME for someone new, --person NUMBER for someone in "
    "`questgate people`, or --owner if it is you: that gives it full control of this machine.",
    "请说明 {account} 是谁：新成员加 --name 名字；`questgate people` 中的成员加 --person 编号；"
    "如果是你自己，加 --owner，它将获得本机的全部权限。",
)
BAD_NAME = Phrase(
    "'{name}' would be taken for a person's number or an account. Choose another name.",
    "“{name}”会被当作成员编号或账号，请换一个名字。",
)
NO_SUCH_PERSON = Phrase(
    "There is no person {id}. `questgate people` gives their numbers.",
    "没有 {id} 号成员。`questgate people` 可查看编号。",
)
IS_THE_OWNER = Phrase(
    "Person {id} is the owner. If this account is yours, use --owner.",
    "{id} 号成员是主人。如果这是你自己的账号，请使用 --owner。",
)
THE_OWNER = Phrase("the owner, with full control of this gateway", "主人，拥有网关的全部权限")
ADMITTED = Phrase("Admitted {account} as {who}.", "已开通 {account}，身份为 {who}。")
HOW_TO_SIGN_IN = Phrase(
    "To sign in to the console, they send /console in their chat.",
    "对方在自己的对话中发送 /console，即可登录控制台。",
)
NAMESAKE = Phrase(
    "This is not {other}, and gets none of their quests. If they are one, they can use /link.",
    "此人与 {other} 是两位成员，任务互不相通。如果其实是同一人，可用 /link 关联。",
)
DECLINED = Phrase(
    "Declined {account}. The code no longer works, and they get no other for an hour.",
    "已拒绝 {account}。该配对码已失效，一小时内不会再发给对方新的配对码。",
)


def greet(tx: Tx, connector: str, message: Inbound) -> Chat | None:
    """Returns the stranger's chat, if they were given a code."""
    subject = f"{connector}:{message.sender}"
    if codes.issued(tx, Purpose.PAIR, subject) or codes.issued(tx, Purpose.DECLINED, subject):
        return None
    if codes.outstanding(tx, Purpose.PAIR) >= MOST_WAITING:
        return None
    name = headline(storable(message.sender_name), 40)
    language = message.apparent_language or "en"
    code = codes.issue(tx, Purpose.PAIR, subject, f"{language} {name}")
    chat = chats.ensure(tx, connector, message.chat)
    outbox.send(tx, [chat.id], Push(Kind.NOTICE, YOUR_CODE(code=code)), language)
    return chat


def pair(
    tx: Tx, typed: str, name: str | None, as_owner: bool, person_id: int | None = None
) -> Phrase:
    """Admit the holder of a code, and say who was admitted as whom."""
    code = _redeem(tx, typed)
    connector, _, account = code.subject.partition(":")
    if (name is not None) + as_owner + (person_id is not None) > 1:
        raise Refusal(ONE_WAY)
    if accounts.identify(tx, connector, account):  # By /link or the settings, since it asked.
        raise Refusal(BAD_CODE)
    if name := name and " ".join(name.split()):
        person_id = _new_or_returning(tx, connector, account, name)
    elif person_id == OWNER:
        raise Refusal(IS_THE_OWNER(id=OWNER))
    elif as_owner or (name is None and person_id is None and is_the_very_first(tx)):
        person_id = OWNER
    elif person_id is None:
        raise Refusal(SAY_WHO(account=_described(code)))
    if (person := accounts.person(tx, person_id)) is None:
        raise Refusal(NO_SUCH_PERSON(id=person_id))
    accounts.admit(tx, connector, account, person.id, Source.CODE)
    chat = chats.ensure(tx, connector, Address(account))
    language: Language = "zh" if code.detail.startswith("zh") else "en"
    outbox.send(tx, [chat.id], Push(Kind.NOTICE, WELCOME), language)
    others = [each for each in lookup.namesakes(tx, name) if each != person] if name else []
    return join(
        [
            ADMITTED(account=_described(code), who=_role(person)),
            *(NAMESAKE(other=lookup.label(other)) for other in others),
            None if person.is_owner else HOW_TO_SIGN_IN,
        ]
    )


def decline(tx: Tx, typed: str) -> Phrase:
    code = _redeem(tx, typed)
    codes.issue(tx, Purpose.DECLINED, code.subject)
    tx.signal(Topic.ACCESS, 0)
    return DECLINED(account=_described(code))


def _redeem(tx: Tx, typed: str) -> Code:
    if (code := codes.redeem(tx, Purpose.PAIR, typed)) is None:
        raise Refusal(BAD_CODE)
    return code


def _new_or_returning(tx: Tx, connector: str, account: str, name: str) -> int:
    """The account proves who returns. Under another name it may have changed hands."""
    former = accounts.former_person(tx, connector, account)
    if former and former.name.casefold() == name.casefold():
        return former.id
    if lookup.is_identifier(name):
        raise Refusal(BAD_NAME(name=name))
    return accounts.add_person(tx, name)


def is_the_very_first(tx: Tx) -> bool:
    # An owner's account that `allow` has since taken leaves no trace but that sign-out.
    return not accounts.were_ever_paired(tx) and sessions.owner_signed_out_at(tx) is None


def _described(code: Code) -> str:
    return f"{code.detail.partition(' ')[2]} ({code.subject})".lstrip()


def _role(person: Person) -> Phrase:
    return THE_OWNER if person.is_owner else lookup.label(person)
