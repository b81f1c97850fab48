"""/attach and /detach."""

from core.errors import Refusal
from core.text.language import Phrase, advised, join
from gateway.actions import attaching
from gateway.commands import jobs
from gateway.commands.arguments import take_options
from gateway.commands.call import Call, Reply, Slow, command

NONE_FOUND = Phrase(
    "I see nothing that looks like a job. /attach takes any pid, log file, tmux pane or slurm:ID.",
    "没有发现像是作业的进程。/attach 可接管任意进程号、日志文件、tmux 窗格或 slurm:编号。",
)
DETACH_USAGE = Phrase("Write /detach and a job's number.", "请在 /detach 后写上作业编号。")
FOUND = Phrase(
    "These look like jobs. To follow one, send:", "这些像是作业。要跟踪其中之一，请发送："
)


@command(
    "/attach [PID|FILE|PANE|slurm:ID] [--on NAME]",
    Phrase("Follow something that is already running", "跟踪已在运行的程序"),
    "接管",
    on_host=True,
)
def attach(call: Call) -> Slow:
    typed, options = take_options(call.argument, ["on"])
    quest = call.quest() if call.addressee or call.is_unclear else None
    services, person_id, on = call.services, call.person.id, options.get("on")

    async def list_them() -> Reply:
        found = await attaching.likely_jobs(services, person_id, quest, on)
        where = f" --on {on}" if on else ""
        lines = [join([advised(f"/attach {each.target}{where}"), each.text]) for each in found]
        return join([FOUND, *lines], "\n\n") if found else NONE_FOUND

    async def follow() -> Reply:
        target = typed.strip("\"'“”‘’")
        return (await attaching.attach(services, person_id, call.chat, quest, target, on))[1]

    return Slow(follow if typed else list_them)


@command(
    "/detach [JOB]",
    Phrase("Stop following an attached or remote job", "停止跟踪接管的或远程的作业，不终止它"),
    "停止跟踪",
)
def detach(call: Call) -> None:
    job, quest, stray = jobs.named_job(call, running=True)
    if stray:
        raise Refusal(DETACH_USAGE)
    call.follow(quest)
    attaching.detach(call, job)
