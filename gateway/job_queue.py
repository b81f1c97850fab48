"""Hands queued jobs to the job manager when their turn comes, and closes sweeps."""

import asyncio
import time

from core.hosts import leases
from core.jobs import gpus, jobs, revision, scheduling, sweeps
from core.jobs.backend import Outcome
from core.jobs.gpus import Card
from core.jobs.jobs import Job, JobState, Origin
from core.jobs.scheduling import Entry
from core.jobs.sweeps import Sweep, SweepState
from core.people import OWNER, accounts
from core.quests import quests, quotas
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase
from core.watch import endings
from core.watch.endings import Ending
from gateway.services import Services
from gateway.worker import Worker

PLAN, LOOK_AT_CARDS = 0, 1  # The keys of `Topic.QUEUE`.
FIRST_LOOK_SECONDS, LOOK_SECONDS = 0.5, 3  # A process can linger on its card as it exits.
FRESH_SECONDS = 30
SPACING_SECONDS = scheduling.CLEAR_LEAD + 1

NOT_AFTER = Phrase(
    "It was to follow job {id}, which did not succeed.", "它等待的作业 {id} 没有成功。"
)
NOT_AFTER_SWEEP = Phrase(
    "It was to follow sweep {key}, which was killed or had no run finish.",
    "它等待的扫参 {key} 已被终止，或没有一次运行完成。",
)


class JobQueue(Worker):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._last_turns: dict[int, float] = {}  # When each person was last given a card.
        self._idle: set[str] = set()  # The cards with no process on them, at the last plan.
        self._on(Topic.QUEUE, self._attend)
        self._on(Topic.SWEEP, self._attend_sweep)

    async def start(self) -> None:
        self._store.signals.send(Topic.QUEUE, PLAN)
        for sweep in await self._store.run(sweeps.active):
            self._store.signals.send(Topic.SWEEP, sweep.id)

    async def _attend(self, key: int) -> None:
        """The driver announces nothing, so it is asked while a card is in a stranger's use."""
        send = self._store.signals.send
        if key == LOOK_AT_CARDS:
            if _idle(await self._cards()) == self._idle:
                send(Topic.QUEUE, LOOK_AT_CARDS, time.time() + LOOK_SECONDS)
            else:
                send(Topic.QUEUE, PLAN)
        elif await self._store.run(self._plan, None):
            cards = await self._cards()
            self._idle = _idle(cards)
            if await self._store.run(self._plan, cards):
                send(Topic.QUEUE, LOOK_AT_CARDS, time.time() + FIRST_LOOK_SECONDS)

    async def _cards(self) -> list[Card]:
        return await asyncio.wrap_future(gpus.read(self._services.settings.jobs))

    def _plan(self, tx: Tx, cards: list[Card] | None) -> bool:
        """Start what can start. Returns whether that depends on what the driver says next."""
        if not jobs.any_queued(tx):
            return False
        live = sorted(job for job in jobs.all_live(tx) if job.origin != Origin.CALL)
        homes = {n: quests.get(tx, n) for n in {job.quest_id for job in live}}
        here = {n for n, quest in homes.items() if leases.is_here(tx, quest.host)}
        active = {sweep.id: sweep for sweep in sweeps.active(tx)}
        people = {quest.person_id for quest in homes.values()}
        gone = {n for n in people if n != OWNER and not accounts.is_admitted(tx, n)}
        ready, under_way = [], []
        for job in live:
            person_id, is_here = homes[job.quest_id].person_id, job.quest_id in here
            if job.state != JobState.QUEUED:
                under_way.append(Entry(person_id, job if is_here else job._replace(cards=None)))
            elif person_id in gone:
                _cancel(tx, job)
            elif is_here and _is_ready(tx, job, active):
                ready.append(Entry(person_id, job))
        if cards is None and any(scheduling.cards_needed(job) for _, job in ready):
            return True
        for person_id, job in under_way:
            if job.cards:
                self._last_turns[person_id] = max(
                    self._last_turns.get(person_id, 0), job.started_at
                )
        plan = scheduling.plan(
            ready,
            under_way,
            cards or [],
            self._last_turns,
            lambda person_id: quotas.most_jobs(person_id, self._services.limits),
            _widths(tx, active, ready, under_way),
        )
        for (person_id, job), given in plan.starts:
            starting = JobState.STARTING
            jobs.change(tx, job.id, state=starting, cards=given, note=None, started_at=tx.now)
            tx.signal(Topic.JOB, job.id)
            if job.sweep_id and job.remote:
                tx.signal(Topic.SWEEP, job.sweep_id)
            if job.sweep_id in active and sweeps.SPACED in (active[job.sweep_id].told or ()):
                tx.signal(Topic.QUEUE, PLAN)  # That sets the time of the next.
            if given:
                self._last_turns[person_id] = tx.now
        for _, job in ready:
            if not job.sweep_id and (why := plan.waits.get(job.id)) and why != job.explanation:
                jobs.explain(tx, job.id, why)
        if cards is None or not plan.waits:
            return False
        ours = {number for _, job in under_way for number in job.cards or ()}
        return not cards or any(card.is_in_use and card.number not in ours for card in cards)

    async def _attend_sweep(self, sweep_id: int) -> None:
        """A remote is asked for its commit here, where a slow one holds up no other job."""
        fresh = await self._store.run(_fresh_remote_runs, sweep_id)
        remote = self._services.remotes.get(str(fresh[0].remote)) if fresh else None
        if remote and (code := await revision.on_remote(remote, fresh[0])):
            for job in fresh:
                await self._store.run(jobs.change, job.id, git_commit=code)
        if sweep := await self._store.run(_ended_sweep, sweep_id):
            from gateway import sweep_reports  # It loads all that reads and draws metrics.

            await sweep_reports.report(self._services, sweep)


