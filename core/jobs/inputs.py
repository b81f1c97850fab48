"""The files that come with a command. Its job does not start until they are in its folder."""

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import bindparam

from core.jobs import jobs
from core.jobs.jobs import Job, JobState, Origin
from core.messaging import mailbox
from core.messaging.mailbox import Cause, Mail, MailState
from core.messaging.messages import Attachment
from core.quests.quests import Quest
from core.store import Tx
from core.store.schema import mail, records
from core.store.signals import Topic

ALBUM_SPAN_SECONDS = 2  # An album's parts come as separate messages, this close to its caption.

_PREPARING = records(mail, Mail).where(
    mail.c.state == MailState.PREPARING, mail.c.quest_id == bindparam("quest")
)
_LATEST_COMMANDS = (
    records(mail, Mail)
    .where(mail.c.quest_id == bindparam("quest"), mail.c.kind == Cause.COMMAND)
    .order_by(mail.c.id.desc())
    .limit(50)
)


def expect(
    tx: Tx, job_id: int, quest: Quest, chat_id: int, files: Sequence[Attachment], *, in_album: bool
) -> None:
    """Have the files fetched, as mail that no agent reads."""
    mailbox.add(
        tx,
        Cause.COMMAND,
        MailState.PREPARING,
        "",
        quest_id=quest.id,
        chat_id=chat_id,
        person_id=quest.person_id,
        host=quest.host,
        attachments=[asdict(file) | {"in_album": in_album, "job": job_id} for file in files],
    )


def job_named_in(item: Mail) -> int | None:
    return item.attachments[0].get("job") if item.attachments else None


def job_of(tx: Tx, item: Mail) -> Job | None:
    """The waiting job that this mail's files are for: its own, or that of its album's caption."""
    job_id = job_named_in(item)
    if job_id is None and _is_in_album(item) and not item.text:
        captions = (
            job_named_in(other)
            for other in tx.all(Mail, _LATEST_COMMANDS, quest=item.quest_id)
            if _is_in_album(other)
            and other.chat_id == item.chat_id
            and abs(other.created_at - item.created_at) <= ALBUM_SPAN_SECONDS
        )
        job_id = next(filter(None, captions), None)
    job = jobs.get(tx, job_id) if job_id else None
    return job if job and job.state in (JobState.QUEUED, JobState.STARTING) else None


def is_ready(tx: Tx, job_id: int) -> bool:
    """A person's command also waits for the files that they sent just before it."""
    job = jobs.get(tx, job_id)
    if job is None or job.state != JobState.STARTING:  # One of its files could not come.
        return False
    return job.origin != Origin.PERSON or not any(
        item.created_at <= job.started_at or job_of(tx, item) == job
        for item in tx.all(Mail, _PREPARING, quest=job.quest_id)
        if item.attachments and (item.kind != Cause.COMMAND or job_named_in(item))
    )


def arrived(tx: Tx, quest_id: int) -> None:
    for job in jobs.live(tx, quest_id):
        if job.state == JobState.STARTING:
            tx.signal(Topic.JOB, job.id)


def _is_in_album(item: Mail) -> bool:
    return any(file.get("in_album") for file in item.attachments or ())
