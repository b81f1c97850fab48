"""Looks at each quest with a running job at every interval, and rarely wakes its agent."""

from core.home import Home
from core.jobs import jobs
from core.messaging.mailbox import Cause
from core.quests import control, patrols, quests
from core.quests.patrols import Patrol
from core.quests.quests import Mode, Reason
from core.signals import Lanes, Topic
from core.store import Store, Tx
from core.watch.settings import PatrolSettings


class Patrols:
    def __init__(self, store: Store, home: Home, settings: PatrolSettings) -> None:
        self._store, self._settings = store, settings
        self._lanes = Lanes(store.signals, Topic.PATROL, lambda n: store.run(self._look, n))

    async def start(self) -> None:
        for job in await self._store.run(jobs.all_live):
            self._store.signals.send(Topic.PATROL, job.quest_id)

    async def close(self) -> None:
        await self._lanes.close()

    def _look(self, tx: Tx, quest_id: int) -> None:
        if all(job.origin == jobs.Origin.CALL for job in jobs.live(tx, quest_id)):
            patrols.end(tx, quest_id)
            return
        interval = self._settings.interval_seconds
        next_look = tx.now + interval
        patrol = patrols.get(tx, quest_id) or Patrol(quest_id, next_look, next_look, interval)
        if patrol.due_at <= tx.now:
            patrol = patrol._replace(due_at=next_look)
            quest = quests.get(tx, quest_id)
            waiting = quest.mode == Mode.AUTONOMOUS and quest.reason == Reason.JOB
            if waiting and patrol.review_at <= tx.now:
                control.post(tx, quest, Cause.REVIEW, "[Patrol: the job is still running.]")
                gap = patrol.review_gap * self._settings.backoff
                patrol = patrol._replace(review_at=tx.now + gap, review_gap=gap)
        patrols.schedule(tx, patrol)
