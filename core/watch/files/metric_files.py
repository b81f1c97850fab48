"""What a job's metric files have said, and one account of that and of its log.

Each file has an analysis of its own. Tools flush at different times, so in a shared one a late
batch of sound values would pass for a recovery, and the same NaN would be told again.
"""

import copy
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from core.watch import metrics
from core.watch.alerts import Finding, Trouble
from core.watch.analysis import INCIDENT_GAP, LOG, Analysis
from core.watch.files.base import THINNED_BEYOND
from core.watch.files.formats import UNREADABLE
from core.watch.follower import Follower
from core.watch.metrics import Curve
from core.watch.rules import Rule
from core.watch.source import Sample, Source

FILES = "files"  # Among a checkpoint's sources.
MOST_FILES = 48


class MetricFile(Follower):
    """One file. `facts` say how to open it again, and when it was last seen to grow."""

    far_behind = THINNED_BEYOND

    def __init__(self, facts: dict[str, Any], checkpoint: str | None = None) -> None:
        super().__init__(checkpoint)
        self.facts = facts

    def samples(self, source: Source, rules: Sequence[Rule], to_the_end: bool) -> Iterator[Sample]:
        """A file's series may count differently, so a lower step starts nothing new."""
        pace = self.analysis.pace
        for sample in source.read(rules, to_the_end=to_the_end):
            before, step = pace.step, sample.step
            if step is None or before is None or (step < before and sample.epoch != pace.epoch):
                yield sample
            else:
                pace.step = None
                yield sample
                pace.step = max(before, step)


class MetricFiles:
    """Its methods block."""

    def __init__(self, checkpoint: str | None) -> None:
        saved = json.loads(checkpoint).get("sources", {}).get(FILES, {}) if checkpoint else {}
        self.log_checkpoint: str | None = saved.get(LOG, checkpoint)
        self.files = {key: MetricFile(*each) for key, each in saved.get(FILES, {}).items()}
        self._tellers: dict[str, str] = saved.get("tellers", {})  # Who told of each trouble.

    @property
    def is_behind(self) -> bool:
        return bool(self.files) and any(each.is_behind for each in self.files.values())

    @property
    def size(self) -> int:
        return sum(each.size for each in self.files.values())

    def add(self, key: str, file: MetricFile) -> None:
        """When there are too many, the one that says least makes room."""
        self.files[key] = file
        if len(self.files) > MOST_FILES:
            self.files.pop(min(self.files, key=lambda key: _worth(self.files[key]))).close()

    def read(self, main: Follower, seconds: float, *, to_the_end: bool) -> list[Finding] | None:
        """None if no file had anything new."""
        if not self.files:
            return None
        grown = {key: each for key, each in self.files.items() if _refresh(each) or to_the_end}
        if not grown:
            return None
        share = seconds / max(1, sum(each.is_behind for each in grown.values()))
        found = []
        for key, file in grown.items():
            file.rules = [each for rule in main.rules for each in _spellings(rule)]
            file.met = main.met
            news = file.read(share, to_the_end=to_the_end)
            found += self.untold(main, key, {(n.trouble, n.detail): n for n in news}.values())
            if not to_the_end:
                file.facts["last"] = time.time()
        return found

    def untold(self, main: Follower, key: str, findings: Iterable[Finding]) -> list[Finding]:
        """Leaves out a trouble that another source has told of, and still shows."""
        kept = []
        for finding in findings:
            teller = self._tellers.get(finding.trouble, LOG)
            other = main if teller == LOG else self.files.get(teller)
            seen_at = other.analysis.incidents.get(finding.trouble, 0) if other else 0
            is_told = teller != key and time.time() - seen_at <= INCIDENT_GAP
            if finding.trouble == Trouble.WATCHED or not is_told:
                self._tellers[finding.trouble] = key
                kept.append(finding)
        return kept

    def merged(self, main: Analysis) -> Analysis:
        """Each series comes from the one source that has the most of it. It is only to be read."""
        if not (files := self._current()):
            return main
        best: dict[tuple[str, bool], dict[str, Curve]] = {}
        for curves in (*map(self._with_earlier, files), main.curves):
            series: dict[tuple[str, bool], dict[str, Curve]] = {}
            for name, curve in curves.items():
                same = metrics.family(name), metrics.is_held_out(name)
                series.setdefault(same, {})[name] = curve
            for same, named in series.items():
                best[same] = max(best.get(same, named), named, key=_points)
        merged = copy.copy(main)
        merged.curves = {name: curve for named in best.values() for name, curve in named.items()}
        pace = main.pace
        # A log with no metrics may have had a bar only for a download.
        is_counting = metrics.notable(main.curves) or (pace.step or 0) < (pace.total or 0)
        if pace.step is None or not is_counting:
            merged.pace = max((each.analysis.pace for each in files), key=lambda p: p.position)
        return merged

    def checkpoint(self, main: Follower) -> str:
        """It decodes as the merged analysis, which is all that an ended job needs."""
        own = main.checkpoint()
        if not self.files:
            return own
        files = {key: (each.facts, each.checkpoint()) for key, each in self.files.items()}
        merged = copy.copy(self.merged(main.analysis))
        merged.sources = {FILES: {LOG: own, FILES: files, "tellers": self._tellers}}
        return merged.encode()

    def close(self) -> None:
        for each in self.files.values():
            each.close()

    def _current(self) -> list[MetricFile]:
        """Without those that a later run of the same job has taken over from."""
        files = [each for each in self.files.values() if each.analysis.curves]
        return [old for old in files if not any(_follows(new, old) for new in files)]

    def _with_earlier(self, file: MetricFile) -> dict[str, Curve]:
        """A resumed run writes a new file, whose curves go on from those of the last."""
        curves = dict(file.analysis.curves)
        for old in reversed(self.files.values()):
            if _follows(file, old):
                for name in curves.keys() & old.analysis.curves.keys():
                    curves[name] = _joined(old.analysis.curves[name], curves[name])
        return curves


