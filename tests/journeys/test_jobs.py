"""The job commands, and the agent's `bash` and `bash_exec`, with real processes."""

import psutil

from tests.simulators.model import call
from tests.simulators.server import until
from tests.watch.puppet import COMMAND, Puppet, run_by_agent, run_by_person


async def result_of(world, phone, tool, **arguments):
    world.model.will(call(tool, **arguments), "Noted.")
    await phone.asks("Go", "Noted.")
    return world.model.requests[-1].results[-1]


def is_running(marker):
    return any(marker in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))


async def test_status_jobs_log_and_plot_need_no_model(world, ann, shell):
    job = await run_by_agent(world, ann)
    await ann.asks("/plot", "no metrics")
    await job.prints("\n".join(f"step={n} loss={2 / n} val_loss=3" for n in range(1, 40)))
    await job.reports(" 40%|████  | 40/100 [10:00<2:00:30, 1it/s, loss=0.05, acc=0.8]")
    for _ in range(7):
        await ann.asks("/new")

    status = (await ann.asks("/status")).text
    assert status.startswith("#1 Train it · waiting for its job\nJob 1 has run for")
    assert "step 40/100 · ETA 2 h 0 min · loss 0.05 · val_loss 3 · acc 0.8" in status
    assert "tokens today: " in status and "Next patrol in 3 min" in status
    assert status.endswith("…and 2 older.")
    assert "step 40/100" in (await ann.asks("/jobs")).text
    assert (await ann.asks("/log 1 2")).text.splitlines()[-2].startswith("step=39")
    await ann.asks("/plot 1 bleu", "no metric bleu. It has: loss, val_loss, acc")
    ann.says("/plot")
    assert (await ann.sees("job-1.png", 90)).file.startswith(b"\x89PNG")
    await ann.asks("状态", "第 40/100 步 · 预计还需")
    assert len(world.model.requests) == 2


async def test_kill_names_the_job_and_asks_first(world, ann, shell):
    job = await run_by_agent(world, ann)
    question = await ann.asks("/kill", "Kill this job?")
    assert COMMAND in question.text and "/kill 1 yes" in question.text
    await ann.asks("/kill yes", "Kill this job?")
    await ann.asks("/kill 1 no", "Write /kill")
    await job.prints("alive")
    world.model.will("Understood.")
    ann.taps(question, "Kill job 1")
    await ann.sees("Job 1 was killed")
    await ann.sees("Understood.")
    assert "do not restart it" in world.model.requests[-1].last
    await ann.asks("/kill 1 yes", "already ended")


async def test_kill_does_not_guess_and_other_peoples_jobs_do_not_exist(world, ann, labmate):
    await ann.asks("/kill", "No job is running")
    await run_by_person(world, ann)
    await ann.asks("/run sleep 99", "Job 2 started")
    assert "sleep 99" in (await ann.asks("/kill", "Several jobs")).text
    for command in ("/kill 1 yes", "/log 1", "/plot 1", "/watch 1 x"):
        await labmate.asks(command, "You have no job 1")
    await labmate.asks("/jobs", "no jobs yet")
    await ann.asks("/终止 2 确认", "作业 2 已终止")


async def test_a_persons_job_is_pushed_and_wakes_no_agent(world, ann):
    notice = await ann.asks("/run seq 100; questgate notify halfway; exit 2", "Job 1 failed")
    assert "(exit 2)" in notice.text and notice.text.endswith("\n".join(map(str, range(93, 101))))
    assert ann.messages[-2].text.endswith("halfway")
    await ann.asks("/run kill -9 $$", "SIGKILL")
    assert world.model.requests == []


async def test_a_stopped_quests_job_goes_on_and_its_exit_waits(world, ann, shell):
    job = await run_by_agent(world, ann)
    await ann.asks("/stop", "Still running: job 1")
    await job.runs("echo acc=0.7; exit")
    await ann.sees("Job 1 finished")
    await world.settle()
    assert len(world.model.requests) == 2
    await ann.asks("/resume", "Heard")
    assert "acc=0.7" in world.model.requests[-1].last
    assert "Your last checkpoint: It is training." in world.model.requests[-1].last


async def test_bash_returns_both_streams_and_cuts_what_is_long(world, ann, shell):
    result = await result_of(world, ann, "bash", command="echo out; echo err >&2; exit 3")
    assert result.startswith("stdout:\nout\nstderr:\nerr\n[exit code 3, ") and result.endswith(
        " s]"
    )
    result = await result_of(world, ann, "bash", command="seq 100000")
    log = world.home.quest(1) / "logs/2.log"
    assert len(result.encode()) <= 50 * 1024 and str(log) in result and "\n100000\n" in result
    assert len(log.read_text().split()) == 100_000
    assert "600" in await result_of(world, ann, "bash", command="true", timeout=601)
    assert "Job" not in ann.screen


async def test_a_timeout_or_stop_ends_the_whole_tree(world, ann, shell):
    marker = f"99.{world.config['server']['port']}"
    command = f"(setsid sleep {marker} &); sleep {marker}"
    assert "[timed_out" in await result_of(world, ann, "bash", command=command, timeout=0.5)
    assert not is_running(marker)
    world.model.will(call("bash", command=command))
    ann.says("Again")
    await until(lambda: is_running(marker))
    await ann.asks("/stop", "Stopped")
    await until(lambda: not is_running(marker))


async def test_bash_exec_awaits_reads_lists_and_kills(world, ann, shell):
    async def tool(mode, **arguments):
        return await result_of(world, ann, "bash_exec", mode=mode, **arguments)

    assert "still running" in await tool("await", command=COMMAND, wait_seconds=0.1)
    await Puppet(world).reports("one\nstep=2 loss=0.5")
    assert "step 2 · loss 0.5" in await tool("list")
    assert (await tool("read", id=1)).endswith("one\nstep=2 loss=0.5")
    assert "one" not in await tool("read", id=1, offset=2)
    assert "no job with id 9" in await tool("read", id=9)
    assert "outside" in await tool("detach", command="true", workdir="/")

    world.model.will(call("bash_exec", mode="await", id=1, wait_seconds=600))
    asked = len(world.model.requests)
    ann.says("Wait for it")
    await until(lambda: len(world.model.requests) > asked)
    await ann.asks("Any news?", "Heard: Any news?")
    assert "still running" in world.model.requests[-1].results[-1]

    assert "was killed" in await tool("kill", id=1)
    assert await tool("list") == "No jobs."
    assert "Job 1 was killed" in await tool("history")
    assert not any("Its last lines" in request.text for request in world.model.requests)
