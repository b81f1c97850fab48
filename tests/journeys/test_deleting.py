"""What is left of a deleted quest, while it is erased and afterwards."""

import asyncio

from tests.simulators.model import call


async def test_a_deleted_quest_is_out_of_reach_at_once_and_a_restart_ends_the_erasing(
    world, ann, monkeypatch
):
    await ann.asks("Keep this", "Heard")
    old = await ann.asks("/new Private", "Heard")
    await ann.asks("/run --name tune true", "finished")
    with monkeypatch.context() as slow:
        slow.setattr("core.upkeep.erasure.BATCH", 1)
        slow.setattr("gateway.actions.ending.follow_up", lambda *_: asyncio.Future())
        await ann.asks("/delete 2 yes", "Deleting quest 2")
        assert (await ann.asks("/list")).text == "▸ #1 Keep this · parked"
        await ann.asks("/resume 2", "no quest 2")
        assert "started" not in (await ann.asks("/rerun tune")).text
        assert "true" not in (await ann.asks("/jobs")).text
        ann.says("/run true", reply_to=old)
        await ann.sees("nothing was done")
        assert (await world.http("GET", "/api/quests/2"))[0] == 404
        assert "Private" not in (await world.http("GET", "/api/quests"))[1]
        assert world.sql("SELECT 1 FROM steps WHERE quest_id = 2")
        await world.stop()
    await world.start()
    await ann.sees("Quest 2 is deleted")
    assert world.sql("SELECT id FROM quests") == [(1,)] and not world.home.quest(2).exists()


async def test_no_number_leads_into_a_quest_that_is_being_erased(world, ann, monkeypatch):
    await ann.asks("Keep this", "Heard")
    await ann.asks("/new Private", "Heard")
    await ann.asks("/run echo private", "finished")
    await ann.asks("/sweep echo {1,2}", "2 finished")
    monkeypatch.setenv("LAB_TOKEN", "dummy-token-for-a-test")
    world.model.will(call("request_access", what="LAB_TOKEN"))
    await ann.asks("Log it", "1. Allow")
    await world.settle()
    monkeypatch.setattr("core.upkeep.erasure.BATCH", 1)
    monkeypatch.setattr("gateway.actions.ending.follow_up", lambda *_: asyncio.Future())
    await ann.asks("/delete 2 yes", "Deleting quest 2")
    await ann.asks("/use 1")
    for command in ("/rerun 1", "/log 1", "/run --after 1 true"):
        await ann.asks(command, "no job 1")
    await ann.asks("/run --after s1 true", "no sweep s1")
    await ann.asks("/allow request 1", "no request 1")
    for path in ("/api/jobs/1", "/api/jobs/1/log", "/api/sweeps/1"):
        assert (await world.http("GET", path))[0] == 404
    assert len(world.sql("SELECT id FROM jobs")) == 3


async def test_a_deleted_quests_cards_leave_the_saved_index(world, ann, monkeypatch):
    monkeypatch.setattr("core.memory.index.MOST_UNSAVED", 0)
    card = call("memory_write", kind="ideas", title="Plan", body="Try zeugma.")
    world.model.will(card, call("memory_search", query="plan"), "Noted")
    await ann.asks("Think", "Noted")
    (index,) = (world.home.run / "memory").iterdir()
    assert b"zeugma" in index.read_bytes()
    await ann.asks("/delete 1 yes", "is deleted")
    assert b"zeugma" not in index.read_bytes()
