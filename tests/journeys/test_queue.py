"""The GPU queue and sweeps, with real processes."""

import os
import subprocess

import pytest

from core.upkeep import backup
from core.upkeep.restore import restore
from tests.simulators import nvidia
from tests.simulators.model import call
from tests.simulators.server import until

TRAIN = """
echo "$2 $4" >> starts
if [ $2 = 9 ]; then echo step=1 loss=1; echo step=2 loss=nan; echo step=3 loss=nan; sleep 60; fi
for n in 1 2 3; do echo step=$n loss=$2.$4; done
"""


def until_file(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


@pytest.fixture
def project(world):
    (folder := world.folder / "project").mkdir()
    (folder / "train.sh").write_text(TRAIN)
    return folder


def starts(project):
    return (project / "starts").read_text().splitlines() if (project / "starts").exists() else []


async def test_a_job_waits_for_cards_that_nobody_else_is_using(world, ann, project, monkeypatch):
    cards = nvidia.install(monkeypatch, 3)
    cards[0].pids, cards[2].used = [os.getpid()], 30 * nvidia.GB
    await ann.asks(f"/new --dir {project}")
    await ann.asks("/run --gpu 1 true", "no option --gpu")
    await ann.asks(
        "/run --gpus 2 --name big echo got $CUDA_VISIBLE_DEVICES --gpus 7", "2 GPUs are free"
    )
    await ann.asks(f"/run —gpus=1 echo on $CUDA_VISIBLE_DEVICES; {until_file('go')}", "Job 2")
    await world.settle()
    assert (await ann.asks("/gpus")).text.splitlines() == [
        "GPU 0 · NVIDIA A100 · 97% · 0.5/80 GB · in use outside the queue",
        "GPU 1 · NVIDIA A100 · 0% · 0.5/80 GB · your job 2",
        "GPU 2 · NVIDIA A100 · 0% · 30.0/80 GB · in use outside the queue",
        "Queued: 1, of which yours: 1",
    ]
    (project / "go").touch()
    await ann.sees("\non 1")
    cards[0].pids = []
    await world.advance(5)
    await ann.sees("got 0,1 --gpus 7")
    await ann.asks("/log big", "Job 1 (big) finished")
    await ann.asks("/rerun big --gpus 8 -v", "Job 3 is queued")
    await ann.sees("got 0,1 --gpus 8 -v")
    await ann.asks("/run --gpus 4 true", "this machine has 3")
    await ann.asks("/rerun bog", "no job bog")


async def test_a_job_follows_only_a_success(world, ann, project):
    await ann.asks(f"/new --dir {project}")
    await ann.asks(f"/run --name prep {until_file('go')}", "Job 1 started")
    await ann.asks("/run --after prep exit 3", "waits for job 1 to succeed")
    await ann.asks("/run --after 2 touch starts", "Job 3 is queued")
    await ann.asks("/run --after 1 touch starts", "Job 4 is queued")
    ann.says("/kill 4 yes")
    await ann.sees("Job 4 was cancelled before it started")
    (project / "go").touch()
    await ann.sees("It was to follow job 2, which did not succeed")
    await ann.asks("/run --after 2 true", "would never start")
    assert not (project / "starts").exists()


async def test_a_job_or_a_sweep_follows_a_sweep(world, ann, project):
    await ann.asks(f"/new --dir {project}")
    await ann.asks(f"/sweep --name a {until_file('go')}; exit {{1,0}}", "as jobs 1 to 2")
    await ann.asks("/run --after s1 echo best", "waits for sweep s1 to end")
    await ann.asks("/sweep --name a --after a sleep {98,99}", "as jobs 4 to 5")
    await ann.asks("/run --after a touch starts", "waits for sweep s2 to end")
    await ann.asks("/run --after s9 true", "no sweep s9")
    (project / "go").touch()
    await ann.sees("Sweep s1 (a), 1 finished · 1 failed")
    await ann.sees("Job 3 finished")
    await ann.asks("/log s1 5", "Job 1 failed")
    await ann.asks("/log a", "Job 4 has run")
    await ann.asks("/watch s2 loss > 5", "a number from 4 to 5")
    await ann.asks("/kill s2 yes", "It was to follow sweep s2, which was killed")
    await ann.asks("/run --after s2 true", "would never start")
    assert not (project / "starts").exists()


async def test_a_restore_starts_nothing_that_was_queued(world, owner, project):
    world.config.pop("database", None)
    await world.start(jobs={"gpus": [0]})
    await owner.asks(f"/new --dir {project}")
    await owner.asks(f"/run --gpus 1 {until_file('go')}", "Job 1")
    await owner.asks("/sweep --gpus 1 echo {1..20} >> starts", "20 runs are queued")
    await owner.asks("/run --after s1 echo best >> starts", "Job 22 is queued")
    await until(lambda: world.sql("SELECT 1 FROM jobs WHERE state = 'running'"))
    backup.create(world.home, saved := world.folder / "saved.tar.gz", None, lambda *_: None)
    await world.stop()
    (project / "go").touch()
    restore(world.home, saved, lambda *_: None, replace=True)
    before = len(owner.messages)
    await world.start()
    await owner.sees("Sweep s1, 20 never started")
    await world.settle()
    assert "Job 22 was cancelled" in owner.screen
    assert len(owner.messages) - before <= 3 and not starts(project)


async def test_people_take_turns_within_their_caps(world, owner, labmate, shell):
    await world.start(jobs={"gpus": [5]}, limits={"queued_jobs_per_person": 3})
    await owner.asks(f"/run --gpus 1 {until_file('go')}", "Job 1")
    await owner.asks("/sweep --gpus 1 echo {a,b,c}", "as jobs 2 to 4")
    await labmate.asks("/sweep --gpus 1 echo {a,b}", "as jobs 5 to 6")
    await owner.asks("/run --gpus 1 true", "limits.queued_jobs_per_person is 3")
    await labmate.asks("/gpus", "'s job 1\nQueued: 5, of which yours: 2")
    await labmate.asks("/kill s1 yes", "no sweep s1")
    (world.home.quest(1) / "go").touch()
    await owner.sees("Sweep s1, 3 finished")
    assert [n for (n,) in world.sql("SELECT id FROM jobs ORDER BY started_at")] == [
        1,
        5,
        2,
        6,
        3,
        4,
    ]


async def test_a_terminals_sweep_survives_a_kill_and_ends_in_a_table(world, owner, project):
    (project / "train.sh").write_text(f"{TRAIN}[ $2 = $SLOW ] && {until_file('go')}; true")
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "One"]):
        subprocess.run([*git, *words], cwd=project, check=True)
    world.config["jobs"] = {"gpus": [0, 1]}
    await world.spawn()
    await owner.asks("/list")
    words = [
        "sweep",
        "--gpus=1",
        "--name=lr",
        "sh",
        "train.sh",
        "--lr",
        "{2,9,1}",
        "--seed",
        "{1..2}",
    ]
    code, said = await world.cli(*words, cwd=project, SLOW="2")
    assert code == 0 and "6 runs are queued" in said and "--keep-going turns that off" in said
    await until(lambda: len(starts(project)) == 2)
    await owner.asks("/status", "Sweep s1 (lr), 2 running · 4 queued")
    await world.kill()
    (project / "go").touch()
    (project / "new.sh").write_text((project / "train.sh").read_text() + "\n# Edited")
    (project / "new.sh").replace(project / "train.sh")
    before = len(owner.messages)
    await world.spawn()
    table = (await owner.sees("4 finished · 2 diverged", 90)).text
    assert table.index("1. lr=1 · 2 seeds") < table.index("2. lr=2") < table.index("• lr=9")
    assert "The code changed during the sweep" in table and "edited before job 3" in table
    await until(lambda: any(each.file for each in owner.messages))
    assert sorted(starts(project)) == ["1 1", "1 2", "2 1", "2 2", "9 1", "9 2"]
    assert len(owner.messages) - before <= 3 and not world.model.requests
    assert (await world.cli("rerun", 5, "--seed", 7))[0] == 0
    await owner.sees("loss=1.7")


