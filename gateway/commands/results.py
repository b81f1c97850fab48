"""/plot, /compare and /report. What they draw with is imported on first use."""

import asyncio
import re
import unicodedata

from core.errors import Refusal
from core.jobs import jobs, reports
from core.jobs.jobs import Job
from core.jobs.submission import NO_SUCH_JOB
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import quests
from core.text.language import Phrase
from core.text.numerals import parse_number
from gateway.commands import jobs as job_commands
from gateway.commands.call import Call, Reply, Slow, command, notice

TOO_MANY = Phrase("At most {most} jobs can be compared.", "最多可比较 {most} 个作业。")
REPORT_USAGE = Phrase(
    "Write /report for the last 24 hours, or as in /report 12h or /report 7d, up to 31 days.",
    "/report 查看最近 24 小时；也可写 /report 12h 或 /report 7d，最长 31 天。",
)


@command("/plot [JOB…] [METRIC…]", Phrase("Draw jobs' metrics", "绘制作业的指标曲线"), "曲线")
def plot(call: Call) -> Slow:
    named, wanted = _jobs_and_metrics(call)
    return _show(call, named or [job_commands.obvious_job(call, running=False)], wanted, chart=True)


@command(
    "/compare [JOB…] [METRIC…]", Phrase("Rank runs, and say what differed", "比较多次运行"), "比较"
)
def compare(call: Call) -> Slow:
    from gateway.actions import results

    named, wanted = _jobs_and_metrics(call)
    if not named:
        latest = job_commands.obvious_job(call, running=False)
        is_in_view = call.addressee and jobs.recent(
            call.tx, call.addressee.id, 1, only_detached=True
        )
        quest = call.quest("" if is_in_view else str(latest.quest_id), to_view=True)
        named = results.usual_jobs(call.tx, quest.id)
    return _show(call, named, wanted, chart=False)


@command("/report [12h|7d]", Phrase("What happened in all your quests", "全部任务的近况"), "报告")
def report(call: Call) -> Slow:
    from core.watch import report

    hours = report.USUAL_HOURS
    if call.argument:
        span = re.fullmatch(r"(\d{1,4})(?:(d|days?|天)|h|hours?|小时)", "".join(call.words))
        hours = int(span[1]) * (24 if span[2] else 1) if span else 0
    if not 0 < hours <= report.MOST_HOURS:
        raise Refusal(REPORT_USAGE)
    only = None
    if call.chat.is_group:  # A group sees only what it follows.
        only = {quest.id for quest in quests.followed(call.tx, call.chat.id, report.MOST_QUESTS)}
    facts, home = report.gather(call.tx, call.person.id, hours, only), call.services.home
    return Slow(lambda: asyncio.to_thread(report.write, facts, home))


def _jobs_and_metrics(call: Call) -> tuple[list[Job], list[str]]:
    """A word is a job's number or name, a range such as 6-9, a sweep, or else a metric."""
    from core.watch.comparison import MOST_RUNS
    from gateway.actions import results

    found: dict[int, Job] = {}
    swept: dict[int, Job] = {}
    wanted = []
    for word in re.findall(r"[^\s,、]+", unicodedata.normalize("NFKC", call.argument)):
        if span := re.fullmatch(r"#?(\d{1,9})(?:[-–—~]|\.\.)(\d{1,9})", word):
            first, last = sorted(map(int, span.groups()))
            if last - first >= 10 * MOST_RUNS:
                raise Refusal(TOO_MANY(most=MOST_RUNS))
            # The numbers between may be other people's jobs, or the agent's short calls.
            between = filter(None, (jobs.get(call.tx, n) for n in range(first, last + 1)))
            some = [j for j in between if j.origin != "call" and job_commands.may_see(call, j)]
            if not some:
                raise Refusal(NO_SUCH_JOB(id=word))
            found |= {job.id: job for job in some}
        elif (number := parse_number(word.lstrip("#"))) is not None:
            if not (job := jobs.get(call.tx, number)) or not job_commands.may_see(call, job):
                raise Refusal(NO_SUCH_JOB(id=number))
            found[job.id] = job
        elif sweep := job_commands.named_sweep(call, word):
            swept |= {job.id: job for job in results.runs_so_far(call.tx, sweep.id)}
        elif job := jobs.named(call.tx, call.person.id, word):
            found[job.id] = job
        elif word.lower() not in ("vs", "and"):
            wanted.append(word.lower())
    if len(found) > MOST_RUNS:
        raise Refusal(TOO_MANY(most=MOST_RUNS))
    return list((found | swept).values()), wanted


def _show(call: Call, named: list[Job], wanted: list[str], *, chart: bool) -> Slow:
    from core.watch import comparison, loading
    from gateway.actions import results

    quest, *others = (call.quest(str(n), to_view=True) for n in {job.quest_id for job in named})
    services, language, now = call.services, call.person.language or "en", call.tx.now
    unread = loading.unread(call.tx, services.home, named)

    async def make() -> Reply:
        read = await asyncio.to_thread(loading.read_all, unread)
        files = [await results.draw(services, read, wanted, language)] if chart else []
        if chart and len(read) == 1:
            text = reports.with_progress(named[0], now)
        else:
            text = await asyncio.to_thread(lambda: comparison.compare(read, wanted).table())
        return Push(Kind.NOTICE, text, files=files) if others else notice(quest, text, files=files)

    return Slow(make)
