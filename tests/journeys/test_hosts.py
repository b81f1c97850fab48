"""One bot for several machines, each a real process with a home of its own, on one PostgreSQL."""

import asyncio
import signal

import pytest

from core.upkeep import moving
from gateway.doctor import database
from gateway.doctor.findings import Level
from tests.postgres import PASSWORD, Postgres
from tests.simulators.model import call
from tests.simulators.server import until

PNG = b"\x89PNG"


@pytest.fixture
async def lab(world, telegram, postgres):
    """The hosts front, gpu1 and gpu2, of which the first holds the connectors."""
    world.config["database"] = {"url": postgres.new_database()}
    front, *others = hosts = [await world.host(name) for name in ("front", "gpu1", "gpu2")]
    await front.spawn()
    await asyncio.gather(*(host.spawn() for host in others))
    yield hosts
    for host in hosts:
        assert "Traceback" not in host.log.read_text()


async def test_a_quest_runs_where_its_folder_is_and_files_cross_hosts(world, lab, owner):
    front, gpu1, gpu2 = lab
    listed = (await owner.asks("/hosts")).text
    assert "front · up · jobs running: 0 · connects telegram, web\ngpu1 · up" in listed
    await owner.asks("/new --on gpu9 Train", "These are: front, gpu1, gpu2")

    attach = call("artifact_interact", kind="milestone", message="Table", attachments=["t.csv"])
    world.model.will(call("write", path="t.csv", content="1,2"), attach, "Report")
    assert (await owner.asks("/new Train --on GPU1", "t.csv")).file == b"1,2"
    report = await owner.sees("Report")
    owner.sends_file("data.bin", big := bytes(range(256)) * 40_000)
    await owner.sees("userfiles/data.bin")
    assert (await owner.asks("/file userfiles/data.bin", "data.bin")).file == big
    await owner.asks("/run for n in 1 2 3; do echo step=$n loss=0.$n; done; pwd", "Job 1 finished")
    assert str(gpu1.home.quest(1)) in (await owner.asks("/log")).text
    assert (await owner.asks("/plot", "job-1.png")).file.startswith(PNG)
    owner.taps(report, "Resume")
    await owner.sees("Heard")

    await owner.asks("/new Here", "Heard: Here")
    await owner.asks("/log 1", str(gpu1.home.quest(1)))
    assert "on gpu1" in (await front.http("GET", "/api/quests/1/download?path=t.csv"))[1]
    assert not front.home.quest(1).exists() and not gpu2.home.quest(1).exists()
    await gpu2.notify("From gpu2")
    await owner.sees("From gpu2")
    await owner.asks("/delete 1 yes", "Quest 1 is deleted")
    assert not gpu1.home.quest(1).exists()
    assert owner.screen.count("Report") == 1 and len(world.model.requests) == 6


async def test_a_script_chooses_the_host_and_everyone_sees_it(world, lab, telegram, owner):
    front, gpu1, gpu2 = lab
    await owner.asks("/new First", "Heard: First")
    gate = world.model.holds("Slow answer")
    typed = telegram.calls["sendChatAction"]
    owner.says("/new Slow --on gpu2")
    await gate.reached()
    await until(lambda: telegram.calls["sendChatAction"] > typed)
    gate.open()
    assert "On gpu2" in (await owner.asks("/status 2", "On ")).text

    world.model.will(call("write", path="t.csv", content="1,2"), "Written")
    assert "Quest 3 has started" in (await front.cli("new", "Train", "--on", "gpu1"))[1]
    await owner.sees("Written")
    assert gpu1.home.quest(3).exists() and not front.home.quest(3).exists()
    assert "gpu1" in (await gpu2.cli("list", "--limit", 1))[1]
    order = {"goal": "More", "on": "gpu1", "dir": str(world.folder)}
    assert "Start it there" in (await front.http("POST", "/api/quests", json=order))[1]
    metrics = (await gpu2.http("GET", "/metrics"))[1]
    assert 'questgate_host_up{host="gpu1"} 1' in metrics and "connector_up{" not in metrics
    assert "questgate_database_bytes 0" not in metrics


async def test_a_backup_holds_postgres_and_fills_a_new_database(world, owner, postgres):
    await world.start(database={"url": postgres.new_database()})
    await owner.asks("Remember 42", "Heard")
    await owner.asks("/new Mistake", "Heard")
    await owner.asks("/delete 2 yes", "deleted")
    await owner.asks("/use 1")
    world.home.database.write_text("Left from before the move")
    status, said = await world.cli("backup", "lab.tar.gz")
    assert status == 0, said
    (finding, _) = database.check(world.home)
    assert finding.level == Level.OK
    await world.stop()

    assert "move-database" in (await world.cli("restore", "lab.tar.gz", "--replace"))[1]
    status, said = await world.cli("move-database", url := postgres.new_database())
    assert status == 0, said
    await world.start(database={"url": url})
    await owner.asks("And now?", "Heard: And now?")
    assert world.model.requests[-1].messages[0][1].endswith("\nRemember 42")
    assert (await owner.asks("/new Next", "Started")).text.startswith("#3")


