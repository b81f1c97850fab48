"""Loading several runs in two steps: a transaction, and then a thread for their files."""

from collections.abc import Sequence
from itertools import groupby

from core.files.boundary import Boundary
from core.files.home import Home
from core.jobs.jobs import Job
from core.quests import quests
from core.store import Tx
from core.watch import checkpoints, retractions, runs

Unread = tuple[Job, Boundary, str | None]


def unread(tx: Tx, home: Home, some: Sequence[Job]) -> list[Unread]:
    within = {id: quests.get(tx, id).boundary(home) for id in {job.quest_id for job in some}}
    return [(job, within[job.quest_id], checkpoints.load(tx, job.id)) for job in some]


def read_all(some: Sequence[Unread]) -> list[runs.Run]:
    read = []
    for boundary, of_quest in groupby(some, lambda each: each[1]):
        found = [runs.read(*each, quick=len(some) > 1) for each in of_quest]
        read += retractions.mark(found, boundary)
    return read
