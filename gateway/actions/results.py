"""Finding the runs to compare, and drawing them."""

import asyncio
import io
from collections.abc import Sequence

from core import charts
from core.errors import Refusal
from core.jobs import jobs
from core.jobs.jobs import Job, JobState
from core.store import Tx
from core.text.language import Language, Phrase
from core.watch import comparison, plots
from core.watch.runs import Run
from gateway.services import Services

RECENT = 20

NOTHING_TO_COMPARE = Phrase(
    "No job here has reported metrics yet. To name some: /compare 6 8",
    "这里还没有输出过指标的作业。也可以指定编号：/compare 6 8",
)


def usual_jobs(tx: Tx, quest_id: int) -> list[Job]:
    """The quest's latest jobs that have metrics. If the last is of a sweep, that whole sweep."""
    recent = jobs.recent(tx, quest_id, comparison.MOST_RUNS, only_detached=True)
    if not (measured := [job for job in recent if job.latest.metrics]):
        raise Refusal(NOTHING_TO_COMPARE)
    sweep = measured[0].sweep_id
    return runs_so_far(tx, sweep) if sweep else sorted(measured[:RECENT])


def runs_so_far(tx: Tx, sweep_id: int) -> list[Job]:
    """However many they are, since the best may be any of them."""
    every = sorted(jobs.of_sweep(tx, sweep_id))
    unstarted = (JobState.QUEUED, JobState.CANCELLED)
    return [job for job in every if job.state not in unstarted] or every[:1]


async def draw(
    services: Services, read: Sequence[Run], wanted: Sequence[str], language: Language
) -> str:
    """Returns the chart's name in the spool."""
    chart = await asyncio.to_thread(plots.of_runs, read, wanted, language)
    picture = io.BytesIO(await charts.draw(chart))
    return await asyncio.to_thread(services.spool.add, plots.file_name(read), picture)
