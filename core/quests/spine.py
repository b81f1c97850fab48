"""The resume spine: the few facts from which an agent picks up a quest's thread."""

from typing import NamedTuple

from core.jobs import jobs
from core.jobs.jobs import Job
from core.messaging import mailbox, outbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Kind
from core.store import Tx


class Spine(NamedTuple):
    last_message: str | None
    last_checkpoint: str | None  # What the agent last told its person.
    last_result: Job | None
    running: list[Job]


def gather(tx: Tx, quest_id: int) -> Spine:
    message = mailbox.latest(tx, quest_id, Cause.MESSAGE)
    said = outbox.latest(tx, quest_id, Kind.REPLY, Kind.MILESTONE, Kind.PROGRESS)
    ended = (job for job in jobs.recent(tx, quest_id, 50) if not job.is_live)
    return Spine(
        message.text if message else None,
        said.text if said else None,
        next(ended, None),
        jobs.live(tx, quest_id),
    )
