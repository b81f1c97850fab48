"""Keeps the disk reserve, bounds jobs' logs, and tells people when a disk is full and of what."""

import asyncio
import contextlib
import os
import shlex
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from core.cluster import placement
from core.errors import Refusal
from core.jobs import jobs, log_space, reports, reserve
from core.jobs.jobs import Job, JobKind, JobState
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people import OWNER
from core.quests import quests
from core.quests.quests import Quest
from core.store import Tx, connector_state, free_pages
from core.store.signals import Topic
from core.text.language import Phrase, Text, join, size
from core.watch import disk_usage
from gateway.services import Services
from gateway.worker import Worker

BUSY_SECONDS, IDLE_SECONDS = 2, 60
JOBS_IN_A_SECOND = 25  # A crowd is looked at less often, and at once when one of it fails.
ROOM_AGAIN = 4 * reserve.FULL
MOST_JOBS_NAMED = 3

FULL = Phrase("⚠ The disk at {disk} is full.", "⚠ {disk} 所在的磁盘已满。")
LARGEST = Phrase("What takes the space:", "占用空间的主要是：")
FOLDER = Phrase("{size} in {count} files: {path}/", "{size}，共 {count} 个文件：{path}/")
FILE = Phrase("{size}: {path}", "{size}：{path}")
WRITING = Phrase("Still writing there: {job}", "仍在写入：{job}")
WHAT_WORKS = Phrase(
    "/status, /log and /kill still work. Stop what is writing, then delete with /run rm PATH",
    "/status、/log 和 /kill 仍然可用。请先终止正在写入的作业，再用 /run rm 路径 删除文件。",
)
KILL = Phrase("Kill job {id}…", "终止作业 {id}…")
ROOM = Phrase(
    "The disk at {disk} has room again: {free} free.", "{disk} 所在的磁盘已有空间：{free} 可用。"
)


class Suspect(NamedTuple):
    """A job on this machine that runs, or has just ended."""

    job: Job
    quest: Quest
    folders: list[Path]
    written: list[Path]


