"""What a confined shell can and cannot reach."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from tests.simulators.model import call
from tests.simulators.server import until
from tests.world import World


@pytest.fixture
async def world(monkeypatch):
    """Away from /tmp, which the sandbox covers whole and so would hide everything by accident."""
    with tempfile.TemporaryDirectory(".sandbox", dir=Path(__file__).parent) as folder:
        monkeypatch.setenv("HOME", f"{folder}/user")
        async with World(Path(folder)) as world:
            yield world


async def run(world, phone, command):
    world.model.will(call("bash", command=command), "Ran it")
    await phone.asks("Go", "Ran it")
    return world.model.requests[-1].results[-1]


async def test_private_things_are_hidden(world, ann, labmate, shell):
    user = world.folder / "user"
    for name in (".ssh/id_ed25519", ".netrc", "notes.txt"):
        (user / name).parent.mkdir(exist_ok=True)
        (user / name).write_text(f"content of {name}\n")
    await run(world, labmate, "echo content of another quest > theirs; cp theirs /tmp")
    files = f"~/.ssh/* ~/.netrc ~/notes.txt {world.home.path}/*/*/theirs /tmp/theirs"
    seen = await run(world, ann, f"cat {files} {world.home.config} /proc/{os.getpid()}/cmdline")
    assert seen.count("content of") == 1 and "content of notes.txt" in seen
    assert "[server]" not in seen and "python" not in seen


async def test_only_the_quests_folders_and_the_allowed_ones_can_be_written(world, owner, shell):
    for name in ("project", "datasets", "elsewhere"):
        (world.folder / name).mkdir()
    await world.start(shell={"writable": [str(world.folder / "datasets")]})
    await owner.asks(f"/new --dir {world.folder / 'project'}")
    places = f". ../datasets ../elsewhere ~ {world.home.quest(1)} /tmp $XDG_CACHE_HOME"
    await run(world, owner, f"for place in {places}; do touch $place/mark; done")
    written = {str(path.parent.relative_to(world.folder)) for path in world.folder.rglob("mark")}
    assert written == {
        "project",
        "datasets",
        "home/quests/1",
        "home/people/1/tmp",
        "home/people/1/cache",
    }


async def test_the_network_stays_usable_and_local_sockets_do_not(world, ann, shell):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as tmux:
        tmux.bind(f"{folder}/default")
        port = world.config["server"]["port"]
        seen = await run(world, ann, f"ls {folder}; : >/dev/tcp/127.0.0.1/{port} && echo online")
    assert "online" in seen and "default" not in seen


async def test_only_the_owners_own_run_is_unconfined(world, ann, labmate, shell):
    await ann.asks(f"/run test -e {world.home.config}", "finished")
    await labmate.asks(f"/run test -e {world.home.config}", "failed")


async def test_without_bubblewrap_the_owner_is_asked_and_others_get_no_shell(
    world, owner, labmate, monkeypatch
):
    (programs := world.folder / "bin").mkdir()
    (programs / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(programs))
    await world.start()
    assert "Only the owner gets a shell" in await run(world, labmate, "echo ran")
    await labmate.asks("/run echo ran", "Only the owner gets a shell")

    for _ in range(2):
        assert "Not run" in await run(world, owner, "echo ran")
    await until(lambda: "Allow that for this quest?" in owner.screen)
    assert owner.screen.count("Allow that for this quest?") == 1
    await owner.asks("/approve", "Heard")
    assert "stdout:\nran" in await run(world, owner, "echo ran")


async def test_a_dir_that_has_become_a_link_is_not_opened(world, owner, labmate, shell):
    (inner := world.folder / "lab" / "inner").mkdir(parents=True)
    (elsewhere := world.folder / "other" / "place").mkdir(parents=True)
    await world.start(shell={"roots": [str(inner.parent)]})
    await labmate.asks(f"/new --dir {inner}")
    inner.rmdir()
    inner.symlink_to("../other/place")
    mark, own = elsewhere / "mark", str(world.home.quest(1))
    world.model.will(call("bash_exec", mode="await", command=f"touch {mark}", workdir=own), "Ran")
    await labmate.asks("Go", "Ran")
    assert not mark.exists() and "has become a link" in world.model.requests[-1].last
    await labmate.asks("/run true", "could not start")


async def test_private_things_are_hidden_where_they_were_moved_to(world, owner, shell, monkeypatch):
    moved = world.folder / "moved"
    for name in ("config.toml", "hub/token", f"tmux-{os.getuid()}/default"):
        (moved / name).parent.mkdir(exist_ok=True)
        (moved / name).write_text("private")
    world.home.create()
    world.home.config.symlink_to(moved / "config.toml")
    monkeypatch.setenv("HF_HOME", str(moved / "hub"))
    monkeypatch.setenv("TMUX_TMPDIR", str(moved))
    await world.start()
    seen = await run(world, owner, f"cat {moved}/config.toml {moved}/*/*")
    assert "[server]" not in seen and "private" not in seen
