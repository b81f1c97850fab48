"""What is old goes, and whatever is still needed stays."""

import asyncio
import base64
import importlib
import io
import pkgutil

import pytest

import core
from core.council.tables import versions
from core.errors import Refusal
from core.jobs import jobs
from core.store.schema import metadata
from core.turns import spine
from core.upkeep import retention
from gateway.inbound.attachments import AttachmentFetcher
from tests.console.client import Client
from tests.council.actors import Actors
from tests.simulators.model import call, failure
from tests.simulators.server import until
from tests.simulators.telegram import ApiError

DAY = 86400


@pytest.fixture(autouse=True)
def _small_numbers(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 7)


async def sweep_after(world, days):
    """Come back to a gateway that was off for that long, and sweep."""
    await world.stop()
    await world.advance(days * DAY)
    await world.start()
    return await retention.sweep(world.services.store, world.home, 90, 14)


async def notify_with_file(world, name):
    file = {"name": name, "content": base64.b64encode(name.encode()).decode()}
    assert (await world.http("POST", "/api/notify", json={"files": [file]}))[0] == 202


def count(world, table):
    return world.sql(f"SELECT count(*) FROM {table}")[0][0]


def spooled(world):
    return {path.name for path in world.home.spool.glob("*/*")}


def test_every_table_has_a_rule_or_a_reason_to_need_none():
    for module in pkgutil.walk_packages(core.__path__, "core."):
        if module.name.endswith(".tables"):
            importlib.import_module(module.name)
    cascading = {"spooled", "deliveries", "parts", "readings", "council_nodes", "pictures"}
    with_people = {
        "people",
        "accounts",
        "council_tallies",
        "council_suggestions",
        "browser_sessions",
        "schedules",
    }
    with_quests = {"quests", "follows", "patrols", "timers", "desks", "agent_sessions"}
    with_quests |= {"projects", "access_requests"}
    with_quests.add("sweeps")
    rewritten = {"codes", "connector_state", "hosts", "holders"}
    bounded = {rule.name for rule in retention.RULES} | cascading | with_people | with_quests
    assert set(metadata.tables) <= bounded | rewritten


async def test_a_quest_carries_on_as_before_after_its_past_is_removed(world, telegram, ann):
    ann.sends_file("data.csv", b"mine")
    await ann.sees("Heard")
    for _ in range(4):
        await ann.asks("filler " * 500, "Heard")
    world.model.will(failure(400, "context_length_exceeded"), "The summary")
    await ann.asks("Use seed 7", "Heard: Use seed 7")
    for _ in range(retention.MAIL_PER_CHAT):
        ann.says("/list")
    await ann.asks("/help", "/resume")
    await world.settle()
    before = await world.services.store.run(spine.gather, 1)
    live = world.sql("SELECT * FROM steps WHERE id >= (SELECT history_from FROM quests)")
    assert not await sweep_after(world, 89)

    removed = await sweep_after(world, 2)
    assert {"mail", "pushes", "steps", "turns", "usage", "turn_prompts"} <= set(removed)
    assert count(world, "mail") == retention.MAIL_PER_CHAT + 1 and count(world, "parts") < 6
    assert world.sql("SELECT * FROM steps") == live and count(world, "turn_prompts") == 1
    assert await world.services.store.run(spine.gather, 1) == before._replace(earlier_messages=[])
    assert (world.home.quest(1) / "userfiles/data.csv").read_bytes() == b"mine"
    shown = len(ann.messages)
    telegram.repeat_last()
    await ann.asks("Go on", "Heard: Go on")
    assert not any("/resume" in message.text for message in ann.messages[shown:])
    assert all(text in world.model.requests[-1].text for text in ("The summary", "Use seed 7"))


async def test_nothing_unsent_or_unanswered_is_removed(world, weixin, ann):
    await ann.asks("Start", "Heard")
    (folder := world.home.quest(1)).mkdir(parents=True, exist_ok=True)
    for name in ("sent.txt", "asked.txt"):
        (folder / name).write_text(name)
    await ann.asks("/file sent.txt", "sent.txt")
    for text, files in (("First?", []), ("Second?", []), ("Which?", ["asked.txt"])):
        asking = {"message": text, "options": ["Small", "Large"], "attachments": files}
        world.model.will(call("artifact_interact", kind="decision_request", **asking))
        question = await ann.asks("Ask me", text)
        await world.settle()
    await notify_with_file(world, "held.txt")
    await ann.sees("held.txt")

    assert (await sweep_after(world, 400))["questions"] == 2
    assert spooled(world) == {"asked.txt", "held.txt"}
    mei = weixin.phone(weixin.account(0))
    assert (await mei.asks("/list", "held.txt")).file == b"held.txt"
    ann.taps(question, "Large")
    await ann.sees('answered your question "Which?"] Large')


async def test_unread_mail_stays(world, owner):
    await world.start(model=world.model.settings() | {"api_key": "a-wrong-key"})
    for text in ("One", "Two"):
        await owner.asks(text, "API key")
    for _ in range(retention.MAIL_PER_CHAT):
        owner.says("/list")
    await owner.asks("/help", "/resume")
    assert (await sweep_after(world, 100))["pushes"]
    assert count(world, "mail WHERE kind = 'message'") == 2


