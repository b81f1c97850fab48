"""Commands about jobs."""

import asyncio

from core.errors import Refusal
from core.jobs import inputs, jobs, logs, redirection, reports, sweeps, typography
from core.jobs.jobs import Job, JobState
from core.jobs.submission import BAD_GPUS, NO_SUCH_JOB, Request
from core.jobs.sweeps import Sweep
from core.messaging import backlog, chats
from core.quests import quests
from core.quests.quests import Quest
from core.text.language import Phrase, join
from core.text.numerals import parse_number
from core.watch import listing, rules
from gateway.actions import jobs as actions
from gateway.commands.arguments import OFF, take_leading_options, take_word, take_yes
from gateway.commands.call import Call, Reply, Slow, command, notice

OPTIONS = ("on", "gpus", "name", "after")
LISTED = 10
USUAL_LINES, MOST_LINES = 20, 200

NEEDS_COMMAND = Phrase(
    "Say what to run, as in: /run nvidia-smi", "请写明命令，例如：/run nvidia-smi"
)
AWAITS_FILES = Phrase(
    "Job {id} starts as soon as your files are in its folder. I will tell you when it ends.",
    "文件放入工作目录后，作业 {id} 即会启动，结束时我会通知你。",
)
NO_JOBS = Phrase("There are no jobs yet. /run starts one.", "还没有作业。可用 /run 启动一个。")
NONE_RUNNING = Phrase("No job is running.", "没有正在运行的作业。")
WHICH = Phrase(
    "Several jobs are running. Put a job's number after the command:",
    "有多个作业在运行，请在命令后写上作业编号：",
)
LOG_USAGE = Phrase(
    "Write /log, /log 3 for job 3, or /log 3 50 for its last 50 lines.",
    "请写 /log；/log 3 查看作业 3；/log 3 50 查看其最后 50 行。",
)
NEEDS_A_RUN = Phrase(
    "{title} is many jobs, and this takes one: give a number from {first} to {last}.",
    "{title} 包含多个作业，而此命令只接受一个：请写 {first} 至 {last} 之间的编号。",
)
KILL_USAGE = Phrase("Write /kill and a job's number.", "请在 /kill 后写上作业编号。")
NOTHING_PRINTED = Phrase("(It has printed nothing.)", "（没有任何输出。）")
SURE = Phrase(
    "Kill this job?\n{job}\nTo confirm, send: /kill {id} yes",
    "要终止这个作业吗？\n{job}\n确认请发送：/kill {id} 确认",
)
SURE_OF_SWEEP = Phrase(
    "Kill this whole sweep?\n{sweep}\nTo confirm, send: /kill {key} yes",
    "要终止整个扫参吗？\n{sweep}\n确认请发送：/kill {key} 确认",
)
KILL_SWEEP = Phrase("Kill sweep {key}", "终止扫参 {key}")
KILL_IT = Phrase("Kill job {id}", "终止作业 {id}")
WATCHING = Phrase(
    "Job {id} is watched for: {rules}\n/watch {id} off clears that.",
    "作业 {id} 的监视条件：{rules}\n发送 /watch {id} off 可清除。",
)
NOT_WATCHING = Phrase(
    "Job {id} has only the usual alerts. Add one, as in /watch loss > 5 or /watch saved checkpoint",
    "作业 {id} 目前只有默认告警。可以添加，例如 /watch loss > 5 或 /watch saved checkpoint",
)


@command(
    "/run [--on NAME] [--gpus N] [--name NAME] [--after JOB] CMD",
    Phrase("Run a shell command as a job", "把命令作为作业运行"),
    "运行",
    takes_shell=True,
    on_host=True,
)
def run(call: Call) -> Reply:
    line, options = take_leading_options(call.argument, OPTIONS)
    request = read_request(line, options)
    quest = call.quest_or_new(request.command)
    job = actions.start(call, quest, request)
    said = actions.announcement(job)
    if await_files(call, quest, job) and job.state != JobState.QUEUED:
        said = join([AWAITS_FILES(id=job.id), redirection.warning(job.command)])
    return notice(quest, join([said, typography.note(line, request.command)]))


