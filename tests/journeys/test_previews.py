"""The answer as it is written, and the steps of a long turn."""

import pytest

from tests.journeys.test_acp import agents
from tests.simulators import qq as qq_simulator
from tests.simulators.model import KEY, PROVIDERS, THINKING, Writing
from tests.simulators.qq import QQ
from tests.simulators.server import until
from tests.simulators.telegram import ApiError, Telegram

READ = [("read", {"path": f"notes-{KEY}.md"})]


async def previewed(phone, text):
    await until(
        lambda: phone.previews and text in phone.previews[-1], explain=lambda: phone.previews
    )
    return phone.previews[-1]


@pytest.fixture
async def qq(world):
    platform = await world.add(QQ())
    await world.start()
    return platform


@pytest.fixture
async def lin(qq):
    await (phone := qq.phone(qq.account(0))).asks("Hello", "Heard")
    return phone


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_draft_grows_and_shows_no_secret_or_reasoning(world, telegram, owner, provider):
    await world.start(model=world.model.settings(provider))
    await owner.asks("Hello", "Heard")
    assert owner.previews == []  # It came whole.

    start = f"nk>Musing.</think>It is **fine**. Key: {KEY[:9]}"
    world.model.will(reply := Writing("<thi", start, f"{KEY[9:]}. So", " far."))
    owner.says("How is it?")
    reply.goes_on()
    await previewed(owner, "Key:")
    reply.goes_on()
    await previewed(owner, "So")
    reply.ends()
    await owner.sees("It is fine. Key: [secret]. So far.")
    await world.settle()
    assert [text.strip() for text in owner.previews] == [
        "It is fine. Key:",
        "It is fine. Key: [secret]. So",
    ]
    assert owner.draft is None and owner.screen.count("It is fine") == 1
    assert THINKING not in owner.screen and telegram.refused == []


async def test_steps_show_and_drafts_leave_the_rate_to_real_sends(world):
    telegram = await world.add(Telegram(flood_control=True))
    ann = telegram.phone(telegram.account(0))
    await world.start()
    world.model.will(looking := Writing("Let me look.", calls=READ))
    answer = world.model.holds("Nothing there.")
    ann.says("Any notes?")
    await previewed(ann, "Let me look.")
    looking.ends()
    assert await previewed(ann, "Step") == "Let me look.\n\n⏳ Step 1: read notes-[secret].md"
    ann.says("/status")
    ann.says("/list")
    answer.open()
    await ann.sees("Nothing there.")
    assert "Let me look" not in ann.screen and telegram.refused == []


async def test_a_chat_without_drafts_gets_its_answer(world, telegram, ann):
    group = telegram.phone(telegram.account(0), group="-100123")
    telegram.faults["sendMessageDraft"].append(ApiError("Too Many Requests", 429, retry_after=280))
    world.model.will(first := Writing("One, ", "two."), second := Writing("Three, ", "four."))
    ann.says("Count")
    await until(lambda: telegram.refused)
    group.says("Count on")
    first.ends()
    await ann.sees("One, two.")
    await world.settle(0.3)
    second.ends()
    await group.sees("Three, four.")
    assert telegram.calls["sendMessageDraft"] == 1


async def test_reasoning_with_no_opening_tag_is_not_shown(world, owner):
    await world.start(model=world.model.settings() | {"name": "qwq-32b"})
    for question in ("First", "Second"):
        world.model.will(reply := Writing("Two and two, then.", "\n</think>\n\nFour", "."))
        owner.says(question)
        await world.settle(0.4)
        reply.goes_on()
        await until(lambda: owner.draft)
        reply.ends()
        await owner.sees("Four.")
    assert set(owner.previews) == {"Four"}


