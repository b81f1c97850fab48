"""Feeds the samples of all of one job's sources into its one analysis."""

import contextlib
import copy
import time
from collections.abc import Iterable, Sequence

from core.errors import Refusal
from core.files.boundary import Boundary
from core.jobs.jobs import Job
from core.watch.alerts import Finding, Trouble
from core.watch.analysis import LOG, Analysis
from core.watch.log_text import LogText
from core.watch.rules import Rule
from core.watch.source import Sample, Source


class Follower:
    """Its methods block."""

    far_behind = 32 << 20  # Skimming more than this takes long enough to delay an alert.

    def __init__(self, checkpoint: str | None) -> None:
        self.analysis = Analysis.decode(checkpoint)
        self.sources: dict[str, Source] = {}  # By the names of their checkpoints.
        self.is_behind = False  # As of the last refresh or read.
        self.rules: Sequence[Rule] = ()
        self.met: set[str] = set()  # A rule is met once.
        self._peeked_at: dict[Source, int] = {}  # Its size when its end was last peeked at.
        self._warned: set[Source] = set()  # A peek found a divergence that is yet to be read.

    def open_sources(self, job: Job, boundary: Boundary) -> None:
        """Open the log, once it has appeared."""
        analysis = self.analysis
        if LOG not in self.sources:
            with contextlib.suppress(Refusal, OSError):  # Its back end has yet to make it.
                file = boundary.open(boundary.folder / job.log)
                saved = analysis.sources.get(LOG, {})
                self.sources[LOG] = LogText(file, saved, lambda: analysis.traceback_at is not None)

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources.values())

    @property
    def offset(self) -> int:
        return sum(source.offset for source in self.sources.values())

    def refresh(self) -> bool:
        """Returns whether there is anything new to read."""
        self.is_behind = False
        for source in self.sources.values():
            source.refresh()
            self.is_behind |= source.is_behind
        return self.is_behind

    def read(self, seconds: float, *, to_the_end: bool = False) -> list[Finding]:
        """Give each source about this long. `to_the_end` then skips ahead, and leaves nothing."""
        found = []
        for source in self.sources.values():
            deadline = time.monotonic() + seconds
            found += self._peek(source)
            while source.is_behind:
                found += self._read_once(source, to_the_end)
                if time.monotonic() > deadline:
                    if not to_the_end:
                        break
                    source.skip_to_end()
            if to_the_end:  # A source that had caught up may still hold back an unfinished line.
                found += self._read_once(source, to_the_end)
        self.is_behind = any(source.is_behind for source in self.sources.values())
        return found

    def checkpoint(self) -> str:
        self.analysis.sources |= {name: each.checkpoint() for name, each in self.sources.items()}
        return self.analysis.encode()

    def close(self) -> None:
        for source in self.sources.values():
            source.close()

    def samples(self, source: Source, rules: Sequence[Rule], to_the_end: bool) -> Iterable[Sample]:
        return source.read(rules, to_the_end=to_the_end)

    def _read_once(self, source: Source, to_the_end: bool) -> list[Finding]:
        now, found = time.time(), []
        unmet = [rule for rule in self.rules if rule.text not in self.met]
        for sample in self.samples(source, unmet, to_the_end):
            for finding in self.analysis.add(sample, now, unmet):
                if finding.trouble == Trouble.WATCHED:
                    self.met.add(str(finding.detail))
                    unmet = [rule for rule in unmet if rule.text not in self.met]
                if finding.trouble != Trouble.DIVERGED or source not in self._warned:
                    found.append(finding)
        if source in self._warned and not source.offset < self._peeked_at[source] <= source.size:
            self._warned.remove(source)
        return found

    def _peek(self, source: Source) -> list[Finding]:
        """A run that has diverged shows it in its last samples, however many wait before them."""
        is_new = source not in self._warned and source.size != self._peeked_at.get(source)
        if source.size - source.offset <= self.far_behind or not is_new:
            return []
        self._peeked_at[source], scratch = source.size, copy.deepcopy(self.analysis)
        for sample in source.peek_at_end():
            for finding in scratch.add(sample, time.time()):
                if finding.trouble == Trouble.DIVERGED:
                    self._warned.add(source)
                    return [finding]
        return []
