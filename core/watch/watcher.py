"""Follows every running job, in one task that exists only while there are some."""

import asyncio
import heapq
import logging
import shutil
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from core.files.home import Home
from core.jobs.jobs import Job
from core.jobs.remote import Remotes
from core.quests.quests import Quest
from core.store import Store, Tx
from core.store.signals import cancel_all
from core.watch import alerts, checkpoints
from core.watch.alerts import Trouble
from core.watch.files.job_files import is_here
from core.watch.files.writers import Writers
from core.watch.idle_gpus import IdleGpus
from core.watch.settings import PatrolSettings
from core.watch.watched import SLICE_SECONDS, Disks, Update, Watched

if TYPE_CHECKING:
    from core.watch.files.copier import Copier

T = TypeVar("T")

log = logging.getLogger(__name__)

SHORTEST_SWEEP, LONGEST_SWEEP = 0.5, 2
MOST_PAUSES = 8
SEARCH_EVERY, SEARCH_SHARE = 0.9, 0.02  # For metric files: seconds, and the most of the time.
MOST_SEARCHES = 10  # In one sweep.


class Watcher:
    def __init__(
        self,
        store: Store,
        home: Home,
        remotes: Remotes,
        settings: PatrolSettings,
        primary_metric: Callable[[Path], str],
    ) -> None:
        """`primary_metric` reads it from a research quest's folder, and blocks."""
        self._primary_metric, self._gpus = primary_metric, IdleGpus(settings.idle_gpu_seconds)
        self._store, self._home, self._least_free = store, home, settings.disk_free_mb << 20
        self._watched: dict[int, Watched] = {}
        self._expected: dict[int, Watched] = {}  # Their logs may not be made yet.
        self._remotes, self._writers = remotes, Writers()
        self._unstored: list[Update] = []
        self._task: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "watcher")  # One thread, so that reads never overlap.

    async def expect(self, job: Job, quest: Quest) -> None:
        """Know of a job before any file is judged, or its metric files would pass for another's."""
        if is_here(job):
            watched = self._expected[job.id] = await self._find(job, quest)
            await self._in_thread(watched.open_files)

    async def follow(self, job: Job, quest: Quest) -> None:
        """Begin, or take note of a change to the job's watches."""
        watched = self._watched[job.id] = await self._find(job, quest)
        if not is_here(job):
            self._copier.follow(watched)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._sweep_while_needed())

    async def finish(self, job: Job, quest: Quest) -> Update | None:
        """Read the rest of an ended job's log. The caller stores the result with the job's end."""
        watched = await self._find(job, quest)
        self._watched.pop(job.id, None)
        try:
            if not is_here(job):
                await self._copier.finish(watched)
            return await self._in_thread(lambda: watched.finish(time.time()))
        except Exception:
            log.exception("The end of job %d's log could not be read", job.id)
            return None
        finally:
            self._thread.submit(watched.close)
            if not is_here(job):
                self._thread.submit(shutil.rmtree, watched.copies, ignore_errors=True)

    def forget(self, job_id: int) -> None:
        if watched := self._watched.pop(job_id, None) or self._expected.pop(job_id, None):
            if not is_here(watched.job):
                self._copier.forget(watched)
            self._thread.submit(watched.close)

    async def close(self) -> None:
        await cancel_all([self._task])
        if "_copier" in vars(self):
            await self._copier.close()
        for job_id in [*self._watched, *self._expected]:
            self.forget(job_id)
        self._thread.shutdown(wait=False)

    @cached_property
    def _copier(self) -> "Copier":
        from core.watch.files.copier import Copier

        return Copier(self._store, self._home, self._remotes, self._writers, self._in_thread)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))

    async def _find(self, job: Job, quest: Quest) -> Watched:
        if watched := self._watched.get(job.id) or self._expected.pop(job.id, None):
            watched.job = job
            return watched
        checkpoint = await self._store.run(checkpoints.load, job.id)
        copies = self._home.run / "metrics" / str(job.id)
        watched = Watched(job, quest.boundary(self._home), checkpoint, self._writers, copies)
        if quest.stage:
            folder = self._home.quest(quest.id)
            watched.primary_metric = await asyncio.to_thread(self._primary_metric, folder)
        return watched

    async def _sweep_while_needed(self) -> None:
        while self._watched:
            pause = min(LONGEST_SWEEP, SHORTEST_SWEEP + len(self._watched) / 500)
            next_sweep = time.monotonic() + pause
            behind = await self._sweep(self._watched.values())
            await asyncio.wrap_future(self._thread.submit(self._search, [*self._watched.values()]))
            while behind and time.monotonic() < next_sweep:
                await _pause_while_busy()
                behind = await self._sweep(each for each in behind if each.job.id in self._watched)
            await asyncio.sleep(next_sweep - time.monotonic())

    async def _sweep(self, some: Iterable[Watched]) -> list[Watched]:
        """Look at these jobs, and return those with more to read."""
        watched = list(some)
        self._unstored += await asyncio.wrap_future(self._thread.submit(self._look, watched))
        if self._unstored:
            try:
                await self._store.run(_store, self._unstored)
                self._unstored = []
            except Exception:  # The disk may be full. Alerts wait until they can be stored.
                log.exception("What was read from job logs could not be stored")
                self._unstored = [update for update in self._unstored if update.findings]
        return [each for each in watched if each.is_behind]

    def _look(self, watched: list[Watched]) -> list[Update]:
        now, disks, updates = time.time(), Disks(self._least_free), []
        idle = self._gpus.overdue((each.job for each in self._watched.copy().values()), now)
        for each in watched:
            try:
                if update := each.look(now, disks, idle.get(each.job.id, 0)):
                    updates.append(update)
            except Exception:  # One unreadable log must not stop the others.
                log.exception("The log of job %d could not be read", each.job.id)
        return updates

    def _search(self, watched: list[Watched]) -> None:
        """Jobs take turns to look for metric files, so that a thousand cost no more than ten."""
        began, cpu = time.monotonic(), time.thread_time()
        due = ((each.files, each.job) for each in watched if each.files and is_here(each.job))
        for files, job in heapq.nsmallest(MOST_SEARCHES, due, lambda pair: pair[0].searched_at):
            is_spent = time.thread_time() - cpu > SEARCH_EVERY * SEARCH_SHARE
            if is_spent or began - files.searched_at < SEARCH_EVERY:
                break
            try:
                files.search(job)
            except Exception:
                log.exception("The metric files of job %d could not be sought", job.id)


async def _pause_while_busy() -> None:
    """Between slices of a backlog, wait a little longer for as long as the gateway is busy."""
    for _ in range(MOST_PAUSES):
        before = time.process_time()
        await asyncio.sleep(SLICE_SECONDS)
        if time.process_time() - before < SLICE_SECONDS / 5:
            return


def _store(tx: Tx, updates: list[Update]) -> None:
    told = set()
    for update in updates:
        if (job := update.store(tx)) is None:
            continue
        for finding in update.findings:
            # A quest's jobs share their disk, and one alert about it is enough.
            about = (job.quest_id, finding.trouble)
            if finding.trouble == Trouble.FATAL and job.kill_asked:
                continue  # A launcher reports the kill as its workers' death.
            if finding.trouble != Trouble.DISK or finding.lines or about not in told:
                alerts.announce(tx, job, finding)
                told.add(about)
