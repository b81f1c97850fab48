"""Conversations: a quest's, the web chat's, and notifications from scripts."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core import bounds
from core.errors import Refusal
from core.messaging import backlog, chats, outbox
from core.messaging.mailbox import Cause, Mail
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.messaging.spool import EMPTY
from core.people.tokens import Scope
from core.quests import quests, quotas
from core.quests.quests import Quest
from core.store import Tx
from core.text.language import Phrase, join
from core.tools.tool import Arguments
from core.views import NEWEST, conversation
from core.views.conversation import ConversationPage, Position, ShownPush
from gateway.commands.questions import label_of
from gateway.http.api.quests import Outcome, find_view
from gateway.http.routing import Caller, Who, route
from gateway.http.shapes import Limit, Time, Uploads, View, message_as_html
from gateway.http.web_chat import Idempotent, chat_of, compose, post_message

Cursor = Annotated[str, Field(pattern=r"^[0-9]{1,10}_[0-9]{1,10}$")]
SHORT_TEXT = 500  # Rendering an exchange of fewer characters costs less than a thread does.

NOTHING = Phrase(
    "There is nothing to send: give some text or a file.", "没有可发送的内容：请给出文字或文件。"
)
QUEST_GONE = Phrase("This job's quest has been deleted.", "这个作业所属的任务已被删除。")


class Attached(View):
    name: str
    url: str | None = Field(description="Null for a file that reached no quest")


class Shortcut(View):
    label: str
    command: str = Field(description="Send this as a message")


class Entry(View):
    key: str = Field(description="The same wherever this entry is listed")
    kind: Literal["message", "command"] | Kind = Field(description="A person sent the first two")
    at: Time
    text: str
    label: str | None = Field(None, description="The answer that a question's button stands for")
    html: str | None = Field(None, description="Markdown, rendered with its own HTML as text")
    quest: int | None
    title: str | None = None
    question: int | None = None
    files: list[Attached]
    buttons: list[Shortcut] = Field([])


class Transcript(View):
    items: list[Entry] = Field(description="Oldest first")
    before: str = Field(description="Asks for what came before these")
    after: str = Field(description="Asks for what comes after these")
    more: bool = Field(description="There is more in the direction that was read")


class Window(Arguments):
    """With neither cursor, the latest entries."""

    before: Cursor | None = None
    after: Cursor | None = None
    limit: Limit = 50


class Said(Idempotent):
    text: str = Field(
        "", max_length=bounds.LONGEST_TEXT, description="Plain words, or any chat command"
    )
    files: Uploads = ()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip() and not self.files:
            raise Refusal(NOTHING)
        return self


class Notification(Arguments):
    text: str = Field("", max_length=5 * bounds.LONGEST_TEXT)  # A script may pipe in a log.
    files: Uploads = ()


class Queued(View):
    push: int


async def _transcript(
    caller: Caller,
    window: Window,
    read: Callable[[Tx, int, Position, int, bool], ConversationPage],
    of: int,
) -> Transcript:
    cursor = window.after or window.before
    place = (
        Position(*(min(int(n), NEWEST) for n in cursor.split("_"))) if cursor else conversation.END
    )

    def look(tx: Tx) -> tuple[ConversationPage, dict[str, str | None]]:
        found = read(tx, of, place, window.limit, window.after is not None)
        given = {each.text for each in found.entries if each.kind == Cause.COMMAND}
        return found, {text: label_of(tx, text, caller.id) for text in given}

    found, labels = await caller.store.run(look)
    entries = (_entry(each, labels) for each in found.entries)
    lengths = [len(each.text) for each in found.entries]
    is_short = len(lengths) <= 2 and sum(lengths) < SHORT_TEXT
    items = list(entries) if is_short else await asyncio.to_thread(list, entries)
    return Transcript(
        items=[item for item in items if item.text or item.files],  # Not what was erased.
        before="{}_{}".format(*found.start),
        after="{}_{}".format(*found.end),
        more=found.more,
    )


def _sent_url(mail: Mail, number: int) -> str | None:
    if not mail.quest_id or "error" in (mail.attachments or [])[number]:
        return None
    return f"/api/quests/{mail.quest_id}/messages/{mail.id}/files/{number}"


def _entry(said: Mail | ShownPush, labels: dict[str, str | None]) -> Entry:
    if isinstance(said, Mail):
        return Entry(
            key=f"in-{said.id}",
            kind="command" if said.kind == Cause.COMMAND else "message",
            at=said.created_at,
            text=said.text,
            label=labels.get(said.text),
            quest=said.quest_id,
            files=[
                Attached(name=file["name"], url=_sent_url(said, number))
                for number, file in enumerate(said.attachments or ())
            ],
        )
    return Entry(
        key=f"out-{said.id}",
        kind=Kind(said.kind),
        at=said.created_at,
        text=said.text,
        html=message_as_html(said.text) if said.markdown else None,
        quest=said.quest_id,
        title=said.title,
        question=said.question_id,
        files=[
            Attached(name=file.rpartition("/")[2], url=f"/api/pushes/{said.id}/files/{number}")
            for number, file in enumerate(said.files or ())
        ],
        buttons=[Shortcut(label=label, command=command) for label, command in said.buttons or ()],
    )


@route("GET", "/quests/{quest}/messages")
async def of_quest(caller: Caller, quest: Quest, query: Window) -> Transcript:
    """Read a quest's conversation, from all of its chats."""
    return await _transcript(caller, query, conversation.of_quest, quest.id)


