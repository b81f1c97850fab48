"""Chatting on QQ: replies and pushes under its budget, forms of text, media, quotes and groups."""

import base64
import json
import random
import re

import pytest

from core.messaging.messages import Address
from tests.simulators.model import call
from tests.simulators.qq import ApiError
from tests.simulators.server import until

HOUR, DAY = 3600, 86400
PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"
LAB = "6400000000000000000000000000000F"


@pytest.fixture
async def mei(world, qq):
    """The owner's phone, with the gateway running."""
    await world.start()
    return qq.phone(qq.account(0))


async def held(world, count=1):
    query = "SELECT id FROM deliveries WHERE state = 'held'"
    await until(lambda: len(world.sql(query)) == count)


async def pushes_file(world, name, data):
    files = [{"name": name, "content": base64.b64encode(data).decode()}]
    status, answer = await world.http("POST", "/api/notify", json={"text": "Here", "files": files})
    assert status == 202, answer


async def lose_the_answer(request):
    request.transport.abort()


async def test_an_answer_is_a_markdown_reply_under_the_qq_contract(world, qq, mei):
    answer = await mei.asks("复现**基线**", "Heard")
    assert answer.wire["markdown"] == {"content": "Heard: 复现**基线**"}
    assert answer.wire["msg_id"] in mei.chat.tickets and "openid" not in answer.wire
    assert "QQ is for milestones" in world.model.requests[0].system
    assert qq.refused == []


async def test_each_reply_has_its_own_seq_and_the_count_survives_a_restart(world, qq, mei):
    await mei.asks("/status")
    await world.notify("Second")
    await mei.sees("Second")
    await world.restart()
    for text in ("Third", "Fourth", "Fifth"):
        await world.notify(text)
        await mei.sees(text)
    *replies, proactive = (message.wire for message in mei.messages)
    assert [reply["msg_id"] for reply in replies] == [*mei.chat.tickets] * 4
    assert len({reply["msg_seq"] for reply in replies}) == 4
    assert "msg_id" not in proactive and qq.refused == []


async def test_a_repeated_message_acts_once_and_buys_no_more_replies(world, qq, mei):
    await mei.asks("/status")
    qq.repeat_last()
    for n in range(4):
        await world.notify(f"Note {n}")
        await mei.sees(f"Note {n}")
    assert len(mei.messages) == 5 and qq.refused == []


async def test_a_push_hours_later_goes_out_proactively(world, qq, mei):
    await mei.asks("/status")
    await world.advance(12 * HOUR)
    await world.notify("Training is done")
    assert "msg_id" not in (await mei.sees("Training is done")).wire
    assert qq.refused == []


async def test_refused_pushes_are_held_across_a_restart_and_come_as_one(world, qq, mei):
    qq.proactive_allowed = False
    await mei.asks("/status")
    await world.advance(12 * HOUR)
    for n in range(6):
        await world.notify(f"Milestone {n}")
    await held(world, 6)
    await world.restart()
    assert "Milestone" not in mei.screen
    digest = await mei.asks("Any news?", "Milestone 0")
    await mei.sees("Heard: Any news?")
    assert re.findall(r"Milestone (\d)", digest.text) == list("012345")


async def test_the_agent_is_told_that_a_held_push_is_not_delivered(world, qq, mei):
    qq.proactive_allowed = False
    gate = world.model.holds(call("artifact_interact", kind="milestone", message="Halfway"))
    mei.says("Start")
    await gate.reached()
    mei.chat.tickets.clear()  # As when the hour for replies is over.
    gate.open()
    await until(lambda: len(world.model.requests) == 2)
    assert world.model.requests[1].last.startswith("Queued, not delivered")


async def test_each_period_has_one_wake_up(world, qq, mei):
    qq.proactive_allowed, qq.wakeup_allowed = False, True
    await mei.asks("/status")
    await world.advance(2 * HOUR)
    await world.notify("First")
    assert (await mei.sees("First")).wire["is_wakeup"]
    await world.notify("Second")
    await held(world)
    await world.advance(DAY)
    assert (await mei.sees("Second")).wire["is_wakeup"]


async def test_switching_pushes_back_on_releases_what_was_held(world, qq, mei):
    mei.switches_pushes(False)
    await world.notify("Training is done")
    await held(world)
    await world.advance(2 * DAY)
    assert qq.calls["messages"] == 1
    mei.switches_pushes(True)
    assert "event_id" in (await mei.sees("Training is done")).wire


