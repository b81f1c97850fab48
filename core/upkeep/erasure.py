"""Deleting a quest a batch of rows at a time, so that a long history holds up nobody else."""

from sqlalchemy import ColumnElement, Table, bindparam, null, select

from core.council.tables import runs
from core.messaging.mailbox import MailState
from core.store import Tx
from core.store.schema import follows, jobs, mail, pushes, questions, quests, steps, turns, usage
from core.store.signals import Topic
from core.turns.prompt_records import turn_prompts

BATCH = 500


def _some(table: Table) -> ColumnElement[bool]:
    rows = select(table.c.id).where(table.c.quest_id == bindparam("quest"))
    return table.c.id.in_(rows.limit(bindparam("most")).correlate(None))


# Chats let go of the quest first. Its mail stays, blank, so that a platform's repeats are known.
_BATCHES = [
    *(
        table.delete().where(_some(table)).returning(table.c.id)
        for table in (follows, questions, runs, pushes, jobs, steps, turn_prompts, turns, usage)
    ),
    mail.update()
    .where(_some(mail))
    .values(quest_id=null(), state=MailState.DONE, text="", quote=null(), attachments=null())
    .returning(mail.c.id),
]
_DELETE = quests.delete().where(quests.c.id == bindparam("quest"))


def hide(tx: Tx, quest_id: int) -> None:
    """From now on no search finds the quest, so nothing can wake it or add to it."""
    tx.update(quests, quest_id, deleted_at=tx.now)
    tx.signal(Topic.QUEST_CHANGED, quest_id)


def erase(tx: Tx, quest_id: int) -> bool:
    """Remove a batch. Returns whether that was the last, and the quest itself is gone."""
    left = BATCH
    for statement in _BATCHES:
        if not (left := left - len(tx.rows(statement, quest=quest_id, most=left))):
            return False
    tx.rows(_DELETE, quest=quest_id)
    tx.signal(Topic.QUEST_CHANGED, quest_id)
    return True