@route("POST", "/quests/{quest}/messages", status=202)
async def post(caller: Caller, quest: Quest, body: Said) -> Outcome:
    """Put a message in a quest's mailbox, or give the quest a command."""
    message = await compose(caller, body.id, body.text, body.files, quest=quest.id)

    def act(tx: Tx) -> Outcome:
        replies = post_message(tx, caller, message)
        return Outcome(quest=find_view(tx, caller, quest.id), replies=replies)

    return await caller.store.run(act)


@route("GET", "/chat")
async def of_chat(caller: Caller, query: Window) -> Transcript:
    """Read your web chat."""
    chat = await caller.store.run(chat_of, caller.id)
    return await _transcript(caller, query, conversation.of_chat, chat.id)


@route("POST", "/chat", status=202)
async def say(caller: Caller, body: Said) -> Outcome:
    """Write in your web chat, as you would on a phone.

    The quest that is returned is the chat's current one. A refusal is a reply like any other.
    """
    message = await compose(caller, body.id, body.text, body.files)

    def act(tx: Tx) -> Outcome:
        replies = post_message(tx, caller, message, or_refuse=False)
        quest = quests.current(tx, chat_of(tx, caller.id).id, caller.id)
        return Outcome(quest=find_view(tx, caller, quest.id) if quest else None, replies=replies)

    return await caller.store.run(act)


@route("POST", "/notify", Who.ANYONE, status=202)
async def notify(caller: Caller, body: Notification) -> Queued:
    """Push a message to your chats, or with a job's token to its quest's."""
    if not body.text.strip() and not body.files:
        raise Refusal(NOTHING)
    spool = caller.services.spool
    files = [await asyncio.to_thread(file.keep, spool) for file in body.files if file.content]
    empty = [EMPTY(name=file.name) for file in body.files if not file.content]
    text = body.text.strip()
    push = Push(Kind.MILESTONE, join([text, *empty]) if empty else text, files=files)

    def queue(tx: Tx) -> int:
        if caller.bearer.scope == Scope.PERSON:
            backlog.check_pushes(tx, (chat.id for chat in chats.direct(tx, caller.id)))
            quotas.check_pushes(tx, caller.id, caller.services.limits)
            return outbox.tell(tx, caller.id, push)
        if (quest := quests.find(tx, caller.id)) is None:
            raise Refusal(QUEST_GONE)
        backlog.check_pushes(tx, chats.following(tx, caller.id))
        quotas.check_pushes(tx, quest.person_id, caller.services.limits)
        return outbox.publish(tx, caller.id, push)

    return Queued(push=await caller.store.run(queue))
