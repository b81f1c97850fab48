"""One job under watch: what its sources and its disks say, and what of that is due to be stored."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from core.files.boundary import Boundary
from core.jobs import jobs
from core.jobs.jobs import Job, JobKind
from core.jobs.progress import Progress
from core.store import Tx
from core.text.language import Phrase, duration, join, size
from core.watch import checkpoints, rules
from core.watch.alerts import Finding, Trouble
from core.watch.analysis import LOG, Analysis
from core.watch.files.job_files import JobFiles
from core.watch.files.metric_files import MetricFiles
from core.watch.files.writers import Writers
from core.watch.follower import Follower

SLICE_SECONDS = 0.002  # Parsing holds the interpreter's lock, which chat needs too.
LAST_READ_SECONDS = 0.5
GRACE_SECONDS = 1.5  # A job that dies of its error is reported once, by its exit.
PROGRESS_EVERY = 5
CHECKPOINT_BYTES = 128 << 10

CRASHES = (Trouble.MEMORY, Trouble.TRACEBACK, Trouble.FATAL)

FREE = Phrase("{free} free in {folder}", "{folder} 仅剩 {free}")
NAME_IT = Phrase(
    "Name its own with /watch {id} file:PATH, or give each run a folder in its command.",
    "可用 /watch {id} file:路径 指定它自己的文件，或在命令中为每次运行指定各自的目录。",
)


class Update(NamedTuple):
    job_id: int
    progress: Progress
    checkpoint: str | None
    findings: list[Finding]

    def store(self, tx: Tx) -> Job | None:
        """Returns the job, with the watches that it had before these findings met some."""
        if (job := jobs.get(tx, self.job_id)) is None:
            return None
        jobs.change(tx, job.id, progress=self.progress)
        if self.checkpoint:
            checkpoints.save(tx, job.id, self.checkpoint)
        if met := {each.detail for each in self.findings if each.trouble == Trouble.WATCHED}:
            unmet = {rule: asked for rule, asked in (job.watches or {}).items() if rule not in met}
            rules.replace(tx, job.id, unmet)
        return job._replace(progress=self.progress)


class Disks:
    """Free space, asked of each disk once in a sweep."""

    def __init__(self, least: int) -> None:
        self.least = least
        self._free: dict[int, float] = {}

    def free(self, device: int, folder: Path) -> float:
        if device not in self._free:
            try:
                usage = shutil.disk_usage(folder)
            except OSError:
                return float("inf")
            self._free[device] = usage.free if usage.total else float("inf")
        return self._free[device]


class Watched:
    """Its methods block, and are called by one thread at a time."""

    def __init__(
        self,
        job: Job,
        boundary: Boundary,
        checkpoint: str | None,
        writers: Writers,
        copies: Path,
    ) -> None:
        self.job, self._boundary, self._checkpoint = job, boundary, checkpoint
        self._writers, self.copies = writers, copies
        self._metric_files = MetricFiles(None)
        self.files: JobFiles | None = None
        self._files_are_unsaved = False
        self._progress = job.latest
        self.primary_metric = ""
        self._follower: Follower | None = None
        self._disks: dict[int, Path] = {}
        self._watches: dict[str, bool] | None = None
        self._held: list[Finding] = []
        self._due = self._stored_at = 0.0
        self._saved: tuple[int, dict[str, float]] = 0, {}
        self._has_heard = False
        self._is_stale = False

    @property
    def is_behind(self) -> bool:
        return self._follower is not None and (
            self._follower.is_behind or self._metric_files.is_behind
        )

    @property
    def _may_lack_log(self) -> bool:
        return self.job.kind == JobKind.ATTACHED

    def look(self, now: float, disks: Disks, gpu_idle_for: float = 0) -> Update | None:
        if not (follower := self._open()).sources and not self._may_lack_log:
            return None
        found = self._check_disks(follower.analysis, disks, now)
        if gpu_idle_for and follower.analysis.is_new(Trouble.IDLE_GPU, now):
            found.append(Finding(Trouble.IDLE_GPU, duration(gpu_idle_for)))
        # Once this is saved, a restart cannot show a new watch the lines from before it.
        has_new_rules = self._take_rules(follower)
        if follower.refresh():
            found += self._metric_files.untold(follower, LOG, follower.read(SLICE_SECONDS))
            self._note_growth(follower, now)
        if (news := self._metric_files.read(follower, SLICE_SECONDS, to_the_end=False)) is not None:
            found += news
            self._files_are_unsaved = True
            self._note_growth(follower, now)
        if not follower.is_behind:
            found += follower.analysis.overdue(now) + self._ties(follower, now)
        if found:
            may_die = all(each.trouble in CRASHES for each in found)
            if not self._held or not may_die:
                self._due = now + GRACE_SECONDS if may_die else now
            self._held += found
        if self._held and now >= self._due:
            return self._update(follower, now, save=True)
        is_due = self._is_stale and abs(now - self._stored_at) >= PROGRESS_EVERY
        if self._held or not (is_due or has_new_rules):
            return None
        return self._update(follower, now, save=has_new_rules or self._is_unsaved(follower))

    def finish(self, now: float) -> Update | None:
        if not (follower := self._open()).sources and not self._may_lack_log:
            return None
        self._take_rules(follower)
        follower.refresh()
        metric_files = self._metric_files
        self._held += metric_files.untold(
            follower, LOG, follower.read(LAST_READ_SECONDS, to_the_end=True)
        )
        self.open_files().search(self.job, is_last=True)
        self._held += metric_files.read(follower, LAST_READ_SECONDS, to_the_end=True) or []
        self._held += follower.analysis.overdue(float("inf")) + self._ties(follower, now)
        return self._update(follower, now, save=True)

    def open_files(self) -> JobFiles:
        if self.files is None:
            self._metric_files, self._checkpoint = MetricFiles(self._checkpoint), None
            self.files = JobFiles(
                self.job, self._boundary, self.copies, self._writers, self._metric_files
            )
        return self.files

    def close(self) -> None:
        self._writers.end(self.job.id)
        self._metric_files.close()
        if self._follower:
            self._follower.close()

    def _open(self) -> Follower:
        if self._follower is None:
            self.open_files()
            self._follower = Follower(self._metric_files.log_checkpoint)
        if (follower := self._follower).sources:
            return follower
        follower.open_sources(self.job, self._boundary)
        if follower.sources:
            self._saved = follower.offset, dict(follower.analysis.incidents)
            logs = (self._boundary.folder / self.job.log).parent
            for folder in (logs, self._boundary.cwd / (self.job.workdir or ".")):
                with contextlib.suppress(OSError):
                    self._disks[folder.stat().st_dev] = Path(os.path.normpath(folder))
        return follower

    def _take_rules(self, follower: Follower) -> bool:
        if (watches := self.job.watches) is self._watches:
            return False
        self._watches = watches
        follower.rules = [rules.parse(text, is_stored=True) for text in watches or ()]
        follower.met.intersection_update(watches or ())
        refusals = self.open_files().take_names(self.job)
        self._held += [Finding(Trouble.UNREADABLE, each.text) for each in refusals]
        return True

    def _ties(self, follower: Follower, now: float) -> list[Finding]:
        """Nothing is missing from a job whose log has metrics."""
        analysis = follower.analysis
        if analysis.curves or not self.files or not (path := self.files.new_tie()):
            return []
        if Trouble.TIED_FILE in analysis.incidents:  # It was told before a restart.
            return []
        analysis.incidents[Trouble.TIED_FILE] = now
        return [Finding(Trouble.TIED_FILE, join([path, NAME_IT(id=self.job.id)]))]

    def _is_unsaved(self, follower: Follower) -> bool:
        """Whether a restart would read much again, or take an old incident for a new one."""
        offset, incidents = self._saved
        return (
            self._files_are_unsaved
            or abs(follower.offset - offset) > CHECKPOINT_BYTES
            or follower.analysis.incidents != incidents
        )

    def _note_growth(self, follower: Follower, now: float) -> None:
        before, length = self._progress, follower.size + self._metric_files.size
        self._is_stale = True
        if length != before.size:
            # The first gap is the job's start-up or our own downtime, and says nothing of its pace.
            pause = max(before.longest_pause, now - before.heard_at if self._has_heard else 0)
            self._has_heard = True
            self._progress = before._replace(size=length, heard_at=now, longest_pause=pause)

    def _check_disks(self, analysis: Analysis, disks: Disks, now: float) -> list[Finding]:
        for device, folder in self._disks.items():
            if (free := disks.free(device, folder)) < disks.least:
                if analysis.is_new(Trouble.DISK, now):
                    return [Finding(Trouble.DISK, FREE(free=size(int(free)), folder=folder))]
                break
        return []

    def _update(self, follower: Follower, now: float, *, save: bool) -> Update:
        follower.analysis.primary = self.primary_metric
        analysis = self._metric_files.merged(follower.analysis)
        pace = analysis.pace
        self._progress = self._progress._replace(
            step=pace.step,
            total=pace.total,
            epoch=pace.epoch,
            epochs=pace.epochs,
            ends_at=self._progress.ends_at if self.is_behind else pace.estimate(),
            metrics=analysis.latest(),
            share=pace.share,
            cause=analysis.cause,
        )
        self._is_stale = False
        self._stored_at = now if self._progress.size else 0  # Its first output is shown at once.
        if save:
            self._files_are_unsaved = False
            self._saved = follower.offset, dict(analysis.incidents)
        findings, self._held = self._held, []
        return Update(
            self.job.id,
            self._progress,
            self._metric_files.checkpoint(follower) if save else None,
            findings,
        )
