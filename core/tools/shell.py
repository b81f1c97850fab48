"""`bash` and `bash_exec`: two ways to use a job."""

import asyncio
import time
import zlib
from typing import Literal

from pydantic import Field

from core.errors import Refusal
from core.jobs import jobs, log_space, logs, project_shell, redirection, reports, submission, sweeps
from core.jobs.jobs import Job, Origin
from core.jobs.remote_access import NeedsRemoteApproval
from core.jobs.shell import NeedsApproval
from core.jobs.submission import Request
from core.messaging import mailbox
from core.quests import questions, quests, quotas
from core.quests.questions import ALLOW, DENY, About
from core.quests.quests import Quest
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase, join
from core.text.numerals import parse_number
from core.tools.attach import attach
from core.tools.files import MOST_BYTES, MOST_LINES, numbered_lines
from core.tools.tool import Result, Tool, ToolContext
from core.watch import listing, rules, sweeping, timers
from core.watch.endings import news_key
from core.watch.sweeping import Manner

LONGEST_WAIT = 600

MAY_I = Phrase(
    "The agent wants a shell, and bubblewrap cannot confine one on this machine. Its commands "
    "would run with all your rights. Allow that for this quest?",
    "智能体需要使用 shell，但这台机器上 bubblewrap 无法隔离它，命令将以你的全部权限运行。"
    "是否允许本任务这样做？",
)
NOT_APPROVED = (
    "Not run: an unconfined shell needs the owner's approval, which was asked for and has not "
    "been given. Do what you can without one, or end your turn."
)

MOST_BROKEN_LETTERS = 3  # As many as cutting a long output can leave.
NOT_UTF8 = (
    "\n[The output is garbled because it is not UTF-8. Convert it from its own encoding; "
    "for GBK, pipe it through `iconv -f GB18030 -t UTF-8`.]"
)


