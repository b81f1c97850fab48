"""Looks at each quest with a running job at every interval, and rarely wakes its agent."""

import asyncio
from typing import Any

from core.jobs import jobs, logs
from core.jobs.jobs import Job, JobState, Origin
from core.jobs.progress import Progress
from core.messaging.mailbox import Cause
from core.quests import control, quests
from core.quests.quests import Quest
from core.store import Tx
from core.store.signals import Topic
from core.text.language import duration
from core.watch import alerts, patrols, policy, timers
from core.watch.alerts import Finding, Trouble
from core.watch.patrols import Patrol
from gateway.patrol.digest import digest
from gateway.services import Services
from gateway.worker import Worker

LAST_LINES = 3


class Patrols(Worker):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._settings = services.settings.patrol
        self._on(Topic.PATROL, self._patrol)
        self._on(Topic.TIMER, lambda n: self._store.run(timers.attend, n))

    async def start(self) -> None:
        await self._store.run(self._rearm)

    def _rearm(self, tx: Tx) -> None:
        interval = self._settings.interval_seconds
        unscheduled = {job.quest_id for job in jobs.all_live(tx)}
        for patrol in patrols.every(tx):
            unscheduled.discard(patrol.quest_id)
            if not tx.now < patrol.due_at <= tx.now + interval:
                due_at = policy.after_downtime(patrol.quest_id, tx.now, interval)
                patrol = patrol._replace(due_at=due_at)
            patrols.schedule(tx, patrol)
        for quest_id in unscheduled:
            tx.signal(Topic.PATROL, quest_id)
        for timer in timers.every(tx):
            tx.signal(Topic.TIMER, timer.quest_id)

    async def _patrol(self, quest_id: int) -> None:
        """Most patrols have nothing to say, and end without touching a file."""
        if (needed := await self._store.run(self._look, quest_id, None)) is None:
            return
        quest, running = needed
        boundary = quest.boundary(self._home)
        tails = await asyncio.to_thread(
            lambda: {job.id: logs.last_lines(boundary, job.log, LAST_LINES) for job in running}
        )
        await self._store.run(self._look, quest_id, tails)

    def _look(
        self, tx: Tx, quest_id: int, tails: dict[int, str] | None
    ) -> tuple[Quest, list[Job]] | None:
        """Returns the jobs whose last lines it needs before it can act."""
        if not (running := jobs.under_way(tx, quest_id)):
            patrols.end(tx, quest_id)
            return None
        interval = self._settings.interval_seconds
        next_look = tx.now + interval
        patrol = patrols.get(tx, quest_id) or Patrol(
            quest_id, due_at=next_look, review_at=next_look, review_gap=interval
        )
        if patrol.due_at > tx.now:
            patrols.schedule(tx, patrol)
            return None
        if tx.now - patrol.due_at > interval:  # The machine slept, and every patrol is late.
            due_at = policy.after_downtime(quest_id, tx.now, interval)
            patrols.schedule(tx, patrol._replace(due_at=due_at))
            return None

        quest = quests.get(tx, quest_id)
        heard = [job for job in running if job.state in (JobState.STARTING, JobState.RUNNING)]
        silent = [j for j in heard if policy.is_silent(j.latest, tx.now, self._settings)]
        unreported = [job for job in silent if job.silent_since != job.latest.heard_at]
        its_own = [job for job in running if job.origin == Origin.AGENT and not job.sweep_id]
        before = patrol.reviewed or {}
        review = policy.wants_review(
            quest.mode,
            quest.reason,
            due=patrol.review_at <= tx.now,
            moving=any(_has_moved(job, before.get(str(job.id))) for job in its_own),
            silent=bool(unreported),
        )
        if tails is None and (review or unreported):
            return quest, running
        tails = tails or {}
        for job in unreported:
            _report_silence(tx, job, tails.get(job.id, ""))
        if review:
            control.post(tx, quest, Cause.REVIEW, digest(its_own, before, tails, tx.now))
            gap = patrol.review_gap * self._settings.backoff
            reviewed = {str(job.id): job.latest._asdict() for job in its_own}
            patrol = patrol._replace(review_at=tx.now + gap, review_gap=gap, reviewed=reviewed)
        patrols.schedule(tx, patrol._replace(due_at=next_look))
        return None


def _has_moved(job: Job, before: dict[str, Any] | None) -> bool:
    return job.latest.size != (Progress(**before).size if before else 0)


def _report_silence(tx: Tx, job: Job, last_lines: str) -> None:
    since = job.latest.heard_at
    jobs.change(tx, job.id, silent_since=since)
    alerts.announce(tx, job, Finding(Trouble.SILENCE, duration(tx.now - since), last_lines))