async def test_sends_are_counted_only_while_proactive_ones_are_refused(world, qq, mei):
    def sends_left():
        return world.services.connectors["qq"].sends_left(Address(mei.account))

    assert sends_left() is None
    qq.proactive_allowed = False
    await world.notify("First")
    await held(world)
    await mei.asks("/status", "First")
    await until(lambda: len(mei.messages) == 2)
    assert sends_left() == 2
    qq.proactive_allowed = True
    await world.advance(2 * HOUR)
    await world.notify("Second")
    await until(lambda: sends_left() is None)


async def test_a_reply_that_qq_finds_invalid_goes_another_way(world, qq, mei):
    await mei.asks("/status")
    mei.chat.tickets.clear()
    for text in ("Second", "Third"):
        await world.notify(text)
        await mei.sees(text)
    assert qq.refused == ["messages: 40034024 invalid id"]


async def test_typing_and_progress_leave_a_reply_for_the_answer(world, qq, mei):
    qq.proactive_allowed = False
    gate = world.model.holds(call("artifact_interact", message="Step 0"))
    world.model.will(*(call("artifact_interact", message=f"Step {n}") for n in range(1, 6)), "Done")
    mei.says("Start")
    await until(lambda: mei.chat.typing)
    gate.open()
    assert "msg_id" in (await mei.sees("Done")).wire
    assert "Step 0" in mei.screen and "Step 1" not in mei.screen and mei.chat.typing == 1


async def test_progress_goes_on_proactively_when_replies_run_low(world, qq, mei):
    world.model.will(*(call("artifact_interact", message=f"Step {n}") for n in range(5)), "Done")
    assert "msg_id" in (await mei.asks("Start", "Done")).wire
    assert re.findall(r"Step (\d)", mei.screen) == list("01234") and qq.refused == []


@pytest.mark.parametrize("limit", [4000, 1500])
@pytest.mark.parametrize("as_reply", [True, False])
async def test_long_text_is_split_whichever_way_it_goes(world, qq, mei, as_reply, limit):
    qq.max_chars = limit
    if as_reply:
        await mei.asks("/status")
    lines = [f"第 {n} 行的结果" for n in range(600)]
    await world.notify("\n".join(lines))
    await mei.sees(lines[-1])
    assert [line for line in mei.screen.splitlines() if "行的" in line] == lines
    assert bool(qq.refused) == (limit < 4000)


async def test_a_reply_whose_answer_was_lost_is_not_shown_twice(world, qq, mei):
    qq.faults["messages"].append(lose_the_answer)
    await mei.asks("/status")
    await world.notify("Next")
    await mei.sees("Next")
    assert len(mei.messages) == 2 and qq.refused == ["messages: 40054005 duplicate msg_seq"]


async def test_a_seq_that_something_else_used_is_not_taken_for_delivery(world, qq, mei):
    qq.faults["messages"].append(ApiError(40054005))
    assert (await mei.asks("/status")).wire["msg_seq"] == 2


async def test_the_proactive_rate_delays_and_loses_nothing(world, qq, mei):
    qq.proactive_per_minute = 1
    await world.notify("First")
    await world.notify("Second")
    await until(lambda: world.sql("SELECT id FROM deliveries WHERE reason LIKE '%slow down'"))
    await world.advance(61)
    await mei.sees("Second")


async def test_a_moderated_message_is_replaced_by_a_notice(world, qq, mei):
    qq.faults["messages"].append(ApiError(40034006))
    await mei.asks("/status", "content moderation")


async def test_a_send_without_an_id_is_unconfirmed_and_one_in_audit_is_sent(world, qq, mei):
    async def no_id(request):
        return {"timestamp": 0}

    qq.faults["messages"] += [no_id, ApiError(304023, status=202)]
    await world.notify("First")
    await world.notify("Second")
    await until(lambda: qq.calls["messages"] == 2)
    status = await mei.asks("/status", "1 unconfirmed")
    assert "failed" not in status.text and qq.calls["messages"] == 3


async def test_a_button_types_its_command(world, qq, mei):
    options = [f"{n}: a rather long option" for n in range(8)]
    world.model.will(
        call("artifact_interact", kind="decision_request", message="Which?", options=options)
    )
    question = await mei.asks("Start", "Which?")
    assert len(question.buttons) == 8 and qq.refused == []
    mei.taps(question, "6:")
    await until(lambda: options[6] in world.model.requests[-1].last)