async def test_a_failed_push_can_be_retried_for_as_long_as_records_are_kept(world, telegram, ann):
    await ann.asks("/help")
    for failures, name in enumerate(("retried.txt", "left.txt"), 1):
        telegram.faults["sendDocument"].append(ApiError("Bad Request: odd"))
        await notify_with_file(world, name)
        await until(lambda n=failures: count(world, "deliveries WHERE state = 'failed'") == n)
    await sweep_after(world, 89)
    api = Client(world)
    _, first = (await api.get("/outbox", state="failed"))["items"]
    await api.post(f"/outbox/{first['id']}/retry")
    await until(lambda: b"retried.txt" in [message.file for message in ann.messages])

    await sweep_after(world, 2)
    assert (await api.get("/outbox"))["items"] == [] and spooled(world) == set()


async def test_the_link_to_a_file_that_has_gone_says_why(world, ann):
    api = Client(world)
    await ann.asks("/help")
    await api.get("/chat")
    await notify_with_file(world, "old.txt")
    await until(lambda: not count(world, "deliveries WHERE state = 'pending'"))
    await sweep_after(world, 15)
    status, why = await api.attempt("GET", "/pushes/2/files/0")
    assert status == 404 and "no longer keeps its copy of old.txt" in why


async def test_an_upload_that_is_under_way_stays(world, monkeypatch):
    monkeypatch.setattr(AttachmentFetcher, "fetch", lambda *_: asyncio.Event().wait())
    await world.start()
    world.services.spool.add("stray.csv", io.BytesIO(b"1"))
    said = {"id": "1", "text": "Look", "files": [{"name": "up.csv", "content": "MQ=="}]}
    assert (await world.http("POST", "/api/chat", json=said))[0] < 300
    await sweep_after(world, 15)
    assert spooled(world) == {"up.csv"}


async def test_a_council_keeps_its_latest_versions(world, ann):
    def edit(tx):
        for council, number in [("once", 1), *(("often", n) for n in range(1, 54))]:
            tx.insert(versions, person_id=1, council=council, version=number, template={})

    await world.services.store.run(edit)
    await sweep_after(world, 0)
    oldest = world.sql("SELECT council, min(version) FROM council_versions GROUP BY 1 ORDER BY 1")
    assert oldest == [("often", 4), ("once", 1)]


async def test_old_jobs_and_run_files_go_but_logs_and_a_live_job_stay(world, ann):
    def call_the_shell(tx):
        for _ in range(retention.JOBS_PER_QUEST + 2):
            jobs.start(tx, 1, "true", jobs.Origin.CALL, confined=False, state="exited", ended_at=1)

    await ann.asks("/run sleep 600")
    await until((world.home.quest(1) / "logs/1.log").exists)
    await world.services.store.run(call_the_shell)
    for name in ("jobs/1.json.part", "jobs/2.json", "git-left/HEAD", "../quests/1/logs/2.log"):
        (world.home.run / name).parent.mkdir(exist_ok=True)
        (world.home.run / name).touch()
    removed = await sweep_after(world, 100)
    assert (removed["jobs"], removed["run"]) == (2, 2)
    assert (world.home.run / "jobs/1.json.part").exists()
    assert (world.home.quest(1) / "logs/2.log").exists()
    assert world.sql("SELECT min(id) FROM jobs") == [(1,)]


async def test_old_council_runs_go_but_the_latest_stays(world, ann):
    Actors(world.model)
    for run in (1, 2):
        await ann.asks("/council LoRA or full tuning?", f"council-{run}-brief.md")
        await ann.sees("The decision is yours")
        await ann.asks("1")
        await until(lambda run=run: count(world, "council_runs WHERE ended_at > 0") == run)
    await sweep_after(world, 100)
    assert world.sql("SELECT DISTINCT run_id FROM council_nodes") == [(2,)]
    assert count(world, "council_versions") == 1


async def test_a_stranger_is_forgotten_and_the_owner_is_not(world, telegram, ann):
    await ann.asks("/help")
    stranger = telegram.phone(telegram.account(7))
    await stranger.asks("Hello", "questgate pair")
    await world.settle()
    assert (await sweep_after(world, 100))["chats"] == 1
    await world.notify("Still here")
    await ann.sees("Still here")
    await stranger.asks("Hello", "questgate pair")


@pytest.mark.parametrize("enabled", [True, False])
async def test_it_runs_by_itself_each_day_unless_turned_off(world, owner, enabled):
    await world.start(retention={"enabled": enabled, "media_days": 1})
    await owner.asks("/help")
    for name in ("first.txt", "second.txt"):
        await notify_with_file(world, name)
        await owner.sees(name)
        await until(lambda: not count(world, "deliveries WHERE state = 'pending'"))
        await world.advance(DAY + 60)
        await until(lambda name=name: (name in spooled(world)) != enabled)


async def test_too_few_days_to_know_a_repeat_are_refused(world):
    with pytest.raises(Refusal, match=r"retention\.days: .* 7"):
        await world.start(retention={"days": 1})
