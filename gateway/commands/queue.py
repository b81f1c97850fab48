"""/sweep, /rerun and /gpus."""

from core.errors import Refusal
from core.jobs import sweeps, typography
from core.jobs.submission import NO_SUCH_JOB
from core.text.language import Phrase, join
from core.text.numerals import parse_number
from core.watch import sweeping
from core.watch.sweeping import Manner
from gateway.actions import jobs as actions
from gateway.actions.gpus import survey
from gateway.commands import jobs
from gateway.commands.arguments import take_leading_options, take_word
from gateway.commands.call import Call, Reply, Slow, command, notice

WHICH_SWEEP = Phrase(
    "Say which, as in /sweep resume s1. /jobs lists them.",
    "请写明是哪个，例如 /sweep resume s1。/jobs 可查看。",
)


@command(
    "/sweep [--gpus N] [--keep-going] CMD {A,B}",
    Phrase("Run every combination, and rank them", "运行所有参数组合并排名"),
    "扫参",
    takes_shell=True,
    on_host=True,
)
def sweep(call: Call) -> Reply:
    verb, which = take_word(call.argument)
    if verb.lower() in ("resume", "继续") and len(which.split()) < 2 and "{" not in which:
        if not (found := jobs.named_sweep(call, which) if which else jobs.obvious_sweep(call)):
            raise Refusal(sweeps.NO_SUCH_SWEEP(which=which) if which else WHICH_SWEEP)
        return actions.resume_sweep(call, call.quest(str(found.quest_id)), found)
    if found := jobs.named_sweep(call, call.argument):
        return notice(call.quest(str(found.quest_id), to_view=True), sweeps.line(call.tx, found))
    names = (*jobs.OPTIONS, "parallel")
    line, options = take_leading_options(call.argument, names, ["keep-going"])
    parallel = parse_number(options.get("parallel", ""))
    if "parallel" in options and not parallel:
        raise Refusal(sweeping.BAD_WIDTH)
    request = jobs.read_request(line or "{}", options)  # With no command, it shows an example.
    quest = call.quest_or_new(line)
    first = actions.sweep(call, quest, request, Manner("keep-going" in options, parallel))
    jobs.await_files(call, quest, first)
    opening = sweeping.opening(call.tx, first.sweep_id)
    return notice(quest, join([opening, typography.note(line, request.command)]))


@command(
    "/rerun [JOB] [ARGS]",
    Phrase("Run a job again, with any changed arguments", "重新运行作业，可修改参数"),
    "重跑",
    takes_shell=True,
)
def rerun(call: Call) -> Reply:
    job, quest, changes = jobs.named_job(call, latest=True)
    if changes == call.argument and changes[:1].isalpha() and "=" not in changes:
        raise Refusal(NO_SUCH_JOB(id=take_word(changes)[0]))  # A mistyped name.
    call.must_run_on(quest.host)
    return notice(quest, actions.rerun(call, job, changes))


@command(
    "/gpus",
    Phrase("Each GPU's use, and whose job is on it", "各显卡的使用情况及占用者"),
    "显卡",
    aliases=("gpu",),
    on_host=True,
)
def gpus(call: Call) -> Slow:
    async def make() -> Reply:
        return (await survey(call.services, call.person.id)).text

    return Slow(make)