@pytest.mark.parametrize(
    ("refused", "shown"),
    [
        ("buttons_allowed", "**Done**: 0.91 in report.md"),
        ("markdown_allowed", "Done: 0.91 in report.md"),
        ("links_allowed", "Done: 0.91 in report．md"),
    ],
)
async def test_what_qq_refuses_is_sent_in_a_plainer_form(world, qq, mei, refused, shown):
    setattr(qq, refused, False)
    text = "**Done**: 0.91 in report.md"
    world.model.will(call("artifact_complete_quest", summary="Close it?"), text)
    await mei.asks("Start", "Close it?")
    assert (await mei.asks("And the score?", "0.91")).text == shown
    assert all("msg_id" in message.wire for message in mei.messages)


async def test_markdown_can_be_switched_off(world, qq):
    qq.markdown_allowed = world.config["connectors"]["qq"]["markdown"] = False
    await world.start()
    await qq.phone(qq.account(0)).asks("**Hi**", "Heard: Hi")
    assert "plain text only" in world.model.requests[0].system and qq.refused == []


@pytest.mark.parametrize(
    ("name", "data", "file_type"),
    [
        ("loss.png", PNG, 1),
        ("demo.mp4", b"film", 2),
        ("报告.pdf", b"%PDF", 4),
        ("bad.png", b"?", 4),
    ],
)
async def test_files_go_out_natively(world, mei, name, data, file_type):
    await pushes_file(world, name, data)
    shown = await mei.sees(name)
    assert (shown.file, shown.wire["file_type"]) == (data, file_type)


@pytest.mark.parametrize("first_part", [0, 1])
async def test_a_large_file_goes_in_parts(world, qq, mei, first_part):
    qq.first_part = first_part
    qq.faults["upload_part_finish"] += [ApiError(40093001)] * first_part
    await pushes_file(world, "weights.bin", data := random.randbytes(11 << 20))
    assert (await mei.sees("weights.bin")).file == data
    assert qq.calls["upload_prepare"] == 1


async def test_an_upload_is_repeated_a_few_times_and_then_fails_alone(world, qq, mei):
    qq.faults["files"] += [ApiError(304082)] * 5
    await pushes_file(world, "first.txt", b"1")
    await mei.sees("first.txt was not sent: QQ could not take the upload")
    await pushes_file(world, "second.txt", b"2")
    assert (await mei.sees("second.txt")).file == b"2"


async def test_a_spent_upload_quota_is_named(world, qq, mei):
    qq.faults["files"].append(ApiError(40093002))
    await pushes_file(world, "plot.png", PNG)
    await mei.sees("upload quota")


@pytest.mark.parametrize("kind", ["image", "video", "file"])
async def test_files_come_in(world, mei, kind):
    mei.sends_file("实验 1.dat", b"data", kind, caption="Look")
    await mei.sees("Heard")
    (saved,) = (world.home.quest(1) / "userfiles").iterdir()
    assert saved.read_bytes() == b"data" and "实验" in saved.name
    assert "Look" in world.model.requests[0].last


async def test_voice_comes_as_wav_with_qqs_transcript(world, mei):
    mei.sends_file("note.amr", b"RIFF", "voice", transcript="把学习率减半")
    await mei.sees("🎤 把学习率减半")
    await mei.sees("Heard")
    assert "把学习率减半" in world.model.requests[0].last
    assert (world.home.quest(1) / "userfiles/note.wav").read_bytes() == b"RIFF"


async def test_a_link_to_another_local_server_is_not_followed(world, mei):
    mei.sends_file("a.txt", b"", caption="Look", url=f"{world.model.url}/a.txt")
    await mei.sees("not a public web address")
    await mei.sees("Heard")


async def test_a_quote_reaches_the_quest_that_it_quotes(world, mei):
    first = await mei.asks("/new Tune the model", "Heard: Tune the model")
    await mei.asks("/new Write the paper", "Heard: Write")
    mei.says("Go on", reply_to=first)
    assert (await mei.sees("Heard: Go on")).text.startswith("#1 Tune the model\n")
    assert "Heard: Tune the model" in world.model.requests[-1].last


async def test_faces_are_named(mei):
    ext = base64.b64encode(json.dumps({"text": "呲牙"}).encode()).decode()
    faces = f'<faceType=1,faceId="13",ext="{ext}"><faceType=6,faceId="0",ext="?">'
    await mei.asks(f"好{faces}", "Heard: 好[呲牙][emoji]")


async def test_a_burst_is_answered_in_order_within_the_replies_that_it_pays_for(qq, mei):
    qq.proactive_allowed = False
    for n in range(100, 160):
        mei.says(f"/use {n}")
    await mei.sees("159")
    assert re.findall(r"\b1\d\d\b", mei.screen) == [str(n) for n in range(100, 160)]
    assert qq.refused == []
