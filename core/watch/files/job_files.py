"""Opens a running job's metric files as they are found, or as someone names them."""

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from core.errors import Refusal
from core.files.boundary import Boundary
from core.jobs.jobs import Job, JobKind
from core.watch.files import formats, named
from core.watch.files.finder import Finder, mentions
from core.watch.files.formats import UNREADABLE, Format
from core.watch.files.metric_files import MetricFile, MetricFiles
from core.watch.files.ownership import Candidate, Writer
from core.watch.files.writers import Writers

SOURCE = "file"
ANYWHERE = Boundary(Path("/"))


def is_here(job: Job) -> bool:
    """Whether its processes are on this machine."""
    return job.kind in (JobKind.LOCAL, JobKind.ATTACHED) and not job.remote


def writer_of(job: Job, boundary: Boundary) -> Writer:
    cwd, started_at = str((boundary.cwd / (job.workdir or ".")).resolve()), job.started_at
    if job.kind == JobKind.ATTACHED and (pid := _root(job)):  # It began before it was a job.
        with contextlib.suppress(psutil.Error):
            cwd, started_at = psutil.Process(pid).cwd(), psutil.Process(pid).create_time() - 1
    writer = Writer(job.command, started_at, root_pid=_root(job), folders={cwd})
    writer.mentions.update(mentions(job.command, cwd))
    return writer


def _root(job: Job) -> int | None:
    return job.pid if is_here(job) else None


class JobFiles:
    """Its methods block."""

    def __init__(
        self, job: Job, boundary: Boundary, copies: Path, writers: Writers, opened: MetricFiles
    ) -> None:
        """`copies` is the folder for those of a job that runs elsewhere."""
        self._boundary, self._copies, self._opened = boundary, copies, opened
        is_bounded = job.confined or (job.handle or {}).get("is_bounded")  # An attached file.
        self._readable = boundary if is_bounded else ANYWHERE
        self._writer = writer_of(job, boundary)
        if is_here(job):
            writers.jobs[job.id] = self._writer
        self._finder = Finder(self._writer, self._readable, writers)
        self._writers, self._job_id, self._has_given_tie = writers, job.id, False
        self._named: set[str] = set()
        self.searched_at = 0.0
        for key, tracked in opened.files.items():
            self._writer.owned[key] = self._open(tracked, tracked.analysis.sources.get(SOURCE, {}))

    def take_names(self, job: Job) -> list[Refusal]:
        """Says why any path that has just been named may not be read."""
        refusals, paths = [], set(named.paths(job) if is_here(job) else ())
        for path in paths - self._named:
            try:
                self._finder.name(path)
            except Refusal as refusal:
                refusals.append(refusal)
        self._named = paths
        return refusals

    def search(self, job: Job, *, is_last: bool = False) -> None:
        self.searched_at, self._writer.root_pid = time.monotonic(), _root(job)
        if self._writer.ended_at is not None or not is_here(job):
            return
        log = self._boundary.folder / job.log
        with contextlib.suppress(*UNREADABLE), self._boundary.open(log) as opened:
            self._finder.read_log(opened.fileno())
        for file, start in self._finder.find(is_last=is_last):
            self._add(file, start)

    def new_tie(self) -> str | None:
        """A file that may be the job's or another run's, while it has none. It is given once."""
        writer = self._writers.jobs.get(self._job_id)
        if not writer or not writer.tied or writer.owned or self._has_given_tie:
            return None
        self._has_given_tie = True
        return next(iter(writer.tied.values())).file.path

    def adopt(self, copies: Sequence[Candidate]) -> None:
        for file in copies:
            self._add(file, {}, is_copy=True)

    def _add(self, file: Candidate, start: dict[str, Any], *, is_copy: bool = False) -> None:
        if file.key not in self._opened.files:
            tracked = MetricFile(file._replace(settings="")._asdict() | {"is_copy": is_copy})
            self._open(tracked, start)
            self._opened.add(file.key, tracked)

    def _open(self, tracked: MetricFile, saved: dict[str, Any]) -> Candidate:
        facts = tracked.facts
        file = Candidate(facts["path"], Format(facts["kind"]), facts["born_at"], facts["run"])
        boundary = Boundary(self._copies.resolve()) if facts["is_copy"] else self._readable
        with contextlib.suppress(*UNREADABLE):  # What it said before is kept.
            source = formats.open_source(file.kind, boundary, Path(file.path), file.run, saved)
            tracked.sources[SOURCE] = source
        return file
