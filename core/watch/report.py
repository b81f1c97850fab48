"""What became of a person's work lately, across all their quests. It needs no model."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import starmap
from typing import NamedTuple

from core.files.home import Home
from core.jobs import jobs, logs, reports, sweeps
from core.jobs.jobs import Job, JobState
from core.quests import questions, quests
from core.quests.questions import Question
from core.quests.quests import Quest, QuestState, Reason
from core.secrets import redact
from core.store import Tx
from core.text import headline
from core.text.language import Phrase, Text, join
from core.watch import checkpoints, comparison, retractions, runs
from core.watch.analysis import Analysis
from core.watch.runs import Run

USUAL_HOURS, MOST_HOURS = 24, 31 * 24
MOST_JOBS, MOST_QUESTS = 500, 100
MOST_SHOWN, BEST_SHOWN, LINES_SEARCHED = 8, 3, 60

HEADING = Phrase(
    "The last {span}: {finished} finished, {failed} failed, {running} running.",
    "最近 {span}：{finished} 个完成，{failed} 个失败，{running} 个运行中。",
)
HOURS, DAYS = Phrase("{count} h", "{count} 小时"), Phrase("{count} days", "{count} 天")
NOTHING = Phrase(
    "Nothing ended in the last {span}, nothing is running, and nothing waits for you.",
    "最近 {span}没有作业结束，也没有运行中的作业或等你处理的事项。",
)
WAITING = Phrase("Waiting for you", "等你处理")
FAILED = Phrase("Failed", "失败")
BEST = Phrase("Best results", "最好结果")
ENDED = Phrase("Ended", "已结束")
RUNNING = Phrase("Running", "运行中")
ASKS = Phrase("#{id} asks: {question}", "#{id} 提问：{question}")
IS_BLOCKED = Phrase(
    "#{id} {title} cannot go on: /status {id}", "#{id} {title} 无法继续：/status {id}"
)
IS_WORKING = Phrase("#{id} {title}: the agent is working", "#{id} {title}：智能体正在工作")
WAS_CLOSED = Phrase("#{id} {title} was closed", "#{id} {title} 已结束")
DIVERGED = Phrase("Its loss is NaN or infinite.", "损失为 NaN 或无穷大。")
RETRACTED = Phrase("Retracted: {ids}", "已撤回：{ids}")
QUEUED = Phrase("{count} more wait their turn.", "另有 {count} 个在排队。")
ALL_OF_THEM = Phrase("All of them: /compare {ids}", "全部：/compare {ids}")
_NEEDS_NOBODY = (None, Reason.FINISHED, Reason.JOB, Reason.QUESTION, Reason.COUNCIL)
_ERROR = re.compile(r"error|exception|fatal|killed|not found|denied|no such|fault", re.IGNORECASE)


class Facts(NamedTuple):
    now: float
    hours: int
    quests: dict[int, Quest]
    questions: list[Question]
    live: list[Job]
    ended: list[tuple[Job, str | None]]  # Each with its checkpoint.
    sweeps: dict[int, Phrase]  # A line for each sweep that any of those belong to.


def gather(tx: Tx, person_id: int, hours: int, only: Collection[int] | None = None) -> Facts:
    """`only` is the quests that may be shown, where not all may."""
    since = tx.now - hours * 3600
    live = jobs.of_person(tx, person_id, MOST_JOBS, only_live=True)
    ended = _ended(tx, person_id, since)
    asking = questions.asking(tx, person_id, MOST_QUESTS)
    known = {quest.id: quest for quest in quests.of_person(tx, person_id, MOST_QUESTS)}
    others = {*asking, *(job.quest_id for job in live + ended)} - set(known)
    known |= {number: quests.get(tx, number) for number in others}
    known = {number: quest for number, quest in known.items() if only is None or number in only}
    ended = [job for job in ended if job.quest_id in known]
    swept = filter(None, (sweeps.get(tx, number) for number in {job.sweep_id for job in ended}))
    return Facts(
        tx.now,
        hours,
        known,
        [each for number in asking if number in known for each in questions.open_in(tx, number)],
        [job for job in live if job.quest_id in known],
        [(job, checkpoints.load(tx, job.id)) for job in ended],
        {each.id: join([f"#{each.quest_id}", sweeps.line(tx, each)], " ") for each in swept},
    )


def _ended(tx: Tx, person_id: int, since: float) -> list[Job]:
    """Newest first. A sweep is never cut short, since its best run may be its first."""
    found = jobs.of_person(tx, person_id, MOST_JOBS)
    if len(found) == MOST_JOBS and (last := found[-1]).sweep_id and (last.ended_at or 0) >= since:
        earlier = (job for job in jobs.of_sweep(tx, last.sweep_id) if job.id < last.id)
        found += sorted((job for job in earlier if job.state != JobState.CANCELLED), reverse=True)
    return [job for job in found if (job.ended_at or 0) >= since]


def write(facts: Facts, home: Home) -> Phrase:
    """Blocks, to read why jobs failed. What needs the reader most comes first."""
    now, since = facts.now, facts.now - facts.hours * 3600
    ended = _runs(facts, home)
    failed = [run for run in ended if _has_failed(run)]
    rest = [run.job for run in ended if not _has_failed(run)]
    running = [job for job in facts.live if job.state != JobState.QUEUED]
    every = facts.quests.values()

    def of_quests(phrase: Phrase, some: Iterable[Quest]) -> list[Phrase]:
        return [phrase(id=quest.id, title=quest.title) for quest in some]

    waiting = [ASKS(id=q.quest_id, question=headline(q.text, 160)) for q in facts.questions]
    waiting += of_quests(IS_BLOCKED, (q for q in every if q.reason not in _NEEDS_NOBODY))
    causes = [
        join([_line(run.job, now), _cause(run, facts.quests[run.job.quest_id], home)])
        for run in failed[:MOST_SHOWN]
    ]
    closed = (q for q in every if q.state == QuestState.DONE and q.updated_at >= since)
    working = of_quests(IS_WORKING, (q for q in every if q.state == QuestState.WORKING))
    # A sweep is one line, or its runs would crowd out the other jobs.
    endings = defaultdict(list)
    for run in (run for run in ended if not _has_failed(run)):
        endings[facts.sweeps.get(run.job.sweep_id or 0) or _line(run.job, now)].append(run)
    queued = len(facts.live) - len(running)
    sections = [
        _section(WAITING, waiting, most=3 * MOST_SHOWN),
        _section(FAILED, causes, len(failed)),
        _section(BEST, [best for quest in every if (best := _best(quest, ended))]),
        _section(ENDED, [*of_quests(WAS_CLOSED, closed), *starmap(_ending, endings.items())]),
        _section(RUNNING, [_line(job, now) for job in running] + working),
        QUEUED(count=queued) if queued else None,
    ]
    days, hours = divmod(facts.hours, 24)
    span = DAYS(count=days) if days > 1 and not hours else HOURS(count=facts.hours)
    if not any(sections):
        return NOTHING(span=span)
    finished = sum(job.succeeded for job in rest)
    heading = HEADING(span=span, finished=finished, failed=len(failed), running=len(running))
    return join([heading, *sections], "\n\n")


def _runs(facts: Facts, home: Home) -> list[Run]:
    having = {job.quest_id for job, _ in facts.ended}
    void = {id: retractions.jobs_in(facts.quests[id].boundary(home)) for id in having}
    return [
        Run(job, Analysis.decode(checkpoint), is_retracted=job.id in void[job.quest_id])
        for job, checkpoint in facts.ended
    ]


def _ending(line: Phrase, some: Sequence[Run]) -> Phrase:
    void = comparison.spans(run.job.id for run in some if run.is_retracted)
    return join([line, RETRACTED(ids=void) if void else None])


def _has_failed(run: Run) -> bool:
    outcome = comparison.outcome(run)
    return outcome == "diverged" or not (outcome == "finished" or run.job.kill_asked)


def _line(job: Job, now: float) -> Phrase:
    said = reports.with_progress(job, now) if job.is_live else reports.describe(job, now)
    return join([f"#{job.quest_id}", said], " ")


def _cause(run: Run, quest: Quest, home: Home) -> Text | None:
    """Unless its cause is recorded, that is its log's last line that reads like an error."""
    if run.job.explanation:
        return None
    if comparison.outcome(run) == "diverged":
        return DIVERGED
    if run.job.latest.cause:
        return run.job.latest.cause
    lines = logs.last_lines(quest.boundary(home), run.job.log, LINES_SEARCHED).splitlines()
    telling = [line for line in lines if _ERROR.search(line)] or lines
    return headline(redact(telling[-1]), 200) if telling else None