def _refresh(file: MetricFile) -> bool:
    try:
        return file.refresh()
    except UNREADABLE:  # It has been deleted, and may come back.
        return False


def _spellings(rule: Rule) -> list[Rule]:
    """A watch on `val_loss` is met by `val/loss`, and one on `loss` by `train/loss`."""
    names = rule.metric, rule.metric.replace("_", "/", 1), f"train/{rule.metric}"
    return [rule._replace(metric=name) for name in dict.fromkeys(names)] if rule.metric else [rule]


def _follows(new: MetricFile, old: MetricFile) -> bool:
    """Whether the same tool began to write the same series after the old file's last growth."""
    return (
        new.facts["kind"] == old.facts["kind"]
        and new.facts["born_at"] > old.facts["born_at"]
        and new.facts["born_at"] > old.facts.get("last", 0) - 2
        and new.facts.get("last", float("inf")) >= old.facts.get("last", 0)
        and 2 * len(old.analysis.curves.keys() & new.analysis.curves) > len(old.analysis.curves)
    )


def _joined(old: Curve, new: Curve) -> Curve:
    kept = sum(x < new.xs[0] for x in old.xs) if old.has_steps else 0
    xs, ys = old.xs[:kept] + new.xs, old.ys[:kept] + new.ys
    return Curve(xs, ys, new.count + kept * old.stride, new.stride)


def _points(named: dict[str, Curve]) -> int:
    return max(curve.count for curve in named.values())


def _worth(file: MetricFile) -> tuple[bool, float]:
    names = file.analysis.curves or [file.facts["path"].rpartition("/")[2]]
    is_telling = min(map(metrics.rank, names)) < metrics.Rank.UNKNOWN
    return is_telling or not file.analysis.curves, file.facts.get("last", time.time())
