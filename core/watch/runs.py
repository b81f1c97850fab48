"""A job together with its curves, which is what charts and comparisons are made of."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from core.errors import Refusal
from core.files.boundary import Boundary
from core.jobs.jobs import Job
from core.text import headline
from core.text.language import Phrase
from core.watch import metrics
from core.watch.analysis import Analysis
from core.watch.files.metric_files import MetricFiles
from core.watch.follower import Follower
from core.watch.metrics import Curve
from core.watch.watched import CHECKPOINT_BYTES

CATCH_UP_SECONDS, QUICK_SECONDS = 1, 0.25

NO_METRICS = Phrase(
    "Job {id} has printed no metrics that I recognise. Lines such as step=10 loss=0.5 would do.",
    "作业 {id} 还没有输出可识别的指标。形如 step=10 loss=0.5 的行即可。",
)
NO_SUCH_METRIC = Phrase(
    "Job {id} has no metric {name}. It has: {names}", "作业 {id} 没有指标 {name}。现有：{names}"
)
NONE_HAS_METRICS = Phrase(
    "These jobs have printed no metrics that I recognise. Lines such as step=10 loss=0.5 would do.",
    "这些作业还没有输出可识别的指标。形如 step=10 loss=0.5 的行即可。",
)
NONE_HAS_IT = Phrase(
    "None of these jobs has a metric {name}. They have: {names}",
    "这些作业都没有指标 {name}。现有：{names}",
)


class Run(NamedTuple):
    job: Job
    analysis: Analysis
    is_retracted: bool = False

    @property
    def curves(self) -> dict[str, Curve]:
        return self.analysis.curves


def read(job: Job, boundary: Boundary, checkpoint: str | None, *, quick: bool = False) -> Run:
    """Blocks, to read what is newer than the checkpoint. `quick` leaves a backlog unread."""
    if not job.is_live:
        return Run(job, Analysis.decode(checkpoint))
    metric_files = MetricFiles(checkpoint)  # What metric files say is stored every few seconds.
    with closing(Follower(metric_files.log_checkpoint)) as follower:
        follower.open_sources(job, boundary)
        follower.refresh()
        brief = QUICK_SECONDS if follower.size - follower.offset < 2 * CHECKPOINT_BYTES else 0
        follower.read(brief if quick else CATCH_UP_SECONDS, to_the_end=True)
    return Run(job, metric_files.merged(follower.analysis))


def notable(runs: Sequence[Run]) -> list[str]:
    return list(
        dict.fromkeys(
            name for run in runs for name in metrics.notable(run.curves, run.analysis.primary)
        )
    )


def chosen(runs: Sequence[Run], wanted: Sequence[str]) -> list[str]:
    """The metrics that these words name, or with no words the notable ones."""
    every = list(dict.fromkeys(name for run in runs for name in run.curves))
    usual, is_alone, job_id = notable(runs), len(runs) == 1, runs[0].job.id
    if not usual and not (wanted and every):
        raise Refusal(NO_METRICS(id=job_id) if is_alone else NONE_HAS_METRICS)
    found = []
    for word in map(str.lower, wanted):
        names = [name for name in every if word in (name.lower(), metrics.family(name))]
        if not (names := names or [name for name in usual if word in name.lower()]):
            unknown = NO_SUCH_METRIC if is_alone else NONE_HAS_IT
            known = ", ".join(usual or every)
            raise Refusal(unknown(id=job_id, name=headline(word, 40), names=known))
        found += sorted(names, key=lambda name: name.lower() != word)
    return list(dict.fromkeys(found)) or usual