def await_files(call: Call, quest: Quest, job: Job) -> bool:
    """Whether the message has files, which are then fetched before the job starts."""
    if files := call.message.attachments:
        backlog.check_unanswered(call.tx, call.chat.id)
        inputs.expect(call.tx, job.id, quest, call.chat.id, files, in_album=call.message.in_album)
    return bool(files)


def read_request(line: str, options: dict[str, str]) -> Request:
    if not line:
        raise Refusal(NEEDS_COMMAND)
    if (gpus := parse_number(options.get("gpus", "0"))) is None:
        raise Refusal(BAD_GPUS)
    line = typography.restore(line)
    return Request(line, options.get("on"), gpus, options.get("name"), options.get("after"))


@command(
    "/jobs [N]",
    Phrase("Running and recent jobs", "运行中和最近的作业"),
    "作业",
    aliases=("job", "ps"),
)
def list_jobs(call: Call) -> Reply:
    quest = call.quest(call.argument, to_view=True) if call.argument or call.is_pinned else None
    running = _jobs_of(call, quest, live=True)
    ended = [job for job in _jobs_of(call, quest, live=False) if not job.is_live]
    lines = [sweeps.line(call.tx, sweep) for sweep in _sweeps_of(call, quest)]
    listed = _listing(call, running + ended[: max(0, LISTED - len(running))])
    text = join([*lines, listed]) if lines or listed else NO_JOBS
    return notice(quest, text) if quest else text


@command(
    "/log [JOB] [LINES]",
    Phrase("The end of a job's log", "查看作业日志的末尾"),
    "日志",
    aliases=("logs", "tail"),
)
def log(call: Call) -> Slow:
    job, quest, rest = named_job(call, to_view=True)
    if not (count := parse_number(rest) if rest else USUAL_LINES):
        raise Refusal(LOG_USAGE)
    boundary, heading = quest.boundary(call.services.home), reports.describe(job, call.tx.now)

    async def make() -> Reply:
        text = await asyncio.to_thread(logs.last_lines, boundary, job.log, min(count, MOST_LINES))
        return notice(quest, join([heading, text or NOTHING_PRINTED]))

    return Slow(make)


@command(
    "/watch [JOB] [TEXT|loss > 5|off]",
    Phrase("Be told of some text or a threshold", "出现指定文字或达到阈值时通知"),
    "监视",
)
def watch(call: Call) -> Reply:
    job, quest, rest = named_job(call, running=True)
    if rest.lower() in (*OFF, "clear"):
        rules.replace(call.tx, job.id, {})
    elif rest:
        chats.follow(call.tx, call.chat.id, quest.id, steers=True)
        return notice(quest, rules.confirmation(job, rules.add(call.tx, job, rest, by_agent=False)))
    elif job.watches:
        return notice(quest, WATCHING(id=job.id, rules="; ".join(job.watches)))
    return notice(quest, NOT_WATCHING(id=job.id))


@command("/kill [JOB]", Phrase("End a job, after asking", "终止作业（先确认）"), "终止")
def kill(call: Call) -> Reply:
    which, is_confirmed = take_yes(call.argument)
    if sweep := named_sweep(call, which) if which else obvious_sweep(call):
        quest = call.quest(str(sweep.quest_id))
        if is_confirmed and which:
            return actions.kill_sweep(call, quest, sweep)
        sweeps.must_be_active(call.tx, sweep)
        question = SURE_OF_SWEEP(sweep=sweeps.line(call.tx, sweep), key=sweep.key)
        return notice(quest, question, (KILL_SWEEP(key=sweep.key), f"/kill {sweep.key} yes"))
    job, quest, rest = named_job(call, running=True)
    stray, is_confirmed = take_yes(rest)
    if stray:
        raise Refusal(KILL_USAGE)
    if not is_confirmed or rest == call.argument:  # A bare "yes" does not say which job.
        question = SURE(job=reports.with_progress(job, call.tx.now), id=job.id)
        return notice(quest, question, (KILL_IT(id=job.id), f"/kill {job.id} yes"))
    return actions.kill(call, quest, job.id)


