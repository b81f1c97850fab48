"""Starting a sweep, and what is done and said as its runs go wrong or end."""

from collections.abc import Sequence
from typing import NamedTuple, Unpack

from core.errors import Refusal
from core.jobs import access_requests, grid, jobs, reports, submission, sweeps
from core.jobs.jobs import Job, JobKind, JobState, Origin
from core.jobs.settings import JobSettings
from core.jobs.slurm import sbatch
from core.jobs.submission import JobServices, Request
from core.jobs.sweeps import Sweep, SweepState
from core.messaging import outbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import control, quests
from core.quests.quests import Quest
from core.secrets import redact
from core.store import Tx
from core.store.signals import Topic
from core.text import headline, storable
from core.text.language import Phrase, join

FIRST_RUNS, AT_ONCE_SECONDS = 3, 60
SLURM_WIDTH = 50  # Sites limit how many jobs one user may have submitted.

QUEUED = Phrase(
    "{title}: {count} runs are queued, as jobs {first} to {last}.",
    "{title}：已排队 {count} 次运行，即作业 {first} 至 {last}。",
)
OPENING = Phrase(
    "{queued} {pace}\n{divergence}\nA ranked table comes at the end. /kill {key} ends it sooner.",
    "{queued}{pace}\n{divergence}\n结束时会发送排名表。/kill {key} 可提前终止。",
)
BY_CARDS = Phrase("They start as GPUs come free.", "有空闲显卡时依次启动。")
BY_WIDTH = Phrase(
    "They go {count} at a time (--parallel).", "同时最多运行 {count} 个（--parallel）。"
)
STOPS = Phrase(
    "A run that diverges is stopped so that the next can start; --keep-going turns that off.",
    "发散的运行会被终止，以便启动下一个；加 --keep-going 可关闭此行为。",
)
KEEPS_GOING = Phrase("A run that diverges is left to run.", "发散的运行不会被终止。")
BAD_WIDTH = Phrase(
    "--parallel takes how many may run at once, as in --parallel 2.",
    "--parallel 后应写同时运行的数量，例如 --parallel 2。",
)
DYING = Phrase(
    "{title} is paused, because its first {count} runs all failed at once.\n{failure}\n"
    "Carry on with the other {left}? /sweep resume {key} does, and /kill {key} yes drops them.",
    "{title} 已暂停：最先的 {count} 次运行都立即失败了。\n{failure}\n"
    "是否继续其余 {left} 次？继续请发送 /sweep resume {key}，放弃请发送 /kill {key} 确认",
)
CARRY_ON, DROP = Phrase("Carry on", "继续"), Phrase("Drop the rest", "放弃其余")
ONLY_ONCE = Phrase(
    "{title} goes on, and I will not tell you of this for its other runs.",
    "{title} 继续进行，其余运行的同类情况不再通知。",
)
SPACED = Phrase(
    "{title} starts its remaining runs a few seconds apart, which tells their files apart.",
    "{title} 的其余运行将间隔几秒启动，以便区分各自的文件。",
)


class Manner(NamedTuple):
    keep_going: bool = False
    parallel: int | None = None


def start(
    tx: Tx,
    services: JobServices,
    quest: Quest,
    request: Request,
    manner: Manner,
    origin: Origin,
    **fields: Unpack[jobs.Options],
) -> list[Job]:
    """Queue every combination, or none."""
    combinations = grid.expand(request.command, services.section(JobSettings).largest_sweep)
    if manner.parallel is not None and not 0 < manner.parallel < 2**31:
        raise Refusal(BAD_WIDTH)
    submission.check_name(request.name)
    with tx.attempt() as attempt:  # The agent's caller goes on, to ask for approval.
        fields["sweep_id"] = sweep_id = sweeps.add(
            tx, quest.id, request.command, origin, keep_going=manner.keep_going
        )
        runs = []
        for command, label in combinations:
            fields["label"] = headline(redact(storable(label)), reports.LONGEST_COMMAND) or None
            one = request._replace(command=command, name=None)
            runs.append(submission.submit(tx, services, quest, one, origin, **fields))
    if attempt.error:
        raise attempt.error
    submission.check_queued(tx, services, quest, runs[0])
    usual = SLURM_WIDTH if sbatch.will_submit(runs[0], services.remotes) else 1
    by_cards = request.gpus and runs[0].kind == JobKind.LOCAL
    width = manner.parallel or (None if by_cards else usual)
    # It is named only now, or `--name a --after a` would have it wait for itself.
    sweeps.change(tx, sweep_id, width=width, name=request.name)
    tx.signal(Topic.QUEUE, 0)
    tx.signal(Topic.QUEST_CHANGED, quest.id)
    return runs


