"""One person on several accounts, groups, and read-only views."""

import re

import pytest

from tests.simulators.model import call
from tests.simulators.server import until

GROUP = "-1001"


async def code_from(phone, command):
    return re.search(rf"{command} [A-Z]+", (await phone.asks(command)).text)[0]


@pytest.fixture
def other(telegram):
    return telegram.phone(telegram.account(9))


async def test_link_makes_the_same_quests_reachable_from_another_account(world, ann, other):
    await ann.asks("Train", "Heard")
    code = await code_from(ann, "/link")
    await other.asks(code.lower(), "Linked")
    assert "#1 Train" in (await other.asks("/list")).text
    await other.asks("/use 1")
    await other.asks("More", "Heard: More")
    assert world.model.requests[-1].messages[0][1].endswith("\nTrain")


async def test_a_link_code_works_once_and_briefly(world, ann, labmate, other):
    code = await code_from(ann, "/link")
    await other.asks(code, "Linked")
    await labmate.asks(code, "unknown, used or expired")
    code = await code_from(ann, "/link")
    await world.advance(601)
    await labmate.asks(code, "unknown, used or expired")


async def test_linking_keeps_the_quests_of_both_accounts(ann, labmate):
    await ann.asks("First", "Heard")
    await labmate.asks("Second", "Heard")
    await ann.asks(await code_from(labmate, "/link"), "take the code here")
    await labmate.asks(await code_from(ann, "/link"), "Linked")
    listed = (await ann.asks("/list")).text
    assert "#1 First" in listed and "#2 Second" in listed


async def test_a_held_question_goes_out_on_the_other_account(world, telegram, ann, other):
    await other.asks(await code_from(ann, "/link"), "Linked")
    telegram.blocked.add(ann.account)
    ask = call("artifact_interact", kind="decision_request", message="Go?", options=["Yes", "No"])
    world.model.will(ask)
    ann.says("Train")
    await other.sees("Go?")
    await world.settle()  # Or the answer would join that turn.
    assert "1 held (Forbidden" in (await other.asks("/status")).text
    await other.asks("2", "] No")


@pytest.mark.parametrize("viewer", ["labmate", "other"])
async def test_a_shared_quest_can_be_watched_and_not_steered(world, ann, viewer, request):
    viewer = request.getfixturevalue(viewer)
    await ann.asks("Private", "Heard")
    await ann.asks("/new Public", "Heard")
    await viewer.asks(await code_from(ann, "/share"), "now gets the quest's pushes")
    ann.says("News")
    push = await viewer.sees("Heard: News")
    assert "#2 Public" in (await viewer.asks("/status")).text

    for command in ("/stop 2", "/use 2", "/delete 2 yes"):
        await viewer.asks(command, "own person")
    viewer.says("Do evil", reply_to=push)
    await viewer.sees("own person")
    viewer.taps(push, "Resume")
    await viewer.sees("own person")
    assert len(world.model.requests) == 3 and "Private" not in viewer.screen

    await ann.asks("/share off", "no longer shared")
    await ann.asks("Later", "Heard: Later")
    await world.settle()
    assert "Later" not in viewer.screen


async def test_a_group_authorises_the_sender_and_not_the_room(world, telegram, ann, other):
    owner, labmate, visitor = (telegram.phone(telegram.account(n), group=GROUP) for n in (0, 1, 9))
    visitor.says("Hello")
    await ann.asks("Private", "Heard")
    assert visitor.messages == []

    report = await owner.asks("Group work", "Heard: Group work")
    assert "Private" not in (await owner.asks("/status")).text
    assert "Group work" in (await visitor.asks("/status")).text
    await visitor.asks("/run id", "You can watch here")
    labmate.says("Do evil", reply_to=report)
    await until(lambda: "Only its own person can steer" in labmate.screen)
    await owner.asks("/link", "one-to-one")
    assert len(world.model.requests) == 2


async def test_share_in_a_group_needs_no_code(telegram, ann):
    room = telegram.phone(ann.account, group=GROUP)
    await ann.asks("Train", "Heard")
    await room.asks("/share 1", "now gets the quest's pushes")
    ann.says("News")
    await room.sees("Heard: News")


async def test_a_link_code_that_a_group_has_seen_is_spent(telegram, ann, other):
    code = await code_from(ann, "/link")
    await telegram.phone(ann.account, group=GROUP).asks(code, "no longer works")
    await other.asks(code, "unknown, used or expired")