def _best(quest: Quest, ended: Sequence[Run]) -> Phrase | None:
    own = [run for run in reversed(ended) if run.job.quest_id == quest.id and runs.notable([run])]
    compared = comparison.compare(own)
    if not (best := compared.ranked[:BEST_SHOWN]):
        return None
    is_all = len(best) == len(compared.rows)
    ids = _as_typed([run.job for run in own])
    table = compared._replace(rows=best).table()
    return join([f"#{quest.id} {quest.title}", table, None if is_all else ALL_OF_THEM(ids=ids)])


def _as_typed(some: Sequence[Job]) -> str:
    """For /compare, which takes only so many jobs by number, but a sweep of any size."""
    are_many = len(some) > comparison.MOST_RUNS
    whole = dict.fromkeys(f"s{job.sweep_id}" for job in some if are_many and job.sweep_id)
    singly = comparison.spans(job.id for job in some if not (are_many and job.sweep_id))
    return " ".join([*whole, *singly.replace(",", "").split()])


def _section(
    title: Phrase, items: Sequence[Text], total: int = 0, most: int = MOST_SHOWN
) -> Phrase | None:
    hidden = (total or len(items)) - most
    more = comparison.MORE(count=hidden) if hidden > 0 else None
    return join([join(["▸", title], " "), *items[:most], more]) if items else None