async def test_a_move_that_fails_at_its_end_leaves_nothing(world, owner, postgres):
    world.config.pop("database", None)
    await world.start()
    await owner.asks("Hello", "Heard")
    await world.stop()
    (unreadable := world.home.spool / "entry/folder").mkdir(parents=True)
    url = postgres.new_database().replace(":", "+psycopg:", 1)
    with pytest.raises(OSError):
        moving.move(world.home, url, "front", "home", print)
    unreadable.rmdir()
    moving.move(world.home, url, "front", "home", (counts := []).append)
    assert "quests: 1" in counts


async def test_one_host_is_killed_and_one_frozen(world, lab, telegram, owner):
    front, gpu1, _ = lab
    await owner.asks("/new One --on front", "Heard: One")
    await owner.asks("/run until [ -e go ]; do sleep .1; done", "started")
    gate = world.model.holds("Stale answer")
    owner.says("/new Two --on gpu1")
    await gate.reached()
    await owner.asks("/new Three --on gpu2", "Heard: Three")

    gpu1.process.send_signal(signal.SIGSTOP)
    await front.kill()
    gate.open()
    owner.says("Still there?")
    await owner.sees("Heard: Still there?", 30)
    await owner.asks("/stop 2", "Stopped")
    await owner.asks("/use 1")
    await owner.asks("While you were out", "The host front is down")
    await owner.sees("host, front, is not answering", 30)

    gpu1.process.send_signal(signal.SIGCONT)
    (front.home.quest(1) / "go").touch()
    await front.spawn()
    await owner.sees("Heard: While you were out")
    await owner.asks("/resume 2", "Heard: [The user sent /resume.]")
    assert "Stale answer" not in owner.screen and "Job 1 finished" in owner.screen
    assert "gpu2 · up · jobs running: 0 · connects telegram" in (await owner.asks("/hosts")).text


async def test_a_frozen_holder_sends_and_commits_nothing_when_it_wakes(world, lab, telegram, owner):
    front, *_ = lab
    gate = world.model.holds("Thought before the freeze")
    owner.says("Start")
    await gate.reached()
    front.process.send_signal(signal.SIGSTOP)
    gate.open()
    owner.says("/new Elsewhere")
    await owner.sees("Heard: Elsewhere", 30)
    front.process.send_signal(signal.SIGCONT)
    await owner.sees("Heard: Start", 30)
    assert "lease ran out" in front.log.read_text()
    assert "Thought before" not in owner.screen and owner.screen.count("Heard: Elsewhere") == 1
    assert (await owner.asks("/hosts")).text.startswith("front · up · jobs running: 0\n")


async def test_losing_the_database_for_a_while_loses_no_message(world, owner):
    with Postgres() as server:
        world.config["database"] = {"url": server.new_database()}
        await world.spawn()
        gate = world.model.holds("Answered while it was gone")
        owner.says("Before")
        await gate.reached()
        server.stop()
        gate.open()
        owner.says("During")
        await until(lambda: world.log.read_text().count("Waiting for the database") > 1)
        server.start()
        await owner.sees("Heard: During", 30)
        assert "Before" in world.model.requests[-1].text
        assert await world.stop() == 0
    status, said = await world.cli("serve")
    assert status == 1 and "The database cannot be used" in said
    assert "Traceback" not in said + world.log.read_text()
    assert PASSWORD not in said + world.log.read_text()


async def test_a_sqlite_home_moves_whole(world, telegram, owner, postgres):
    world.config.pop("database", None)
    await world.start()
    await owner.asks("Remember 42", "Heard")
    await owner.asks("/new Mistake", "Heard")
    await owner.asks("/delete 2 yes", "deleted")
    await owner.asks("/use 1")
    telegram.blocked.add(owner.account)
    (world.folder / "held.txt").write_text("held")
    await world.cli("notify", "--file", "held.txt")
    url = postgres.new_database()
    assert "Another gateway is running" in (await world.cli("move-database", url))[1]
    await world.stop()

    world.config["database"] = {"url": postgres.new_database()}
    world.save_config()
    assert "move-database" in (await world.cli("serve"))[1]
    status, said = await world.cli("move-database", url)
    assert status == 0 and url in world.home.config.read_text(), said
    assert "already in use" in (await world.cli("move-database", url))[1]

    world.config["database"] = {"url": url}
    await (other := await world.host("other")).start()
    await world.start()
    telegram.blocked.clear()
    assert (await owner.asks("And now?", "held.txt")).file == b"held"
    await until(lambda: "Heard: And now?" in owner.screen)
    assert world.model.requests[-1].messages[0][1].endswith("\nRemember 42")
    assert (await owner.asks("/new Next", "Started")).text.startswith("#3")
    await other.stop()


async def test_two_homes_cannot_be_one_host(world, postgres):
    await world.start(database={"url": postgres.new_database()})
    twin = await world.host(world.services.host)
    twin.save_config()
    assert "Set server.machine" in (await twin.cli("serve"))[1]