async def test_a_sweep_that_dies_at_once_asks_and_a_large_one_is_one_line(world, ann):
    await ann.asks("/sweep echo {1..100} {1..100000}", "10,000,000 runs")
    await ann.asks("/sweep echo '{a,b}'", "in braces")
    await ann.asks("/sweep python3 trian.py --seed {1..1000}", "1000 runs are queued")
    question = await ann.sees("first 3 runs all failed at once")
    assert "trian.py" in question.text and "other 997" in question.text
    status = (await ann.asks("/status", "paused · 3 failed · 997 queued")).text
    assert len(status.splitlines()) < 4 and len((await ann.asks("/jobs")).text) < 1000
    await ann.asks("/sweep resume s", "no sweep s.")
    ann.taps(question, "Carry on")
    await ann.sees("will not tell you of this for its other runs")
    ann.taps(await ann.asks("/kill", "Kill this whole sweep?"), "Kill sweep s1")
    await ann.sees("never started")
    await ann.asks("/kill s1", "already ended")
    await ann.asks("/sweep resume", "Say which")


async def test_an_autonomous_agent_waits_while_the_table_is_drawn(world, owner, project, shell):
    def once_the_runs_have_ended():
        return world.sql("SELECT count(*) FROM jobs WHERE state = 'exited'") == [(2,)]

    await world.start()
    await owner.asks(f"/new --dir {project}")
    world.model.will(call("bash_exec", mode="sweep", command="sh train.sh --lr {2,1} --seed 1"))
    ending, woken = world.model.holds("Begun."), world.model.holds("Use 1.")
    await owner.asks("/mode autonomous")
    owner.says("Find the rate")
    await until(once_the_runs_have_ended, 45)
    ending.open()
    await until(lambda: woken.is_reached, 45)
    request = world.model.requests[-1].text
    assert "1. lr=1 · job 2" in request and "Nobody has written" not in request
    assert "--parallel" not in request and "/kill" not in request


async def test_an_agent_is_woken_once_with_the_table(world, owner, project, shell):
    await world.start(jobs={"gpus": [0, 1]})
    await owner.asks(f"/new --dir {project}")
    command = "sh train.sh --lr {2,9,1} --seed 1"
    world.model.will(call("bash_exec", mode="sweep", command=command, gpus=1), "Begun.", "Use 1.")
    await owner.asks("Find the rate", "Begun.")
    await owner.sees("Use 1.", 45)
    await world.settle()
    assert len(world.model.requests) == 3
    assert "1. lr=1 · job 3" in str(vars(world.model.requests[-1]))
    ended = (await owner.asks("/report", "▸ Ended")).text.partition("▸ Ended")[2]
    assert "#1 Sweep s1, " in ended and "Job " not in ended
