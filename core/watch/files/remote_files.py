"""Finds the metric files of a job on a remote or a cluster, and keeps copies of them to be read."""

import asyncio
import contextlib
import json
import os
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from shlex import quote
from typing import Any

from core.files.boundary import Boundary
from core.jobs import polling
from core.jobs.jobs import Job, JobKind
from core.jobs.mirror import Mirror, MirroredFile
from core.jobs.remote import Remote, quote_path
from core.jobs.slurm.handle import Handle
from core.watch.files import finder, formats, mlflow, named, remote_scripts
from core.watch.files.formats import UNREADABLE, Format
from core.watch.files.metric_files import MOST_FILES
from core.watch.files.ownership import SLACK, Candidate, Writer
from core.watch.files.writers import Writers

SOONEST_LISTING, LATEST_LISTING = 2, 60

InThread = Callable[[Callable[[], Any]], Awaitable[Any]]  # Runs it on the watcher's thread.


class RemoteFiles:
    """Its methods raise `Unreachable`."""

    def __init__(
        self, remote: Remote, log: Path, copies: Path, writers: Writers, in_thread: InThread
    ) -> None:
        self._remote, self._mirror, self._log, self._copies = remote, Mirror(remote), log, copies
        self._writers, self._in_thread = writers, in_thread
        self._writer: Writer | None = None
        self._files: dict[str, Candidate] = {}  # Those that are copied.
        self._found: dict[str, Candidate] = {}  # Those that are yet to be judged.
        self._settled: set[str] = set()
        self._cwd = ""
        self._named: list[str] = []
        self._list_at = 0.0
        self.is_behind = False

    async def search(self, job: Job, *, is_last: bool = False) -> None:
        """Call this for all of a machine's jobs before `fetch`, which weighs them together."""
        typed, began = named.paths(job), time.monotonic()
        if typed != self._named:
            self._named, self._list_at = typed, 0
            self._settled.clear()
        if not (facts := _facts(job)) or (began < self._list_at and not is_last):
            return
        folder, pids, words, started_at = facts
        writer = self._writer or Writer(words, job.started_at, job.remote or JobKind.SLURM)
        age = time.time() - (started_at or job.started_at)
        places = sorted({*writer.mentions, *writer.folders, *writer.open_files, *typed})
        script = remote_scripts.listing(folder, pids, places, int(age / 60) + 2)
        answer, asked_at = defaultdict(list), time.time()
        for line in (await self._remote.run(polling.FUNCTIONS + script)).text.splitlines():
            word, _, rest = line.partition(" ")
            answer[word].append(rest)
        pause = max(SOONEST_LISTING, age / 10, 10 * (time.monotonic() - began))
        self._list_at = began + min(pause, LATEST_LISTING)
        if not answer["cwd"]:
            return
        lead = float(answer["now"][0]) - asked_at  # Of its clock over ours, at most.
        if started_at:
            writer.started_at = started_at - lead
        elif job.kind == JobKind.ATTACHED:  # Its age was known only in whole seconds.
            writer.started_at = job.started_at - 2
        await self._in_thread(lambda: self._learn(job, writer, answer))
        if set(places) != {*writer.mentions, *writer.folders, *writer.open_files, *typed}:
            self._list_at = min(self._list_at, began + SOONEST_LISTING)
            if is_last and not places:  # Only now is it known where its paths lead.
                await self.search(job, is_last=True)
        await self._collect(job, writer, answer, lead)

    async def _collect(
        self, job: Job, writer: Writer, answer: dict[str, list[str]], lead: float
    ) -> None:
        """Note the files and runs that have been written since the job began."""
        strangers = set(map(int, answer["python"])) - writer.pids
        for line in dict.fromkeys(answer["file"]):
            born, written, path = line.split(" ", 2)
            path = posixpath.normpath(posixpath.join(answer["cwd"][0], path))
            is_named = path in self._named_paths()
            if not (kind := formats.of(path, is_named=is_named)) or path in self._settled:
                continue
            since = writer.started_at + lead - SLACK
            if kind == Format.MLFLOW_DATABASE:
                listed = await self._rows(remote_scripts.runs(path, since))
                files = [Candidate(path, kind, at - lead, run, s) for run, at, s in listed]
            elif is_named or float(written) >= since:
                made = float(born if re.match("[1-9]", born) else written)  # NFS has no births.
                files = [Candidate(path, kind, made - lead, written_at=float(written) - lead)]
            else:
                continue
            for file in files:
                is_foreign = job.kind != JobKind.SLURM and file.host_and_pid[1] in strangers
                if file.key not in self._settled and not is_foreign:
                    self._found[file.key] = file

    async def fetch(self, *, is_last: bool = False) -> list[Candidate]:
        """Returns the copies that hold metrics, as local files."""
        found, self._found = sorted(self._found.values(), key=lambda file: file.born_at), {}
        for file in found:
            if len(self._files) < MOST_FILES and await self._is_ours(file, is_last):
                self._files[file.key] = file
        plain = [each for each in self._files.values() if not each.run]
        self.is_behind = False
        if copied := [MirroredFile(each.path, self._copy(each), is_log=False) for each in plain]:
            self.is_behind = bool((await self._mirror.fetch(copied)).behind)
        for file in [each for each in self._files.values() if each.run]:
            after = await asyncio.to_thread(_last_row, self._copy(file))
            rows = await self._rows(remote_scripts.values(file.path, file.run, after))
            await asyncio.to_thread(_append, self._copy(file), rows)
            self.is_behind |= len(rows) == remote_scripts.MOST_ROWS
        return await asyncio.to_thread(self._ready)

    def _learn(self, job: Job, writer: Writer, answer: dict[str, list[str]]) -> None:
        self._writer = self._writers.jobs[job.id] = writer
        self._cwd = answer["cwd"][0]
        writer.folders.update(each for each in answer["cwd"] if len(each) > 1)
        writer.pids.update(map(int, answer["pid"]))
        writer.open_files.update(filter(formats.of, answer["open"]))
        writer.mentions.update(self._named_paths())
        if len(writer.mentions) < finder.MOST_MENTIONS:
            writer.mentions.update(finder.mentions(job.command, self._cwd))
            with contextlib.suppress(OSError), self._log.open("rb") as log:
                writer.mentions |= finder.mentions_in_log(log.read(finder.LOG_BYTES), self._cwd)

    def _named_paths(self) -> list[str]:
        return [posixpath.normpath(posixpath.join(self._cwd, each)) for each in self._named]

    async def _is_ours(self, file: Candidate, is_last: bool) -> bool:
        writer = self._writer
        assert writer
        is_named = not file.run and any(map(Path(file.path).is_relative_to, self._named_paths()))
        if is_named or await asyncio.to_thread(self._copy(file).exists):
            await self._in_thread(lambda: writer.owned.setdefault(file.key, file))
            is_ours = True
        else:
            if not file.run:
                settings = await self._remote.run(remote_scripts.settings(file.folder))
                file = file._replace(settings=settings.text)
            is_ours = await self._in_thread(
                lambda: self._writers.owns(writer, file, is_last_chance=is_last)
            )
        if is_ours is not None:
            self._settled.add(file.key)
        elif file.key not in writer.tied:
            self._list_at = 0
        return bool(is_ours)

    async def _rows(self, script: str) -> list[Any]:
        return [json.loads(line) for line in (await self._remote.run(script)).text.splitlines()]

    def _copy(self, file: Candidate) -> Path:
        name = f"{file.path}-{file.run.encode().hex()}" if file.run else file.path
        return self._copies / name.lstrip("/")

    def _ready(self) -> list[Candidate]:
        ready, boundary = [], Boundary(self._copies.resolve())
        for file in list(self._files.values()):
            copy, kind = self._copy(file), Format.JSON_LINES if file.run else file.kind
            with contextlib.suppress(*UNREADABLE):
                is_sure = file.run or file.path in self._named_paths()
                if is_sure or formats.holds_metrics(kind, boundary, copy):
                    ready.append(Candidate(str(copy), kind, file.born_at))
                elif copy.stat().st_size > finder.LOG_BYTES:
                    del self._files[file.key]
                    copy.unlink()
        return ready


