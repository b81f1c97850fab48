"""A quest's conversation with its agent, stored step by step."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from core.agents.conversation import Message, Picture
from core.messaging.mailbox import Cause, Mail
from core.quests.quests import Quest
from core.store import Tx
from core.store.schema import pictures, records, steps
from core.text import abridge

_SINCE = (
    select(steps.c.id, steps.c.turn_id, steps.c.message)
    .where(steps.c.quest_id == bindparam("quest"), steps.c.id >= bindparam("first"))
    .order_by(steps.c.id)
)
_BETWEEN = _SINCE.where(steps.c.id <= bindparam("last"))
_OF_TURN = _SINCE.where(steps.c.turn_id == bindparam("turn"))
_OF_STEP = pictures.c.step_id == bindparam("step")
_PICTURES = records(pictures, Picture).where(_OF_STEP).order_by(pictures.c.id)
_FORGET_PICTURES = pictures.delete().where(_OF_STEP)


def load(tx: Tx, quest: Quest, only_turn: int | None) -> list[Message]:
    wanted = {"quest": quest.id, "first": quest.history_from}
    rows = tx.rows(_OF_TURN, turn=only_turn, **wanted) if only_turn else tx.rows(_SINCE, **wanted)
    messages = [Message.decode(text, id, is_old=turn != quest.turn_id) for id, turn, text in rows]
    for message in messages:
        if message.images:
            message.pictures = tx.all(Picture, _PICTURES, step=message.id)
    return messages


def between(tx: Tx, quest_id: int, turn_id: int, first: int, last: int) -> list[Message]:
    """What a past turn began with, as far as retention has kept it."""
    rows = tx.rows(_BETWEEN, quest=quest_id, first=first, last=last)
    return [Message.decode(text, id, is_old=turn != turn_id) for id, turn, text in rows]


def append(tx: Tx, quest_id: int, turn_id: int, message: Message) -> None:
    message.id = tx.insert(steps, quest_id=quest_id, turn_id=turn_id, message=message.encode())


def rewrite(tx: Tx, message: Message) -> None:
    tx.update(steps, message.id, message=message.encode())


def set_pictures(tx: Tx, step_id: int, shown: Sequence[Picture]) -> None:
    tx.rows(_FORGET_PICTURES, step=step_id)
    for picture in shown:
        tx.insert(pictures, step_id=step_id, **picture._asdict())


def as_message(mail: list[Mail]) -> Message:
    """Mail as the agent reads it."""
    texts, images = [], []
    for item in mail:
        room = 600 if item.text else 8000  # With no text of its own, the quote is the message.
        lines = [f"[In reply to: {abridge(item.quote, room)}]"] if item.quote else []
        lines.append(item.text)
        for file in item.attachments or ():
            if path := file.get("path"):
                lines.append(f"[Attached {file['kind']}, in the quest's folder: {path}]")
                images += [path] if file["kind"] == "image" else []
            elif error := file.get("error"):
                lines.append(f"[The attachment {file['name']} did not arrive: {error}]")
            if transcript := file.get("transcript"):
                lines.append(f"[Spoken] {transcript}")
        texts.append("\n".join(filter(None, lines)))
    is_note = all(item.kind in (Cause.RESUME, Cause.CONTINUE) for item in mail)
    return Message("user", "\n\n".join(texts), images=images, is_note=is_note)