async def test_a_quest_that_the_chat_has_left_is_not_previewed_there(world, ann):
    world.model.will(reply := Writing("One, ", "two, ", "three."))
    ann.says("Count")
    await previewed(ann, "One")
    await ann.asks("/new Something else", "Heard")
    reply.goes_on()
    await world.settle(1.3)
    reply.ends()
    assert (await ann.sees("three.")).text.startswith("#1 ") and len(ann.previews) == 1


async def test_an_outside_agent_is_previewed(world, owner):
    await world.start(agents=agents())
    owner.says("Go\ndo: muse Hidden\ndo: work begun\ndo: say All is well.\ndo: think ended")
    await previewed(owner, "Step 1: Working")
    (world.home.quest(1) / "begun").touch()
    assert await previewed(owner, "well") == "All is well."
    (world.home.quest(1) / "ended").touch()
    await owner.sees("All is well.")
    assert "Hidden" not in "".join(owner.previews)


async def test_on_qq_the_stream_becomes_the_answer(world, qq, lin):
    rest = " more." * 800
    world.model.will(reply := Writing("It is **go", "od**: see runs/", f"*/a.pt and{rest}"))
    lin.says("How is it?")
    assert await previewed(lin, "It is") == "It is"
    reply.goes_on()
    await previewed(lin, "see")
    reply.ends()
    await until(lambda: lin.screen.count("more.") == 800)
    assert lin.screen.count("It is") == 1 and "It is **good**: see `runs/*/a.pt` and" in lin.screen
    assert lin.chat.streams == {} and qq.refused == []


async def test_on_qq_other_streams_are_ended_and_leave_replies(world, qq):
    qq.proactive_allowed = False
    lin = qq.phone(qq.account(0))
    steps = [
        Writing(f"Look number {n} follows.", calls=[("read", {"path": str(n)})]) for n in range(4)
    ]
    world.model.will(*steps, "Found it.")
    lin.says("Find it")
    await previewed(lin, "Look number 0")
    for step in steps:
        step.ends()
        await world.settle(0.3)
    await lin.sees("Found it.")
    assert lin.screen.count("Look") <= 2

    world.model.will(Writing("A long story begins"))
    lin.says("Tell me")
    await previewed(lin, "A long story")
    await lin.asks("/stop")
    await until(lambda: not lin.chat.streams)
    assert "A long story …" in lin.screen

    world.model.will(Writing("A short story begins"))
    lin.says("Tell me another")
    await previewed(lin, "A short story")
    await world.stop()
    assert lin.chat.streams == {} and qq.refused == []


@pytest.mark.parametrize("frames", [0, 1], ids=["first frame", "last frame"])
async def test_on_qq_a_refused_stream_does_not_lose_the_answer(world, qq, lin, frames):
    qq.faults["stream_messages"] += [None] * frames + [qq_simulator.ApiError(40007)]
    world.model.will(reply := Writing("It is going ", "well."))
    lin.says("How is it?")
    await until(lambda: qq.calls["stream_messages"])
    reply.ends()
    await lin.sees("It is going well.")
    await until(lambda: not lin.chat.streams)
    assert lin.screen.count("well.") == 1


async def test_on_qq_the_answer_completes_its_stream_with_no_replies_left(world, qq):
    qq.proactive_allowed = False
    await (lin := qq.phone(qq.account(0))).asks("Hello", "Heard")
    await world.advance(3600)
    await world.notify("Too late")  # Its refusal shows that only replies get through.
    await world.settle()
    world.model.will(reply := Writing("It is going ", "well."))
    lin.says("How is it?")
    await previewed(lin, "It is going")
    for number in range(1, 6):  # Alerts take even the last reply.
        await world.http("POST", "/api/quests/1/jobs", json={"command": "exit 3"})
        await until(lambda n=number: len(world.sql("SELECT 1 FROM jobs WHERE exit_code = 3")) == n)
        await world.settle()
    reply.ends()
    assert (await lin.sees("well.")).text == "It is going well."
    assert lin.chat.streams == {} and lin.screen.count("It is going") == 1