def _facts(job: Job) -> tuple[str, str, str, float | None] | None:
    """Its folder, code that prints its pids, the words that describe it, and Slurm's start."""
    handle = job.handle or {}
    if job.kind == JobKind.SLURM:
        its = Handle.of(job)
        if not (begun := [task for task in its.tasks if task.has_run]):
            return None
        words = " ".join([job.command, *(f"job {each}" for each in its.ids), begun[0].name])
        started_at = min(task.started_at or job.started_at for task in begun)
        return begun[0].folder or its.folder, ":", words, started_at
    if job.kind == JobKind.ATTACHED:
        pids = f'family {quote(str(handle["pid"]))} "" ""' if handle.get("pid") else ":"
        return (handle["folder"], pids, job.command, None) if handle.get("folder") else None
    own = quote_path(f"{polling.JOBS_FOLDER}/{handle.get('key')}")
    pids = f'family "" "" QUESTGATE_JOB={own}'
    return (handle["folder"], pids, job.command, None) if "folder" in handle else None


def _last_row(copy: Path) -> int:
    with contextlib.suppress(OSError, ValueError, IndexError), copy.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - finder.LOG_BYTES))
        return int(json.loads(file.read().splitlines()[-1])["_row"])
    return 0


def _append(copy: Path, rows: list[Any]) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with copy.open("a") as file:
        for rowid, step, key, value, is_nan in rows:
            fields = {key: mlflow.number(value, is_nan), "step": step, "_row": rowid}
            file.write(json.dumps(fields) + "\n")
