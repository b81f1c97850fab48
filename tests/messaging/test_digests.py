"""A backlog, as it looks on the phone and as it is answered."""

import pytest

from core.messaging import outbox
from core.messaging.messages import Kind
from core.views import conversation
from tests.simulators.model import call
from tests.simulators.server import until

MILESTONE = call("artifact_interact", kind="milestone", message="Accuracy is **0.91**")
QUESTION = call(
    "artifact_interact", kind="decision_request", message="Which seed?", options=["Seven", "Eight"]
)


async def hold_back(world, telegram, phone, *steps):
    """The current quest takes these steps while the bot is blocked."""
    before = len(world.model.requests)
    telegram.blocked.add(phone.account)
    world.model.will(*steps, "")
    phone.says("Train")
    await until(lambda: len(world.model.requests) > before)
    await until(lambda: not world.sql("SELECT 1 FROM quests WHERE state = 'working'"))
    world.model.script.clear()  # A question ends the turn before its empty reply.


async def release(world, telegram, phone, note):
    await world.notify(note)
    await until(lambda: not world.sql("SELECT 1 FROM deliveries WHERE state = 'pending'"))
    telegram.blocked.clear()
    phone.says("/lang en")
    return await phone.sees(note)


@pytest.mark.parametrize(("note", "is_bold"), [("Disk is fine", True), ("in <f>: a*b*c", False)])
async def test_a_mixed_digest_shows_no_marks_and_alters_no_log(world, telegram, ann, note, is_bold):
    await hold_back(world, telegram, ann, MILESTONE, QUESTION)
    digest = await release(world, telegram, ann, note)
    assert "Accuracy is 0.91" in digest.text and "1. Seven\n2. Eight\n" in digest.text
    assert digest.text.count("#1 Train") == 1
    assert bool(digest.wire.get("entities")) == is_bold


@pytest.mark.parametrize("quoting", [False, True])
async def test_a_number_finds_the_question_in_a_digest(world, telegram, ann, quoting):
    await hold_back(world, telegram, ann, QUESTION)
    ann.says("/new")
    await until(lambda: world.sql("SELECT 1 FROM quests WHERE id = 2"))
    digest = await release(world, telegram, ann, "Disk is fine")
    if quoting:
        await ann.asks("Hello", "Heard: Hello")
    ann.says("2", reply_to=digest if quoting else None)
    assert (await ann.sees("Noted")).text == "#1 Train\nNoted: Eight"


async def test_the_conversation_shows_alerts_once_though_they_came_as_a_digest(world, ann):
    await ann.asks("Train", "Heard")
    alerts = [f"Job {n} failed." for n in range(5)]

    def fail(tx):
        for text in alerts:
            outbox.publish(tx, 1, outbox.Push(Kind.ALERT, text))

    await world.services.store.run(fail)
    await ann.sees("\n\n".join(alerts))
    start = conversation.Position(0, 0)
    page = await world.services.store.run(conversation.of_quest, 1, start, 50, True)
    assert [entry.text for entry in page.entries if "failed" in entry.text] == alerts
