"""Notices a job that holds one of this machine's GPUs and computes nothing on it."""

from collections.abc import Iterable
from concurrent.futures import Future

from core.jobs import gpus
from core.jobs.gpus import Card
from core.jobs.jobs import Job, JobKind
from core.jobs.settings import JobSettings

LOOK_EVERY = 5
LONGEST_GAP = 60  # Time that the machine spends asleep does not count.


class IdleGpus:
    """It never waits for the driver, which may hang: an answer is taken at a later call."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._answer: Future[list[Card]] | None = None
        self._looked_at = 0.0
        self._idle_for: dict[tuple[int, str], float] = {}  # By job and card.

    def overdue(self, jobs: Iterable[Job], now: float) -> dict[int, float]:
        """For how long each job has left a card idle, if that is too long."""
        if self._answer is None:
            if self._patience and abs(now - self._looked_at) >= min(LOOK_EVERY, self._patience):
                self._answer = gpus.read(JobSettings())
            return {}
        if not self._answer.done():
            return {}
        answer, self._answer = self._answer, None
        gap, self._looked_at = min(LONGEST_GAP, max(0, now - self._looked_at)), now
        here = [job for job in jobs if job.kind in (JobKind.LOCAL, JobKind.ATTACHED)]
        cards = [] if answer.exception() else answer.result()
        idle = (card for card in cards if card.percent == 0)
        held = [(job.id, card.number) for card in idle for job in _holders(card, here)]
        self._idle_for = {key: self._idle_for.get(key, -gap) + gap for key in held}
        return {job: time for (job, _), time in self._idle_for.items() if time >= self._patience}


def _holders(card: Card, jobs: list[Job]) -> list[Job]:
    """Those that the queue gave it to, and those with a process on it."""
    lineage = card.lineage()
    return [job for job in jobs if job.pid in lineage or card.number in (job.cards or ())]
