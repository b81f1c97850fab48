"""Allowing a project more from the phone, and the environment that it remembers."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.simulators.model import call
from tests.world import needs

KEY = "dummy0123456789dummy0123456789dummy01234"
TRAIN = """
import os, pathlib, sys, toy
loss = toy.fit(pathlib.Path("data/train.txt").read_text())
print(f"loss={loss}", sys.prefix)
run = f"ckpt/run-{os.urandom(2).hex()}"
os.makedirs(run)
pathlib.Path(run, "best.pt").write_text(str(loss))
"""


@pytest.fixture
def disk():
    """Outside /tmp, since a sandbox has a /tmp of its own."""
    with tempfile.TemporaryDirectory(prefix=".disk-", dir=Path(__file__).parent) as folder:
        yield Path(folder).resolve()


@pytest.fixture
def project(world):
    (folder := world.folder / "user/project").mkdir()
    return folder


def make_venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "toy.py").write_text("def fit(text): return 1 / len(text.split())")
    return folder


async def agent_runs(world, phone, command):
    world.model.will(call("bash", command=command), "Ran it.")
    await phone.asks("Run it", "Ran it.")
    return world.model.requests[-1].results[-1]


async def test_a_run_fails_at_its_checkpoint_is_allowed_with_one_tap_and_finishes(
    world, ann, shell, project, disk
):
    scratch, venv = disk / "scratch disk", make_venv(project / ".venv")
    for name, target in {"ckpt": scratch, "data": disk / "data"}.items():
        target.mkdir()
        (project / name).symlink_to(target)
    (disk / "data/train.txt").write_text("a b c d")
    (project / "train.py").write_text(TRAIN)
    subprocess.run([needs("git"), "init", "-q", project], check=True)
    commit = "git add train.py && git -c user.name=A -c user.email=a@b.c commit -qm Train"
    start = call("bash_exec", command=f"python train.py && {commit}")
    world.model.will(start, "Training.", "It needs the folder.")
    ann.says(f"/new --dir {project} Train")
    failed = await ann.sees(f"not allowed to write to {scratch}")
    await ann.sees("It needs the folder.")
    assert f"Python on PATH: {venv}/bin/python" in world.model.requests[0].text
    assert "offered a button" in world.model.requests[-1].last

    attach = call("artifact_interact", message="Curves", attachments=[f"{scratch}/curves.txt"])
    world.model.will(call("write", path="ckpt/curves.txt", content="0.25"), attach, "Trained.")
    ann.taps(failed, "Allow and rerun")
    await ann.sees("Job 1 runs again as job 2")
    assert f"loss=0.25 {venv}" in (await ann.sees("Job 2 finished")).text
    assert (await ann.sees("curves.txt")).file == b"0.25"
    await ann.sees("Trained.")
    await ann.asks("/allow request 1", "already decided")
    assert [path.read_text() for path in scratch.glob("*/best.pt")] == ["0.25"]
    assert world.sql("SELECT confined FROM jobs") == [(True,), (True,)]
    assert b"Train" in subprocess.check_output(["git", "log"], cwd=project)

    await world.restart()
    await ann.asks(f"/new --dir {project}", "New quest")
    await ann.asks("/allow", f"write to {scratch}")
    assert "exit code 0" in await agent_runs(world, ann, "touch ckpt/later")
    assert str(scratch) in world.model.requests[-1].text.partition("Writable")[2]
    await ann.asks("/allow ckpt off", "no longer allowed")
    refused = await agent_runs(world, ann, "touch ckpt/revoked")
    assert f"request_access for {scratch}" in refused and not (scratch / "revoked").exists()


async def test_what_may_never_be_allowed(world, ann, shell, disk):
    user = world.folder / "user"
    (user / ".ssh").mkdir()
    (disk / "dotfiles/aws").mkdir(parents=True)
    (user / ".aws").symlink_to(disk / "dotfiles/aws")
    (disk / "keys").symlink_to(user / ".ssh")
    (disk / "file").touch()
    refusals = {
        "too wide": ["/", "~", "/tmp", user / "absent/.."],
        "cannot be allowed": [
            *("~/.ssh", "~/.config/autostart", "/etc", "/proc/self", disk / "keys"),
            *(disk / "dotfiles", world.home.path, world.home.path / "new"),
        ],
        "is a file": [disk / "file", disk / "file/below"],
        "no name": ["$SCRATCH/x"],
        "no credential": ["wandb", "NO_SUCH_KEY"],
    }
    for expected, paths in refusals.items():
        for path in paths:
            await ann.asks(f"/allow {path}", expected)
    await ann.asks(f"/allow “{disk}/new/runs”", "so I made it")
    await ann.asks(f"/allow {disk}/new/runs/below", "may already")
    (disk / "new/runs").rmdir()
    (disk / "new/runs").symlink_to(user / ".ssh")
    assert "exit code" in await agent_runs(world, ann, f"touch {disk}/new/runs/planted")
    assert not list((user / ".ssh").iterdir())
    await ann.asks(f"/allow {disk}/new/runs off", "no longer allowed")


async def test_the_agent_asks_for_a_credential_and_nobody_reads_it(world, ann, shell, caplog):
    logins = f"machine api.wandb.ai login user password {KEY}\nmachine b login b password other\n"
    (world.folder / "user/.netrc").write_text(logins)
    show = 'echo "key=$WANDB_API_KEY ${#WANDB_API_KEY}"; cat ~/.netrc'
    assert "key= 0" in await agent_runs(world, ann, show)
    world.model.will(call("request_access", what="W&B", reason="To log the run"))
    question = await ann.asks("Log to W&B", "use the credential wandb?")
    await world.settle()
    assert not world.model.requests[-1].last.startswith("The owner has been asked")
    world.model.will(call("bash", command=show), "Logged.")
    ann.taps(question, "1. Allow")
    await ann.sees("Logged.")
    result = world.model.requests[-1].results[-1]
    assert "key=[secret] 40" in result and "other" not in result
    await ann.asks("/log 2", "key=[secret]")
    assert KEY not in ann.screen + caplog.text + world.model.requests[-1].text
    assert KEY not in str(world.sql("SELECT * FROM projects"))
    await ann.asks("/allow wandb off", "no longer allowed")
    assert "key= 0" in await agent_runs(world, ann, show)


async def test_an_agent_still_replies_if_its_request_shows_its_person_no_question(
    world, ann, labmate, shell, disk
):
    await ann.asks("Hello", "Heard")
    asking = call("request_access", what=str(disk))
    world.model.will(asking, "I have asked the owner.")
    assert (await labmate.asks("Save it there")).text == "I have asked the owner."
    await ann.sees(str(disk))
    world.model.will(asking)
    await ann.asks("Save it there", "1. Allow")
    await world.settle()
    world.model.will(asking, "I still need that folder.")
    assert (await ann.asks("Try again")).text == "I still need that folder."


async def test_a_labmate_gets_a_folder_only_from_the_owner(world, ann, labmate, shell, disk):
    await ann.asks("Hello", "Heard")
    failed = await labmate.asks(f"/run echo 1 >> {disk}/out.txt", "not allowed to write")
    await labmate.asks(f"/allow {world.folder}/user/drafts", "owner's home")
    await labmate.asks("/allow wandb", "are the owner's")
    labmate.taps(failed, "Ask the owner")
    await labmate.sees("I have asked them")
    await labmate.asks("/allow request 1", "I have asked them")
    asked = await ann.sees(f"may write to {disk}")
    assert not (disk / "out.txt").exists() and ann.screen.count("asks that") == 1
    ann.taps(asked, "Allow")
    await labmate.sees("Job 2 finished")
    assert (disk / "out.txt").read_text() == "1\n"
    await ann.asks("/allow", f"write to {disk}")
    await ann.asks(f"/allow {disk} off", "no longer allowed")
    await labmate.asks(f"/allow {disk}", "I have asked them")
    ann.taps(await ann.sees("asks that"), "Do not allow")
    await labmate.sees("was not allowed")
    await labmate.asks(f"/run touch {disk}/again", "Read-only file system")


async def test_a_terminals_environment_serves_the_reply_to_its_push(world, ann, shell, project):
    venv = make_venv(world.folder / "user/.envs/ml")
    env = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}", "LAB": KEY}
    await ann.asks("Hello", "Heard")
    await world.cli("run", "--", "python", "-c", "import toy", cwd=project, **env)
    ended = await ann.sees("Job 1 finished")
    world.model.will(call("bash", command="python -c 'import toy'; echo $? $LAB."), "Checked.")
    ann.says("Check it", reply_to=ended)
    await ann.sees("Checked.")
    assert "0 ." in world.model.requests[-1].results[-1]
    assert f"Python on PATH: {venv}/bin/python" in world.model.requests[-1].text

    await world.cli("new", "--dir", project, "Look")  # Nothing is activated in this terminal.
    assert str(venv) in (await world.cli("env", 3))[1]
    assert str(venv) not in (await world.cli("env", 3, "off"))[1]
    await world.cli("new", "--dir", project, "Look", **env)
    assert str(venv) in (await world.cli("env", 2))[1]
    assert "so I made it" in (await world.cli("allow", 2, "runs"))[1]
    assert str(world.folder / "runs") in (await world.cli("allow", 4))[1]


async def test_conda_activate_works_and_a_typo_is_reported_at_once(world, ann, shell, project):
    create = [needs("micromamba"), "create", "-qy", "--offline", "-n", "ml"]
    subprocess.run(create, env=world.env, check=True)
    (prefix,) = (path.parent for path in world.folder.glob("user/**/ml/conda-meta"))
    (prefix / "bin").mkdir()
    (prefix / "bin/python").symlink_to(Path(sys.executable).resolve())
    make_venv(project / ".venv")
    (project / "train.sh").write_text("set -eu\nconda activate ml\ncommand -v python")
    await ann.asks(f"/new --dir {project}", "New quest")
    assert f"{prefix}/bin/python" in await agent_runs(world, ann, "bash train.sh")
    await ann.asks("/env conda activate lm", "prefix does not exist")
    await ann.asks("/env codna activate ml", "command not found")
    await ann.asks(f"/env export WANDB_API_KEY={KEY}", "seems to hold a secret")
    await ann.asks("/env", ".venv/bin/python")
    await ann.asks("/env conda activate ml", f"Python: {prefix}/bin/python (Python 3")
    assert f"{prefix}/bin/python" in await agent_runs(world, ann, "command -v python")
    await ann.asks("/run echo in $CONDA_DEFAULT_ENV", "in ml")
    await ann.asks("/env export SEED=“7”", ".venv/bin/python")
    await ann.asks("/run echo seed $SEED", "seed 7")


async def test_a_sweep_that_is_refused_a_folder_says_how_to_allow_it(
    world, ann, shell, project, disk
):
    (out := disk / "out").mkdir()
    sweep = call("bash_exec", mode="sweep", command=f"touch {out}/run{{1..4}}")
    world.model.will(sweep, "Begun.", "It is paused.", "Done.")
    ann.says(f"/new --dir {project} Train")
    refused = await ann.sees(f"not allowed to write to {out}")
    await ann.sees("is paused, because")
    ann.taps(refused, "Allow")
    await ann.sees(f"may write to {out}")
    await ann.asks("/sweep resume s1", "1 finished · 3 failed")
    assert (out / "run4").exists() and ann.screen.count("/allow request") == 1
