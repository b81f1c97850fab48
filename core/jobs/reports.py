"""How a job is described, to people and to the agent."""

from core.jobs.jobs import Job, JobState
from core.secrets import redact
from core.text import headline
from core.text.language import Phrase, duration, join

LONGEST_COMMAND = 80

_RUNNING = Phrase("Job {id} has run for {time}", "作业 {id} 已运行 {time}")
_SUCCEEDED = Phrase(
    "Job {id} finished after {time} (exit 0)", "作业 {id} 已完成，用时 {time}（退出码 0）"
)
_ENDED = Phrase(
    "Job {id} ended after {time}, and its exit code cannot be known",
    "作业 {id} 已结束，用时 {time}，无法得知退出码",
)
_OUTCOMES = {
    JobState.QUEUED: Phrase("Job {id} has been queued for {time}", "作业 {id} 已排队 {time}"),
    JobState.WAITING: Phrase("Job {id} has waited for {time}", "作业 {id} 已等待 {time}"),
    JobState.UNKNOWN: Phrase("Job {id} is in an unknown state", "作业 {id} 状态未知"),
    JobState.STARTING: _RUNNING,
    JobState.RUNNING: _RUNNING,
    JobState.EXITED: Phrase(
        "Job {id} failed after {time} (exit {code})", "作业 {id} 失败，用时 {time}（退出码 {code}）"
    ),
    JobState.KILLED: Phrase("Job {id} was killed after {time}", "作业 {id} 已终止，用时 {time}"),
    JobState.CANCELLED: Phrase(
        "Job {id} was cancelled before it started", "作业 {id} 未启动即被取消"
    ),
    JobState.TIMED_OUT: Phrase(
        "Job {id} timed out after {time} and was killed", "作业 {id} 运行 {time}后超时，已终止"
    ),
    JobState.DETACHED: Phrase(
        "Job {id} was let go after {time}, and not killed",
        "作业 {id} 已在 {time}后停止跟踪，未被终止",
    ),
    JobState.VANISHED: Phrase(
        "Job {id} vanished with no exit code, as in a reboot, and was not restarted",
        "作业 {id} 已消失且没有退出码（可能是机器重启），未重新启动",
    ),
}
_ON = Phrase("{id} on {remote}", "{id}（在 {remote} 上）")
_WITH_COMMAND = Phrase("{outcome}: {command}", "{outcome}：{command}")


def title(job: Job) -> Phrase:
    """Its number, with its name and its remote if it has them."""
    named = f"{job.id} ({job.name})" if job.name else str(job.id)
    return _ON(id=named, remote=job.remote) if job.remote else join([named])


def outcome(job: Job, now: float) -> Phrase:
    phrase = _SUCCEEDED if job.succeeded else _OUTCOMES[job.state]
    if job.state == JobState.EXITED and job.exit_code is None:
        phrase = _ENDED
    return phrase(id=title(job), time=duration(job.seconds(now)), code=job.exit_code)


def describe(job: Job, now: float) -> Phrase:
    command = headline(redact(job.command), LONGEST_COMMAND)
    command = f"[{job.label}] {command}" if job.label else command
    return join([_WITH_COMMAND(outcome=outcome(job, now), command=command), job.explanation])


def with_progress(job: Job, now: float, most_metrics: int = 3) -> Phrase:
    line = job.latest.line(now if job.is_live else None, most_metrics)
    return join([describe(job, now), line])
