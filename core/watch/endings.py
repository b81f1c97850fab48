"""Recording a job's end, and telling of it: at once, or in one note after a restart."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from core.jobs import access_requests, jobs, reports, sweeps
from core.jobs.backend import Outcome
from core.jobs.jobs import Job, JobState, Origin
from core.messaging import chats, outbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import control, quests
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase, Text, compose, join
from core.watch import listing, sweeping
from core.watch.alerts import Trouble

if TYPE_CHECKING:
    from core.watch.watched import Update

LINES_FOR_PEOPLE = 8
LINES_FOR_THE_AGENT = 30
MOST_IN_FULL = 10
MOST_FINDINGS = 3
KILLED_BY_THE_SYSTEM = 128 + 9

RESTARTED = Phrase("The gateway has restarted.", "网关已重启。")
ADOPTED = Phrase("Still running, and watched again. {job}", "仍在运行，已恢复监视。{job}")
CAUSE = Phrase("Cause: {line}", "原因：{line}")
SIGKILL = Phrase(
    "Exit 137 is a SIGKILL, most often from the system when memory runs out.",
    "退出码 137 表示被 SIGKILL 终止，通常是系统内存耗尽所致。",
)
PROXY_PASSWORD = Phrase(
    "The proxy wants a password. Jobs get it only if the owner lists the proxy's variables, such "
    "as HTTPS_PROXY, in shell.pass_env.",
    "代理需要密码。只有主人把代理变量（如 HTTPS_PROXY）列入 shell.pass_env，作业才会得到密码。",
)
_PROXY_REFUSAL = re.compile(r"proxy authentication|(proxy|tunnel).*\b407\b|\b407\b.*proxy", re.I)


class Ending(NamedTuple):
    job_id: int
    outcome: Outcome
    last_lines: str = ""
    last_read: "Update | None" = None
    refused: str | None = None  # The folder that it could not write. Empty if that is unknown.


class Notice(NamedTuple):
    quest_id: int
    kind: Kind
    text: Phrase
    buttons: Sequence[tuple[Text, str]] = ()


def news_key(job_id: int) -> str:
    """Names the mail that tells the agent of a job's end."""
    return f"job:{job_id}"


def end(tx: Tx, ending: Ending) -> None:
    if notice := _record(tx, ending):
        outbox.publish(tx, notice.quest_id, Push(notice.kind, notice.text, buttons=notice.buttons))


def recover(tx: Tx, endings: Sequence[Ending], adopted: Sequence[Job]) -> None:
    """Record what ended while the gateway was away, and send each chat one note of it all."""
    notices = [notice for ending in endings if (notice := _record(tx, ending))]
    notices.sort(key=lambda notice: notice.kind != Kind.ALERT)
    notices += [
        Notice(job.quest_id, Kind.MILESTONE, ADOPTED(job=reports.describe(job, tx.now)))
        for job in adopted
        if job.origin != Origin.CALL and not job.sweep_id and job.state != JobState.UNKNOWN
    ]
    for sweep_id in sorted({job.sweep_id for job in adopted if job.sweep_id}):
        if sweep := sweeps.get(tx, sweep_id):
            notices.append(
                Notice(sweep.quest_id, Kind.MILESTONE, ADOPTED(job=sweeps.line(tx, sweep)))
            )
    by_quest, by_chat = defaultdict(list), defaultdict(list)
    for notice in notices:
        by_quest[notice.quest_id].append(notice)
        for chat_id in chats.following(tx, notice.quest_id):
            by_chat[chat_id].append(notice)
    shared = {chat: news for chat, news in by_chat.items() if len({n.quest_id for n in news}) > 1}
    # A quest's own conversation shows only pushes that are the quest's, so each gets one.
    for quest_id, news in by_quest.items():
        chat_ids = [chat for chat in chats.following(tx, quest_id) if chat not in shared]
        outbox.send(tx, chat_ids, _note(news), outbox.language_of(tx, quest_id), quest_id)
    for chat_id, news in shared.items():
        named = [n._replace(text=join([f"#{n.quest_id}", n.text], " ")) for n in news]
        outbox.send(tx, [chat_id], _note(named), outbox.language_of(tx, news[0].quest_id))