class Bash(Tool):
    """Run a shell command and wait for it. A timeout kills it, so use bash_exec for long work."""

    name = "bash"
    in_order = True

    command: str = Field(min_length=1)
    timeout: float = Field(120, gt=0, le=LONGEST_WAIT, description="Seconds")

    async def run(self, context: ToolContext) -> Result:
        job_id = await _start(context, Request(self.command), Origin.CALL, ".", self.timeout)
        return await self._outcome(context, job_id)

    async def recover(self, context: ToolContext) -> Result:
        job = await _started_before(context)
        return await (self._outcome(context, job.id) if job else self.run(context))

    async def _outcome(self, context: ToolContext, job_id: int) -> Result:
        def is_over(tx: Tx) -> bool:
            job = _own_job(tx, context.quest.id, job_id)
            return not job.is_live or job.origin != Origin.CALL

        signals = context.services.store.signals
        await signals.until(lambda: context.run(is_over), (Topic.JOB_CHANGED, job_id), timeout=None)
        job = await context.run(_own_job, context.quest.id, job_id)
        if job.origin != Origin.CALL:
            await _keep_within_limit(context, job)
            output = await asyncio.to_thread(
                logs.excerpt, context.boundary, job.log, MOST_BYTES - 600
            )
            left = (
                f"[The command left processes running, which go on as job {job.id}. Do not start "
                f"them again. {context.wake_promise} when they end; bash_exec reads or kills the "
                "job.]"
            )
            return Result(join([output or None, left, redirection.warning(self.command)]).en)

        def streams() -> list[str]:
            errors = logs.excerpt(context.boundary, job.error_log, MOST_BYTES // 3)
            output = logs.excerpt(
                context.boundary, job.log, MOST_BYTES - 300 - len(errors.encode())
            )
            named = {"stdout": output, "stderr": errors}
            return [f"{name}:\n{text}" for name, text in named.items() if text]

        shown = await asyncio.to_thread(streams)
        ending = f"exit code {job.exit_code}" if job.state == jobs.JobState.EXITED else job.state
        text = "\n".join([*shown, f"[{ending}, {job.seconds(time.time()):.1f} s]"])
        if text.count("\ufffd") > MOST_BROKEN_LETTERS:
            text += NOT_UTF8
        if job.confined and not job.succeeded and not context.council_run:
            text += await _advice_on_refusal(context, job)
        failure = f"{zlib.crc32(repr((self.command, shown, ending)).encode()):x}"
        return Result(text, "" if job.succeeded else failure)


class BashExec(Tool):
    """Background jobs, which outlive this turn. `detach` starts `command`; you are woken when it
    ends, so do not poll. `await` waits for job `id` (or a new `command`), returning early on mail.
    `read` shows the end of its log, or lines from `offset`. `list` shows running jobs and `history`
    recent ones. `watch` adds a `watch` to job `id`. `wake` wakes you `at` a time.
    `attach` follows the log file or slurm:ID in `command`, or a pid `on` a remote.
    `sweep` runs each combination of {a,b} in `command`, and wakes you once with a ranked table."""

    name = "bash_exec"
    in_order = True

    mode: Literal[
        "detach",
        "await",
        "read",
        "kill",
        "list",
        "history",
        "watch",
        "wake",
        "sweep",
        "resume",
        "attach",
    ] = "detach"
    command: str | None = None
    id: int | str | None = Field(None, union_mode="left_to_right")
    workdir: str | None = None
    on: str | None = Field(None, description="A remote")
    gpus: int = Field(0, description="Waits for this many free GPUs")
    label: str | None = Field(None, alias="name")
    after: str | None = Field(
        None, description="Waits for this job to succeed", coerce_numbers_to_str=True
    )
    keep_going: bool = Field(False, description="Do not stop a sweep's diverged runs")
    timeout_seconds: float | None = Field(None, gt=0, description="Kill the job after this long")
    wait_seconds: float = Field(45, gt=0, le=LONGEST_WAIT)
    offset: int | None = Field(None, ge=1)
    watch: str | None = Field(
        None, description="Wakes you once: log text, or like acc>0.9. file:PATH names a metric file"
    )
    at: str | None = Field(None, description="90m, 07:30, ISO time, or off")
    note: str = ""

    async def run(self, context: ToolContext) -> str:
        if self.mode in ("list", "history"):
            return await context.run(self._listing, context.quest.id)
        if self.mode == "wake":
            return await context.conclude(lambda tx: self._set_timer(tx, context))
        if self.mode == "watch":
            return await context.conclude(lambda tx: self._add_watch(tx, context.quest.id))
        now, zone = time.time(), context.quest.person_zone
        if self.at not in (None, "", "off") and timers.moment(self.at or "", now, zone) > now:
            raise Refusal("`at` belongs to mode `wake`. Set it in a call of its own.")
        if self.mode == "attach":
            try:
                return await self._after_start(
                    context, await attach(context, self.command, self.on)
                )
            except NeedsApproval as needed:
                await context.run(ask_once, context.quest.id, needed)
                raise Refusal(NOT_APPROVED) from None
        if sweep := await context.run(_own_sweep, context.quest, self.id):
            return await self._steer(context, sweep)
        if self.mode in ("detach", "sweep") or (self.mode == "await" and self.id is None):
            if not self.command:
                raise Refusal(f"Mode {self.mode} needs `command`.")
            where, limit = self.workdir or ".", self.timeout_seconds
            watches = {rules.parse(self.watch).text: True} if self.watch else None
            manner = Manner(self.keep_going) if self.mode == "sweep" else None
            request = Request(self.command, self.on, self.gpus, self.label, self.after)
            job_id = await _start(context, request, Origin.AGENT, where, limit, watches, manner)
            return await self._after_start(context, job_id)
        if self.watch:
            await context.run(self._add_watch, context.quest.id)
        job = await context.run(_own_job, context.quest.id, self.id)
        if self.mode == "kill" and job.is_live:
            await context.run(jobs.kill, job.id)
            job = await _wait(context, job.id, 15, for_mail=False)
        elif self.mode == "await":
            job = await _wait(context, job.id, self.wait_seconds, for_mail=True)
        return await self._report(context, job)

    async def recover(self, context: ToolContext) -> str:
        job = await _started_before(context)
        return await (self._after_start(context, job.id) if job else self.run(context))

    async def _steer(self, context: ToolContext, sweep: sweeps.Sweep) -> str:
        def steer(tx: Tx) -> str:
            if self.mode in ("kill", "resume"):
                (sweeps.kill if self.mode == "kill" else sweeps.resume)(tx, sweep)
            line = sweeps.line(tx, sweeps.get(tx, sweep.id) or sweep).en
            is_over = sweep.state == sweeps.SweepState.DONE
            return line if is_over else f"{line}\n{context.how_to_await('its table')}"

        return await context.conclude(steer)

    async def _after_start(self, context: ToolContext, job_id: int) -> str:
        job = await context.run(_own_job, context.quest.id, job_id)
        if job.sweep_id:
            queued = await context.run(sweeping.queued, job.sweep_id)
            return f"{queued.en} {context.how_to_await('its ranked table')}"
        if self.mode == "attach":
            return f"Attached as job {job_id}. {context.wake_promise} if it ends or is in trouble."
        if self.mode == "detach":
            verb = "Queued" if job.state == jobs.JobState.QUEUED else "Started"
            started = f"{verb} job {job_id}. {context.wake_promise} when it ends or is in trouble."
            return join([started, redirection.warning(self.command or "")]).en
        return await self._report(
            context, await _wait(context, job_id, self.wait_seconds, for_mail=True)
        )

    async def _report(self, context: ToolContext, job: Job) -> str:
        def read() -> str:
            if self.offset is None:
                return logs.last_lines(
                    context.boundary, job.log, 100 if self.mode == "read" else 30
                )
            with context.boundary.open(context.boundary.folder / job.log) as file:
                return numbered_lines(log_space.without_hole(file), self.offset, MOST_LINES)

        output = await asyncio.to_thread(read)

        def conclude(tx: Tx) -> str:
            if not job.is_live:  # The agent knows now, and need not be woken for it.
                mailbox.withdraw(tx, job.quest_id, news_key(job.id))
            still = (
                "It is still running.\n"
                if job.is_live and job.state != jobs.JobState.QUEUED
                else ""
            )
            return f"{reports.with_progress(job, tx.now, 8).en}\n{still}{output}".rstrip()

        return await context.conclude(conclude)

    def _listing(self, tx: Tx, quest_id: int) -> str:
        found = jobs.live(tx, quest_id) if self.mode == "list" else jobs.recent(tx, quest_id, 20)
        return join(listing.entries(tx, found, 20, runs=True)).en or "No jobs."

    def _add_watch(self, tx: Tx, quest_id: int) -> str:
        if not self.watch:
            raise Refusal("Mode watch needs `watch`.")
        job = _own_job(tx, quest_id, self.id)
        rule = rules.add(tx, job, self.watch, by_agent=True)
        return rules.confirmation(job, rule).en

    def _set_timer(self, tx: Tx, context: ToolContext) -> str:
        quest = quests.get(tx, context.quest.id)
        if self.at == "off":
            if isinstance(self.id, str):
                raise Refusal("Give a timer's number as `id`.")
            timers.cancel(tx, quest.id, self.id)
        else:
            due_at = timers.moment(self.at or "", tx.now, quest.person_zone)
            timers.start(tx, quest.id, due_at, self.note)
        if not (listed := timers.listing(tx, quest.id, quest.person_zone)):
            return "No time is set now."
        return f"{context.wake_promise} at each of these. `at` off cancels `id`, or all.\n{listed}"


async def _start(
    context: ToolContext,
    request: Request,
    origin: Origin,
    workdir: str,
    timeout: float | None,
    watches: dict[str, bool] | None = None,
    manner: Manner | None = None,
) -> int:
    cwd = workdir
    if not submission.remote_of(context.services, context.quest, request, origin):
        cwd = context.quest.boundary(context.services.home).relative(context.boundary.resolve(cwd))

    def start(tx: Tx) -> int | None:
        quest = quests.get(tx, context.quest.id)
        fields = jobs.Options(
            workdir=cwd, timeout=timeout, step_id=context.step_id, watches=watches
        )
        fields["council_run"] = context.council_run
        try:
            if manner:
                return sweeping.start(
                    tx, context.services, quest, request, manner, origin, **fields
                )[0].id
            return submission.submit(tx, context.services, quest, request, origin, **fields).id
        except NeedsApproval as needed:
            ask_once(tx, quest.id, needed)
            return None

    if (job_id := await context.run(start)) is None:
        raise Refusal(NOT_APPROVED)
    return job_id


def ask_once(tx: Tx, quest_id: int, needed: NeedsApproval) -> None:
    kind, question = About.SHELL, MAY_I
    if isinstance(needed, NeedsRemoteApproval):
        kind, question = About.REMOTE, needed.question
    if not questions.was_asked(tx, quest_id, kind):
        questions.ask(tx, quest_id, kind, question, [ALLOW, DENY])


async def _advice_on_refusal(context: ToolContext, job: Job) -> str:
    services = context.services
    folder = await project_shell.find_refused(services.store, services.shell, services.home, job)
    return f"\n[If it must write there, call request_access for {folder}.]" if folder else ""


async def _keep_within_limit(context: ToolContext, job: Job) -> None:
    try:
        if job.is_live:
            await context.run(
                quotas.check_handover, context.quest.person_id, context.services.limits
            )
    except Refusal:
        await context.run(jobs.kill, job.id)
        await _wait(context, job.id, 15, for_mail=False)
        await context.run(mailbox.withdraw, job.quest_id, news_key(job.id))
        raise


async def _started_before(context: ToolContext) -> Job | None:
    """A job's row is committed before it starts, so with no row the command never ran."""
    return await context.run(jobs.of_step, context.quest.id, context.step_id or 0)


def _own_sweep(tx: Tx, quest: Quest, which: int | str | None) -> sweeps.Sweep | None:
    sweep = sweeps.find(tx, quest.person_id, which) if isinstance(which, str) else None
    return sweep if sweep and sweep.quest_id == quest.id else None


def _own_job(tx: Tx, quest_id: int, job_id: int | str | None) -> Job:
    if (number := parse_number(str(job_id))) is None:
        job = jobs.named(tx, quests.get(tx, quest_id).person_id, str(job_id))
    else:
        job = jobs.get(tx, number)
    if job is None or job.quest_id != quest_id:
        raise Refusal(f"This quest has no job with id {job_id}. Mode `history` lists them.")
    return job


async def _wait(context: ToolContext, job_id: int, seconds: float | None, *, for_mail: bool) -> Job:
    quest_id = context.quest.id

    def over(tx: Tx) -> bool:
        ended = not _own_job(tx, quest_id, job_id).is_live
        return ended or (for_mail and bool(mailbox.ready(tx, quest_id)))

    subjects = (Topic.JOB_ENDED, job_id), (Topic.QUEST, quest_id)
    await context.services.store.signals.until(
        lambda: context.run(over), *subjects, timeout=seconds
    )
    return await context.run(_own_job, quest_id, job_id)