def named_job(
    call: Call, *, to_view: bool = False, running: bool = False, latest: bool = False
) -> tuple[Job, Quest, str]:
    """The job that the argument names first, or else the obvious one; and the other words."""
    first, rest = take_word(call.argument)
    if sweep := named_sweep(call, first):
        if not to_view:
            runs = jobs.of_sweep(call.tx, sweep.id)
            raise Refusal(NEEDS_A_RUN(title=sweep.title, first=runs[0].id, last=runs[-1].id))
        job = sweeps.telling_run(call.tx, sweep)
    elif named := jobs.named(call.tx, call.person.id, first):
        job = named
    elif (number := parse_number(first.lstrip("#＃"))) is None:
        job, rest = obvious_job(call, running=running, latest=latest), call.argument
    elif not (found := jobs.get(call.tx, number)) or not may_see(call, found):
        raise Refusal(NO_SUCH_JOB(id=number))
    else:
        job = found
    quest = call.quest(str(job.quest_id), to_view=to_view)
    if running and not job.is_live:
        raise Refusal(rules.ENDED(id=job.id))
    return job, quest, rest


def named_sweep(call: Call, word: str) -> Sweep | None:
    sweep = sweeps.find(call.tx, call.person.id, word)
    if sweep and may_see(call, sweep):
        return sweep
    if sweeps.number_in(word):
        raise Refusal(sweeps.NO_SUCH_SWEEP(which=word))
    return None


def obvious_sweep(call: Call) -> Sweep | None:
    """The addressed quest's only sweep, if it has no other job."""
    live = jobs.detached(call.tx, call.addressee.id) if call.addressee else []
    ids = {job.sweep_id for job in live}
    return sweeps.get(call.tx, ids.pop()) if len(ids) == 1 and not call.is_unclear else None


def _sweeps_of(call: Call, quest: Quest | None) -> list[Sweep]:
    found = sweeps.active(call.tx, None if quest or call.chat.is_group else call.person.id)
    if quest:
        return [sweep for sweep in found if sweep.quest_id == quest.id]
    is_direct = not call.chat.is_group
    return [s for s in found if is_direct or chats.is_following(call.tx, call.chat.id, s.quest_id)]


def may_see(call: Call, job: Job | Sweep) -> bool:
    is_own = quests.find_own(call.tx, call.person.id, job.quest_id) is not None
    return is_own or chats.is_following(call.tx, call.chat.id, job.quest_id)


def obvious_job(call: Call, *, running: bool, latest: bool = False) -> Job:
    """A running job before an ended one. Another quest's only if none is in view."""
    is_narrow = call.is_pinned or call.is_unclear
    scopes = [call.quest(to_view=True)] if is_narrow else [call.addressee, None]
    for live in (True,) if running else (False,) if latest else (True, False):
        for quest in scopes:
            found = _jobs_of(call, quest, live=live)
            if running and len(found) > 1:
                raise Refusal(join([WHICH, _listing(call, found)]))
            if found:
                return found[0]
    raise Refusal(NONE_RUNNING if running else NO_JOBS)


def _jobs_of(call: Call, quest: Quest | None, *, live: bool) -> list[Job]:
    """Newest first. With no quest, the person's; but a group sees only what it follows."""
    found = []
    if quest is None and not call.chat.is_group:
        found = jobs.of_person(call.tx, call.person.id, 3 * LISTED, only_live=live)
    else:
        for each in [quest] if quest else quests.followed(call.tx, call.chat.id, LISTED):
            recent = jobs.recent(call.tx, each.id, LISTED, only_detached=True)
            found += jobs.detached(call.tx, each.id) if live else recent
        found.sort(reverse=True)
    if live:  # Those that wait come last, and a sweep's line stands for its own.
        found = [job for job in found if not job.sweep_id or job.state != JobState.QUEUED]
        found.sort(key=lambda job: job.state == JobState.QUEUED)
    return found


def _listing(call: Call, found: list[Job]) -> Phrase | None:
    shown, hidden = listing.labelled(found[: 3 * LISTED]), len(found) - 3 * LISTED
    lines = [join([f"#{j.quest_id}", reports.with_progress(j, call.tx.now)], " ") for j in shown]
    return join([*lines, listing.MORE(count=hidden) if hidden > 0 else None]) if found else None