def queued(tx: Tx, sweep_id: int | None) -> Phrase:
    sweep = sweeps.get(tx, sweep_id)
    assert sweep
    runs = jobs.of_sweep(tx, sweep.id)
    return QUEUED(title=sweep.title, count=len(runs), first=runs[0].id, last=runs[-1].id)


def opening(tx: Tx, sweep_id: int | None) -> Phrase:
    """For a person, who can use the options and commands that it names."""
    sweep = sweeps.get(tx, sweep_id)
    assert sweep
    return OPENING(
        queued=queued(tx, sweep_id),
        key=sweep.key,
        pace=BY_WIDTH(count=sweep.width) if sweep.width else BY_CARDS,
        divergence=KEEPS_GOING if sweep.keep_going else STOPS,
    )


def stop_diverged(tx: Tx, sweep: Sweep, job: Job) -> bool:
    if not sweep.keep_going and job.is_live:
        jobs.change(tx, job.id, diverged=True)
        jobs.kill(tx, job.id)
    return not sweep.keep_going


def space_out(tx: Tx, sweep: Sweep, why: Phrase) -> None:
    """From now on the order of its runs' starts tells their metric files apart."""
    if sweeps.is_first(tx, sweep, sweeps.SPACED):
        is_left = any(run.state == JobState.QUEUED for run in jobs.of_sweep(tx, sweep.id))
        text = join([why, SPACED(title=sweep.title) if is_left else None])
        outbox.publish(tx, sweep.quest_id, Push(Kind.ALERT, text))


def tell_once(
    tx: Tx, sweep: Sweep, trouble: str, text: Phrase, buttons: Sequence[tuple[Phrase, str]] = ()
) -> None:
    if sweeps.is_first(tx, sweep, trouble):
        text = join([text, ONLY_ONCE(title=sweep.title)])
        outbox.publish(tx, sweep.quest_id, Push(Kind.ALERT, text, buttons=buttons))


def run_ended(tx: Tx, sweep: Sweep, job: Job, last_lines: str, refused: str | None) -> None:
    """`refused` is the folder that it could not write, and empty if that is unknown."""
    tx.signal(Topic.SWEEP, sweep.id)
    if sweeps.standing(job) != "failed":
        return
    runs, failure = jobs.of_sweep(tx, sweep.id), join([reports.describe(job, tx.now), last_lines])
    first, left = runs[:FIRST_RUNS], sum(run.state == JobState.QUEUED for run in runs)
    ended = [run for run in first if not run.is_live]
    is_doomed = all(map(_died_at_once, [job, *ended])) and "paused" not in (sweep.told or ())
    if refused is not None and sweeps.is_first(tx, sweep, "refused"):
        remedy = access_requests.offer_folder(tx, quests.get(tx, job.quest_id), refused)
        text = join([failure, remedy.text])
        outbox.publish(tx, sweep.quest_id, Push(Kind.ALERT, text, buttons=remedy.buttons))
    if not is_doomed:
        if refused is None and any(run.is_live for run in runs):
            tell_once(tx, sweep, "failed", failure)
    elif len(ended) == FIRST_RUNS and left and sweeps.is_first(tx, sweep, "paused"):
        sweeps.change(tx, sweep.id, state=SweepState.PAUSED)
        text = DYING(title=sweep.title, key=sweep.key, count=FIRST_RUNS, left=left, failure=failure)
        buttons = [(CARRY_ON, f"/sweep resume {sweep.key}"), (DROP, f"/kill {sweep.key} yes")]
        outbox.publish(tx, sweep.quest_id, Push(Kind.ALERT, text, buttons=buttons))
        advice = f"bash_exec modes `resume` and `kill` take id {sweep.key}"
        tell_agent(tx, sweep, f"[The user has been told this. {advice}.]\n{text.en}")


def tell_agent(tx: Tx, sweep: Sweep, news: str) -> None:
    if sweep.origin == Origin.AGENT:
        control.post(tx, quests.get(tx, sweep.quest_id), Cause.JOB, news)


def _died_at_once(job: Job) -> bool:
    return sweeps.standing(job) == "failed" and job.seconds(0) < AT_ONCE_SECONDS