def _first_line(text: Phrase) -> Phrase:
    return compose(lambda said: said(text).partition("\n")[0])


def _note(news: Sequence[Notice]) -> Push:
    """Every job is named. Past the first few, its last lines are left to /log."""
    texts = [notice.text for notice in news]
    brief = map(_first_line, texts[MOST_IN_FULL:])
    text = join([RESTARTED, *texts[:MOST_IN_FULL], *brief], "\n\n")
    return Push(news[0].kind, text, buttons=news[0].buttons if len(news) == 1 else ())


def _record(tx: Tx, ending: Ending) -> Notice | None:
    job = ending.last_read.store(tx) if ending.last_read else jobs.get(tx, ending.job_id)
    if job is None:
        return None
    state, code, ended_at, cause = ending.outcome
    cause = sweeps.DIVERGED if job.diverged else cause
    note = jobs.Note.of(cause)
    job = job._replace(state=state, exit_code=code, ended_at=ended_at or tx.now, note=note)
    jobs.change(tx, job.id, state=state, exit_code=code, ended_at=job.ended_at, note=note)
    tx.signal(Topic.JOB_ENDED, job.id)
    if job.origin == Origin.CALL:
        return None
    tx.signal(Topic.PATROL, job.quest_id)
    tx.signal(Topic.QUEUE, 0)
    others = [j for j in jobs.recent(tx, job.quest_id, 10, only_detached=True) if j.id != job.id]
    described = reports.describe(listing.labelled([job, *others])[0], tx.now)
    shown = "\n".join(ending.last_lines.split("\n")[-LINES_FOR_PEOPLE:])
    was_asked = job.state == JobState.DETACHED or (
        job.state in (JobState.KILLED, JobState.CANCELLED) and job.kill_asked
    )
    line = "" if job.succeeded or was_asked else job.latest.cause
    findings = ending.last_read.findings if ending.last_read else []
    if sweep := sweeps.get(tx, job.sweep_id):
        for tie in (each for each in findings if each.trouble == Trouble.TIED_FILE):
            sweeping.space_out(tx, sweep, tie.headline(job))
        lines = shown if line in shown else f"{line}\n{shown}"
        sweeping.run_ended(tx, sweep, job, lines, ending.refused)
        return None
    if job.succeeded:  # Python prints a traceback when `head` stops reading it.
        findings = [each for each in findings if "BrokenPipeError" not in each.lines]
    if line or was_asked:  # The cause says it, or else the kill has brought it about.
        findings = [each for each in findings if each.trouble != Trouble.FATAL]
    noticed = [CAUSE(line=line)] if line else []
    for finding in findings[:MOST_FINDINGS]:
        is_shown = finding.lines.rpartition("\n")[2] in shown
        noticed.append(join([finding.headline(job), None if is_shown else finding.lines]))
    if job.exit_code == KILLED_BY_THE_SYSTEM:
        noticed.append(SIGKILL)
    if not job.succeeded and _PROXY_REFUSAL.search(ending.last_lines):
        noticed.append(PROXY_PASSWORD)
    remedy = Push(Kind.ALERT, "")
    if ending.refused is not None:
        remedy = access_requests.offer_folder(
            tx, quests.get(tx, job.quest_id), ending.refused, job.id
        )
    if job.origin == Origin.AGENT or any(each.is_for_agent(job) for each in findings):
        told = "That was asked for, so do not restart it" if was_asked else "The user has been told"
        if ending.refused:
            told += f", and offered a button that allows {ending.refused} and reruns it"
        news = join([f"[{described.en}. {told}. Its last lines:]", ending.last_lines, *noticed])
        control.post(tx, quests.get(tx, job.quest_id), Cause.JOB, news.en, key=news_key(job.id))
    if was_asked and not findings:  # Its last lines explain nothing, and /log has them.
        return Notice(job.quest_id, Kind.MILESTONE, described)
    is_well = job.succeeded and all(each.is_good for each in findings)
    kind = Kind.MILESTONE if is_well else Kind.ALERT
    return Notice(
        job.quest_id, kind, join([described, *noticed, shown, remedy.text]), remedy.buttons
    )