class DiskGuard(Worker):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._host, self._settings = services.host, services.settings.disk
        self._full: dict[str, list[int]] = {}  # Each full disk, and the people who were told.
        self._ended: list[tuple[Job, Quest]] = []
        self._on(Topic.DISK, self._look)
        self._on(Topic.JOB_ENDED, self._close_log)
        self._store.signals.on(Topic.JOB, lambda _: self._look_soon())
        self._due = 0.0

    async def start(self) -> None:
        self._full = (await self._store.run(connector_state.load, "disks")).get(self._host, {})
        await self._refill()
        self._due = time.time() + IDLE_SECONDS
        self._look_soon()

    def _look_soon(self, seconds: float = BUSY_SECONDS) -> None:
        if (at := time.time() + seconds) < self._due:
            self._due = at
            self._store.signals.send(Topic.DISK, 0, at)

    async def _look(self, _: int) -> None:
        self._due = float("inf")
        live = await self._store.run(_under_way)
        await asyncio.to_thread(self._trim_copies, live)
        recent, self._ended = [*live, *self._ended], []
        if self._settings.reserve:
            await self._refill()
            local = [(job, quest) for job, quest in recent if job.kind == JobKind.LOCAL]
            before = dict(self._full)
            pushes = await asyncio.to_thread(self._news, local)
            if self._full != before:
                await self._store.run(self._tell, pushes)
        if live or self._full:
            self._look_soon(min(IDLE_SECONDS, max(BUSY_SECONDS, len(live) / JOBS_IN_A_SECOND)))
        elif self._settings.reserve:
            self._look_soon(IDLE_SECONDS)

    async def _refill(self) -> None:
        home, store = self._home, self._store
        if not self._settings.reserve:
            return
        if not store.is_shared:
            await asyncio.to_thread(reserve.hold_journal, home)
            with contextlib.suppress(sqlite3.Error):
                if await asyncio.to_thread(reserve.has_room, home.database, free_pages.KEPT_BYTES):
                    await free_pages.refill(store)
                else:  # The WAL may be shorter than usual, after a start on a full disk.
                    await asyncio.to_thread(free_pages.checkpoint, store.engine)
        await asyncio.to_thread(reserve.refill, home)

    def _trim_copies(self, live: list[tuple[Job, Quest]]) -> None:
        """A local job's supervisor does this itself, even while the gateway is away."""
        for job, quest in live:
            if job.kind != JobKind.LOCAL:
                log_space.trim(self._home.quest(quest.id) / job.log, self._settings.log_bytes)

    async def _close_log(self, job_id: int) -> None:
        ended = await self._store.run(_job_here, job_id)
        if ended and ended[0].state != JobState.CANCELLED:  # It never began, so it has no log.
            if ended[0].state != JobState.VANISHED:  # Its processes may still be writing.
                await asyncio.to_thread(self._compact, *ended)
            self._ended.append(ended)
            if not ended[0].succeeded and self._settings.reserve:
                self._look_soon(0)
            self._look_soon()

    def _compact(self, job: Job, quest: Quest) -> None:
        boundary, limit = quest.boundary(self._home), self._settings.log_bytes
        for path in {boundary.folder / job.log, boundary.folder / job.error_log}:
            is_long = 0 < limit < log_space.trim(path, limit)
            log_space.free_headroom(path)
            if is_long and reserve.has_room(path, limit // 2):
                with (
                    contextlib.suppress(OSError, Refusal),
                    boundary.open(path) as log,
                    boundary.replace(path) as short,
                ):
                    log_space.copy_ends(log, short, limit)

    def _news(self, recent: list[tuple[Job, Quest]]) -> list[tuple[int, Push]]:
        """Who is to be told what. This blocks."""
        home, news = self._home, []
        suspects = [self._suspect(job, quest) for job, quest in recent]
        places = [home.run, home.database, home.quests]
        places += [folder for suspect in suspects for folder in suspect.folders]
        # A read-only image also has no free space.
        full = [p for p in set(places) if reserve.free(p) < reserve.FULL and os.access(p, os.W_OK)]
        if is_home_full := bool(recent or self._full) and reserve.is_full(home.run):
            full.append(home.run)
        disks = {str(disk_usage.mount_point(place)) for place in full}
        for disk in disks - self._full.keys():
            device = disk_usage.device(Path(disk))
            on_it = [s for s in suspects if device in map(disk_usage.device, s.folders)]
            people = sorted({OWNER, *(suspect.quest.person_id for suspect in on_it)})
            news += [(person, self._alert(Path(disk), person, on_it)) for person in people]
            self._full[disk] = people
        for disk in self._full.keys() - disks:
            if not is_home_full and (free := reserve.free(Path(disk))) >= ROOM_AGAIN:
                text = ROOM(disk=disk, free=size(int(min(free, 1 << 60))))
                news += [(person, Push(Kind.MILESTONE, text)) for person in self._full.pop(disk)]
        return news

    def _suspect(self, job: Job, quest: Quest) -> Suspect:
        boundary, written = quest.boundary(self._home), disk_usage.written_by(job)
        logs = (boundary.folder / job.log).parent
        written = [path for path in written if path.parent != logs]
        folders = [boundary.cwd / (job.workdir or "."), boundary.folder]
        folders += map(Path, quest.project.folders if quest.project else ())
        # A sandbox's paths need not be this machine's, so they could lead to others' files.
        folders[:0] = [] if job.confined else [path.parent for path in written]
        return Suspect(job, quest, [Path(os.path.normpath(each)) for each in folders], written)

    def _alert(self, disk: Path, person_id: int, suspects: list[Suspect]) -> Push:
        """Only the owner hears of other people's jobs and files."""
        device, home = disk_usage.device(disk) or 0, self._home
        own = [each for each in suspects if person_id in (OWNER, each.quest.person_id)]
        roots = [folder for each in own for folder in each.folders]
        roots += [home.quests, home.path, Path.home(), disk] if person_id == OWNER else []
        roots = [Path(os.path.realpath(root)) for root in roots]
        if person_id != OWNER:
            allowed = [root for each in own for root in each.quest.boundary(home).roots]
            roots = [root for root in roots if any(map(root.is_relative_to, allowed))]
        found = disk_usage.largest(roots, device, [home.run])
        ours = home.database.resolve()
        lines: list[Text] = [
            (FILE if each.files == 1 else FOLDER)(
                size=size(each.size), count=each.files, path=_quoted(each.path)
            )
            for each in found
            if not str(each.path).startswith(str(ours)) and each.path != home.path
        ]
        writing = [each for each in own if device in map(disk_usage.device, each.written)]
        writing = writing[:MOST_JOBS_NAMED]
        named = [WRITING(job=reports.describe(each.job, time.time())) for each in writing]
        text = join([FULL(disk=disk), LARGEST if lines else None, *lines, *named, WHAT_WORKS])
        killable = [each.job.id for each in writing if each.quest.person_id == person_id]
        return Push(Kind.ALERT, text, buttons=[(KILL(id=n), f"/kill {n}") for n in killable])

    def _tell(self, tx: Tx, pushes: list[tuple[int, Push]]) -> None:
        connector_state.save(tx, "disks", {self._host: self._full or None})
        for person_id, push in pushes:
            outbox.tell(tx, person_id, push)


def _quoted(path: Path) -> str:
    """Fit to be pasted after `/run rm`."""
    return shlex.quote(os.fsencode(path).decode(errors="replace"))


def _job_here(tx: Tx, job_id: int) -> tuple[Job, Quest] | None:
    job = jobs.get(tx, job_id)
    is_here = job and placement.is_ours(tx, Topic.JOB, job_id)
    return (job, quests.get(tx, job.quest_id)) if job and is_here else None


def _under_way(tx: Tx) -> list[tuple[Job, Quest]]:
    here = (job for job in jobs.all_under_way(tx) if placement.is_ours(tx, Topic.JOB, job.id))
    return [(job, quests.get(tx, job.quest_id)) for job in here]
