"""Runs side by side, and the report on all of a person's quests."""

import asyncio
import contextlib

from pydantic import Field

from core.charts import Lines
from core.errors import Refusal
from core.jobs import jobs, sweeps
from core.jobs.jobs import Job
from core.quests.quests import Quest
from core.store import Tx
from core.tools.tool import Arguments
from core.watch import comparison, loading, plots, report
from gateway.actions import results
from gateway.http.api.curves import Panel, panel_view
from gateway.http.api.jobs import own_job
from gateway.http.api.queue import own_sweep
from gateway.http.routing import Caller, route
from gateway.http.shapes import View


class Wanted(Arguments):
    jobs: str = Field(
        "", pattern=r"^(\d{1,9}(,\d{1,9}){0,99})?$", description="As in 6,8. Left out: the latest"
    )
    metrics: str = Field(
        "",
        max_length=400,
        description="As in val_acc,loss. The first ranks. A job's or sweep's name adds its runs",
    )


class Result(View):
    mean: float | None = Field(description="Of the last values. Null if that is not finite")
    spread: float | None = Field(description="The standard deviation over seeds")
    text: str


class RankedRow(View):
    jobs: list[int]
    place: int | None = Field(description="Only runs that finished have one")
    label: str = Field(description="What differed, with its jobs and how they ended")
    results: dict[str, Result]


class Compared(View):
    metrics: list[str]
    rows: list[RankedRow]
    order: str | None = Field(description="How they are ranked, in words")
    text: str = Field(description="The table as a chat gets it")
    panels: list[Panel]


class Period(Arguments):
    hours: int = Field(report.USUAL_HOURS, ge=1, le=report.MOST_HOURS)


class PeriodReport(View):
    text: str


@route("GET", "/comparison")
async def compare(caller: Caller, query: Wanted) -> Compared:
    """Rank runs and overlay their curves: those named, or the latest of your latest job's quest."""
    return await _compare(caller, None, query)


@route("GET", "/quests/{quest}/comparison")
async def compare_in_quest(caller: Caller, quest: Quest, query: Wanted) -> Compared:
    """Rank a quest's latest runs, and overlay their curves."""
    return await _compare(caller, quest.id, query)


@route("GET", "/report")
async def read_report(caller: Caller, query: Period) -> PeriodReport:
    """Read what ended, failed, runs and waits for you, across all your quests."""
    facts = await caller.store.run(report.gather, caller.id, query.hours)
    text = await asyncio.to_thread(report.write, facts, caller.services.home)
    return PeriodReport(text=caller.say(text))


async def _compare(caller: Caller, quest_id: int | None, query: Wanted) -> Compared:
    def gather(tx: Tx) -> tuple[list[loading.Unread], list[str]]:
        numbers = dict.fromkeys(int(word) for word in query.jobs.split(",") if word)
        named: list[Job] = [own_job(tx, caller, number)[0] for number in numbers]
        metrics = []
        for word in query.metrics.replace(",", " ").split():
            if runs := _runs_named(tx, caller, word):
                named += runs
            else:
                metrics.append(word)
        named = list({job.id: job for job in named}.values())
        latest = [job.quest_id for job in jobs.of_person(tx, caller.id, 1)]
        for number in [] if named else [quest_id] if quest_id else latest:
            with contextlib.suppress(Refusal):  # None has metrics, so the table is empty.
                named = results.usual_jobs(tx, number)
        return loading.unread(tx, caller.services.home, named), metrics

    return await asyncio.to_thread(_ranked, caller, *await caller.store.run(gather))


def _runs_named(tx: Tx, caller: Caller, word: str) -> list[Job]:
    if sweeps.number_in(word) or sweeps.find(tx, caller.id, word):
        return results.runs_so_far(tx, own_sweep(tx, caller, word)[0].id)
    return [own_job(tx, caller, job.id)[0]] if (job := jobs.named(tx, caller.id, word)) else []


def _ranked(caller: Caller, unread: list[loading.Unread], metrics: list[str]) -> Compared:
    if not (read := loading.read_all(unread)):
        nothing = caller.say(results.NOTHING_TO_COMPARE)
        return Compared(metrics=[], rows=[], order=None, text=nothing, panels=[])
    compared = comparison.compare(read, metrics)
    panels = plots.overlay(compared, caller.language).panels if compared.names else []
    ranked = len(compared.ranked)
    return Compared(
        metrics=compared.names,
        rows=[
            RankedRow(
                jobs=[run.job.id for run in row.runs],
                place=place if place <= ranked else None,
                label=caller.say(row.heading()),
                results=_results(row, compared.names),
            )
            for place, row in enumerate(compared.rows, 1)
        ],
        order=compared.order and caller.say(compared.order),
        text=caller.say(compared.table()),
        panels=[panel_view(caller, each) for each in panels if isinstance(each, Lines)],
    )


def _results(row: comparison.Row, names: list[str]) -> dict[str, Result]:
    return {
        name: Result(mean=row.mean(name), spread=row.spread(name), text=text)
        for name in names
        if (text := row.figure(name))
    }
