"""A backup of a running gateway comes back whole, and a restore harms nothing."""

import base64
import contextlib
import io
import json
import os
import shutil
import sqlite3
import tarfile

import pytest

from core.errors import Refusal
from core.files.home import Home
from core.upkeep import backup
from core.upkeep.restore import restore
from tests.simulators.model import call
from tests.simulators.server import until


def quietly(done, total):
    assert done <= total


@pytest.fixture(autouse=True)
def _on_sqlite(world):
    """PostgreSQL's backup is among the journeys of several hosts."""
    world.config.pop("database", None)


@pytest.fixture
async def saved(world):
    """A small home, its gateway stopped, and a backup of it."""
    await world.start()
    await world.stop()
    world.home.quest(1).mkdir(parents=True)
    (world.home.quest(1) / "notes.md").write_text("Saved")
    backup.create(world.home, path := world.folder / "saved.tar.gz", None, quietly)
    return path


def tree(home):
    files = (path for path in home.path.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


async def test_a_round_trip_keeps_a_parked_quest_a_held_push_and_an_open_question(
    world, owner, weixin
):
    await world.start()
    world.model.will(call("write", path="笔记.md", content="Seed 7"), "Written")
    await owner.asks("Remember seed 7", "Written")
    options = {"message": "Which?", "options": ["Small", "Large"]}
    world.model.will(call("artifact_interact", kind="decision_request", **options))
    question = await owner.asks("/auto Train", "Which?")
    table = {"name": "loss.csv", "content": base64.b64encode(b"0.5").decode()}
    await world.http("POST", "/api/notify", json={"text": "Epoch 5", "files": [table]})
    await owner.sees("loss.csv")
    await until(lambda: world.sql("SELECT 1 FROM deliveries WHERE state = 'held'"))
    await world.settle()
    token = world.token()

    status, said = await world.cli("backup", "all.tar.gz", FORCE_COLOR="1")
    assert status == 0 and "100%" in said and "Saved" in said, said
    assert (world.folder / "all.tar.gz").stat().st_mode & 0o777 == 0o600
    await owner.asks("/status", "Which?")
    await world.stop()
    shutil.rmtree(world.home.path)
    world.home = Home(world.folder / "elsewhere")
    status, said = await world.cli("restore", "all.tar.gz", QUESTGATE_HOME=str(world.home.path))
    assert status == 0 and "sim" in world.home.config.read_text(), said

    await world.start()
    assert (await world.http("GET", "/metrics", token))[0] == 200
    mei = weixin.phone(weixin.account(0))
    await mei.asks("/list", "Epoch 5")
    assert (await mei.sees("loss.csv")).file == b"0.5"
    owner.taps(question, "Large")
    await owner.sees('answered your question "Which?"] Large')
    await owner.asks("/use 1")
    await owner.asks("Go on", "Heard: Go on")
    assert any(
        "Remember seed 7" in r.text and r.last.endswith("Go on") for r in world.model.requests
    )
    assert (await owner.asks("/file 笔记.md", "笔记.md")).file == b"Seed 7"


async def test_a_button_from_after_the_backup_answers_no_other_question(world, ann):
    async def asked(text):
        options = {"message": text, "options": ["Yes", "No"]}
        world.model.will(call("artifact_interact", kind="decision_request", **options))
        shown = await ann.asks("Go", text)
        await world.settle()
        return shown

    backup.create(world.home, path := world.folder / "early.tar.gz", None, quietly)
    stale = await asked("Keep the data?")
    await world.stop()
    restore(world.home, path, quietly, replace=True)
    await world.start()
    await asked("Delete the data?")
    ann.taps(stale, "Yes")
    await ann.asks("/status", "Delete the data?")
    assert world.sql("SELECT state FROM questions") == [("open",)]


async def test_a_home_is_replaced_only_when_asked_and_stopped_and_is_kept(world, saved):
    (notes := world.home.quest(1) / "notes.md").write_text("Newer")
    status, said = await world.cli("restore", saved)
    assert status == 1 and "--replace" in said
    await world.start()
    with pytest.raises(Refusal, match="gateway is running"):
        restore(world.home, saved, quietly, replace=True)
    await world.stop()
    assert notes.read_text() == "Newer"
    aside = restore(world.home, saved, quietly, replace=True)
    assert (notes.read_text(), (aside / "quests/1/notes.md").read_text()) == ("Saved", "Newer")


async def test_by_default_it_goes_on_the_shelf_and_writes_over_nothing(world, saved):
    assert "exists" in (await world.cli("backup", saved))[1]
    assert (await world.cli("backup"))[0] == 0
    (first,) = (world.home.path / "backups").iterdir()
    backup.create(world.home, saved, None, quietly)
    with tarfile.open(saved) as archive:
        assert not any(first.name in name for name in archive.getnames())
    with pytest.raises(Refusal, match="could not be written"):
        backup.create(world.home, world.folder / "absent/file", None, quietly)
    with pytest.raises(Refusal, match="no gateway's data"):
        backup.create(Home(world.folder / "absent"), saved, None, quietly)


async def test_odd_files_are_kept_or_named(world, saved):
    quest, copy = world.home.quest(1), Home(world.folder / "copy")
    (quest / "run.sh").touch(0o755)
    (quest / os.fsdecode(b"caf\xe9")).write_text("Latin-1")
    (quest / "data").symlink_to(world.folder / "user")
    (quest / "model.pt").write_bytes(bytes(5000))
    os.mkfifo(quest / "pipe")
    (cache := world.home.person(1) / "cache").mkdir(parents=True)
    (cache / "wheel").touch()
    world.home.config.symlink_to(world.home.config.rename(world.folder / "dotfile.toml"))
    report = backup.create(world.home, saved, 4000, quietly)
    assert [note.en.split()[0] for note in report.notes] == ["quests/1/model.pt", "quests/1/pipe"]
    restore(copy, saved, quietly, replace=False)
    assert (copy.quest(1) / "data").readlink() == world.folder / "user"
    assert (copy.quest(1) / "run.sh").stat().st_mode & 0o100
    assert (copy.quest(1) / os.fsdecode(b"caf\xe9")).read_text() == "Latin-1"
    assert not copy.config.is_symlink() and not (copy.person(1) / "cache").exists()
    assert all(path.stat().st_mode & 0o077 == 0 for path in (copy.path, copy.config))


async def test_files_that_a_job_changes_meanwhile_spoil_nothing(world, saved):
    quest, copy = world.home.quest(1), Home(world.folder / "copy")
    (quest / "a.pt").write_bytes(b"x" * (8 << 20))
    (quest / "b.tmp").touch()

    def meddle(done, total):
        if done > 4 << 20:
            (quest / "a.pt").write_bytes(b"")
            (quest / "b.tmp").unlink(missing_ok=True)

    (note,) = backup.create(world.home, saved, None, meddle).notes
    assert "a.pt is not whole" in note.en
    restore(copy, saved, quietly, replace=False)
    assert (copy.quest(1) / "notes.md").read_text() == "Saved"


def rewritten(path, *extra, without=(), contents=None):
    """The same backup with entries added, dropped or changed."""
    with (
        tarfile.open(fileobj=io.BytesIO(path.read_bytes())) as old,
        tarfile.open(path, "w:gz") as new,
    ):
        for entry in (each for each in old if each.name not in without):
            data = old.extractfile(entry).read() if entry.isreg() else b""
            data = (contents or {}).get(entry.name, data)
            entry.size = len(data)
            new.addfile(entry, io.BytesIO(data))
        for name, kind, target in extra:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, target
            new.addfile(entry)


async def test_a_hostile_or_damaged_archive_changes_nothing(world, saved):
    file, link, outside = tarfile.REGTYPE, tarfile.SYMTYPE, world.folder / "user"
    whole, before = saved.read_bytes(), tree(world.home)

    def refused(why):
        with pytest.raises(Refusal, match=f"nothing was changed.*{why}"):
            restore(world.home, saved, quietly, replace=True)
        assert tree(world.home) == before and not any(outside.iterdir())
        saved.write_bytes(whole)

    for why, *entries in [
        ("no place", ("../../../user/planted", file, "")),
        ("no place", (f"{outside}/planted", file, "")),
        ("no place", ("quests/..", tarfile.DIRTYPE, "")),
        ("no place", ("quests/1/out", link, str(outside)), ("quests/1/out/planted", file, "")),
        ("no place", ("run/bin", tarfile.DIRTYPE, "")),
        ("twice", ("quests/1/out", link, f"{outside}/planted"), ("quests/1/out", file, "")),
        ("a link", ("quests/2", link, str(outside))),
        ("a link", ("spool", link, str(outside))),
        ("a link", ("quests/1/hard", tarfile.LNKTYPE, "key")),
        ("a device", ("quests/1/pipe", tarfile.FIFOTYPE, "")),
    ]:
        rewritten(saved, *entries)
        refused(why)

    shutil.copy(world.home.database, newer := world.folder / "newer.db")
    with contextlib.closing(sqlite3.connect(newer, isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    for why, change in [
        ("not made by", {"without": [backup.MANIFEST]}),
        ("no database", {"without": ["questgate.db"]}),
        ("damaged", {"contents": {"questgate.db": b"junk" * 500}}),
        ("newer", {"contents": {"questgate.db": newer.read_bytes()}}),
        ("newer", {"contents": {backup.MANIFEST: json.dumps({"format": 2}).encode()}}),
    ]:
        rewritten(saved, **change)
        refused(why)

    for damaged in (b"", b"Not gzip", whole[: len(whole) // 2], whole[:-8] + bytes(8)):
        saved.write_bytes(damaged)
        refused("damaged")
