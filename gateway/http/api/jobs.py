"""Jobs and their logs."""

import asyncio
import time

from pydantic import Field

from core.errors import Missing, Refusal
from core.files.boundary import Boundary
from core.jobs import jobs, log_space, logs, reports, revision
from core.jobs.jobs import Job, JobKind, JobState, Origin
from core.quests import quests
from core.quests.quests import Quest
from core.secrets import redact
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase
from core.text.numerals import parse_number
from core.tools.tool import Arguments
from core.views import job_lists
from core.views import quests as views
from gateway.http.routing import Caller, route
from gateway.http.shapes import Page, Paging, Time, View, page

LOOK_SECONDS = 0.25  # A supervisor writes straight to disk, and tells nobody.

NO_JOB = Phrase("You have no job {id}.", "你没有作业 {id}。")


class JobView(View):
    id: int
    quest_id: int
    command: str
    origin: Origin
    state: JobState
    kind: JobKind
    remote: str | None
    name: str | None
    label: str | None = Field(description="What tells it from the other runs of its sweep")
    gpus: int
    cards: list[int] | None = Field(description="The GPUs that the queue gave it")
    after: int | None
    sweep_id: int | None
    commit: str | None = Field(description="Of its folder, when this run of a sweep started")
    note: str | None = Field(description="Why it waits or is unknown, or the cause of its end")
    exit_code: int | None
    started_at: Time
    ended_at: Time | None
    status: str = Field(description="How it stands, in words")
    progress: str | None = Field(description="Its step, ETA and latest metrics, in words")
    share: float | None = Field(description="How much of it is done, from 0 to 1")
    log: str = Field(description="The log's path in the quest's own folder")


class JobPaging(Paging):
    calls: bool = Field(False, description="Include the agent's short `bash` calls")


class PhasePaging(Paging):
    phase: job_lists.Phase = "under_way"


class Extent(Arguments):
    start: int | None = Field(None, ge=0, le=2**60, description="A byte. Left out: the log's end")
    limit: int = Field(64 << 10, ge=1024, le=1 << 20, description="The most bytes to read")
    wait: float = Field(0, ge=0, le=60, description="Seconds to wait for a running job to print")


class Log(View):
    text: str = Field(description="Whole lines, as a terminal would show them")
    unfinished: str = Field(description="The line being written, which the next read has again")
    start: int
    end: int = Field(description="The `start` of the next read")
    size: int
    live: bool = Field(description="The job is still running")


def job_view(caller: Caller, job: Job, now: float) -> JobView:
    progress = job.latest
    line = progress.line(now if job.is_live else None)
    fields = job._asdict() | {"command": redact(job.command), "share": progress.share}
    fields["commit"] = revision.commit_of(job.git_commit)
    fields["note"] = caller.say(job.explanation) if job.explanation else None
    fields["progress"] = redact(caller.say(line)) if line else None
    return JobView(**fields, status=caller.say(reports.outcome(job, now)), log=job.log)


def own_job(tx: Tx, caller: Caller, which: int | str) -> tuple[Job, Quest]:
    """By its number, or the latest of that name."""
    number = parse_number(str(which))
    job = jobs.get(tx, number) if number else jobs.named(tx, caller.id, str(which))
    if job is None or not (quest := quests.find_own(tx, caller.id, job.quest_id)):
        raise Missing(NO_JOB(id=which))
    return job, quest


@route("GET", "/quests/{quest}/jobs")
async def every(caller: Caller, quest: Quest, query: JobPaging) -> Page[JobView]:
    """List a quest's jobs, newest first."""
    rows = await caller.store.run(views.jobs_of, quest.id, *query.window, with_calls=query.calls)
    return page([job_view(caller, job, time.time()) for job in rows], query.limit)


@route("GET", "/jobs")
async def across_quests(caller: Caller, query: PhasePaging) -> Page[JobView]:
    """List your jobs in all quests: the queued in their order, and the others newest first."""
    rows = await caller.store.run(job_lists.of_person, caller.id, query.phase, *query.window)
    return page([job_view(caller, job, time.time()) for job in rows], query.limit)


@route("GET", "/jobs/{job}")
async def read(caller: Caller, job: str) -> JobView:
    """Read a job."""
    return job_view(caller, (await caller.store.run(own_job, caller, job))[0], time.time())


@route("GET", "/jobs/{job}/log")
async def log(caller: Caller, job: str, query: Extent) -> Log:
    """Read part of a job's log.

    To follow it, ask again with `end` as `start`, and with `wait`, until it is no longer `live`
    and `end` has reached `size`.
    """
    number = (await caller.store.run(own_job, caller, job))[0].id
    with caller.store.signals.watch((Topic.JOB_ENDED, number)) as ended:
        record, quest = await caller.store.run(own_job, caller, number)
        boundary, deadline = caller.services.folder_of(quest), time.monotonic() + query.wait
        first = found = await asyncio.to_thread(_read, boundary, record, query)
        while found.live and not found.text and found.size == first.size and not ended.is_set():
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(LOOK_SECONDS)
            found = await asyncio.to_thread(_read, boundary, record, query)
    return found


def _read(boundary: Boundary, job: Job, extent: Extent) -> Log:
    try:
        with boundary.open(boundary.folder / job.log) as file:
            size = file.seek(0, 2)
            is_tail = extent.start is None or extent.start > size
            start = max(0, size - extent.limit) if is_tail else extent.start or 0
            start = file.seek(min(size, log_space.past_hole(file.fileno(), start)))
            data = file.read(min(extent.limit, size - start))
    except (Refusal, OSError):  # Not written yet, or removed by its owner.
        return Log(text="", unfinished="", start=0, end=0, size=0, live=job.is_live)
    if is_tail and start and (cut := data.find(b"\n", 0, -1) + 1):
        start, data = start + cut, data[cut:]
    whole = data.rfind(b"\n") + 1
    is_at_end = start + len(data) == size
    if (is_at_end and not job.is_live) or (not is_at_end and not whole):
        whole = len(data)
    return Log(
        text=redact(logs.visible(data[:whole])),
        unfinished=redact(logs.visible(data[whole:])) if is_at_end else "",
        start=start,
        end=start + whole,
        size=size,
        live=job.is_live,
    )