def _widths(
    tx: Tx, active: dict[int, Sweep], ready: list[Entry], under_way: list[Entry]
) -> dict[int | None, int]:
    """The most runs that each sweep may have now. One that spaces them gets one more at a time."""
    widths: dict[int | None, int] = {n: sweep.width for n, sweep in active.items() if sweep.width}
    waiting, again = {job.sweep_id for _, job in ready}, []
    for n in (n for n in active if n in waiting and sweeps.SPACED in (active[n].told or ())):
        starts = [job.started_at for _, job in under_way if job.sweep_id == n]
        is_clear = all(abs(tx.now - each) >= SPACING_SECONDS for each in starts)
        widths[n] = min(widths.get(n, len(starts) + 1), len(starts) + is_clear)
        if not is_clear:
            again.append(max(starts) + SPACING_SECONDS)
    if again:
        tx.signal(Topic.QUEUE, PLAN, min(again))
    return widths


def _idle(cards: list[Card]) -> set[str]:
    return {card.number for card in cards if not card.is_in_use}


def _is_ready(tx: Tx, job: Job, active: dict[int, Sweep]) -> bool:
    """Cancels a job whose wait is in vain. A failure is seen before its row can be removed."""
    own = active.get(job.sweep_id or 0)
    if job.kill_asked or job.after_sweep in active or (own and own.state == SweepState.PAUSED):
        return False
    if (sweep := sweeps.get(tx, job.after_sweep)) and not sweep.succeeded:
        _cancel(tx, job, NOT_AFTER_SWEEP(key=sweep.key))
        return False
    if not job.after or (first := jobs.get(tx, job.after)) is None or first.succeeded:
        return True
    if not first.is_live:
        _cancel(tx, job, NOT_AFTER(id=first.id))
    return False


def _cancel(tx: Tx, job: Job, why: Phrase | None = None) -> None:
    endings.end(tx, Ending(job.id, Outcome(JobState.CANCELLED, note=why)))


def _fresh_remote_runs(tx: Tx, sweep_id: int) -> list[Job]:
    """Those whose commit is not noted, and which started so lately that it is still the same."""
    return [
        job
        for job in jobs.of_sweep(tx, sweep_id)
        if job.remote and not job.git_commit and tx.now - job.started_at < FRESH_SECONDS
        if job.state not in (JobState.QUEUED, JobState.CANCELLED)
        if leases.is_here(tx, quests.get(tx, job.quest_id).host)
    ]


def _ended_sweep(tx: Tx, sweep_id: int) -> Sweep | None:
    sweep = sweeps.get(tx, sweep_id)
    if not sweep or sweep.state == SweepState.DONE:
        return None
    if not leases.is_here(tx, quests.get(tx, sweep.quest_id).host):
        return None
    return None if any(job.is_live for job in jobs.of_sweep(tx, sweep_id)) else sweep
