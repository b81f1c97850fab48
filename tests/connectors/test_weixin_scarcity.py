"""Delivery where a message from the person pays for ten sends within a day."""

import base64

from core.messaging.messages import Kind
from tests.messaging.test_backlog import tell
from tests.simulators.model import call
from tests.simulators.server import until

DAY = 86400


def held(world):
    return world.sql("SELECT count(*) FROM deliveries WHERE state = 'held'")[0][0]


def push(kind, message, **more):
    return call("artifact_interact", kind=kind, message=message, **more)


def tables(*numbers):
    return [{"name": f"{n}.csv", "content": base64.b64encode(b"data").decode()} for n in numbers]


async def use_up(world, phone, sends):
    for _ in range(sends):
        await world.notify("Filler")
        await phone.sees("Filler")


async def test_a_push_after_the_window_is_shown_as_held_and_survives_a_restart(
    world, telegram, owner, weixin, mei
):
    await owner.asks("/list")
    await mei.asks("Hello", "Heard")
    await world.advance(DAY + 60)
    await world.notify("Epoch 5 done")
    await until(lambda: held(world) == 1)
    await world.restart()
    waiting = "weixin: 1 held (Weixin takes no more until you write"
    await owner.asks("/status", waiting)
    assert "Epoch 5" not in mei.screen

    await mei.asks("/status", "Epoch 5 done")
    await mei.sees(waiting)
    assert "held" not in (await mei.asks("/status")).text
    assert mei.screen.count("Epoch 5 done") == 1


async def test_nothing_is_tried_before_the_first_message(world, weixin, mei):
    await world.notify("Epoch 5 done")
    await until(lambda: held(world) == 1)
    assert not weixin.calls["sendmessage"]
    await mei.asks("Hello", "Epoch 5 done")


async def test_a_backlog_is_one_digest_that_drops_only_stale_progress(world, weixin, mei):
    milestones = [f"Milestone {n}." for n in range(12)]
    gate = world.model.holds(push("progress", "At 10 percent"))
    world.model.will(*(push("milestone", text) for text in milestones))
    world.model.will(push("progress", "At 90 percent"))
    world.model.will(push("decision_request", "Which seed?", options=["Seven", "Eight"]))
    mei.says("Train")
    await gate.reached()
    weixin.close_window(mei.account)
    gate.open()
    await until(lambda: world.sql("SELECT 1 FROM quests WHERE state = 'parked'"))
    assert world.model.requests[2].last.startswith("Queued, not delivered: Weixin takes no more")
    await world.restart()

    await mei.asks("How is it going?", "Heard")
    digest, _ = mei.messages
    assert all(text in digest.text for text in [*milestones, "At 90", "Which seed?", "Eight"])
    assert "At 10" not in digest.text and len(weixin.refused) == 1


async def test_a_backlog_of_files_leaves_room_for_the_answer(world, weixin, mei):
    for number in range(12):
        note = {"text": f"Run {number}.", "files": tables(number)}
        await world.http("POST", "/api/notify", json=note)
    await until(lambda: held(world) == 12)
    gate = world.model.holds("word " * 3000)
    mei.says("News?")
    await mei.sees("6.csv")
    await world.settle()
    assert len(mei.messages) == 8 and "Run 11." in mei.messages[0].text
    gate.open()
    await mei.sees("message.md")

    await mei.asks("/list", "#1")
    await mei.sees("11.csv")
    assert [m.name for m in mei.messages if ".csv" in m.name] == [f"{n}.csv" for n in range(12)]
    assert weixin.refused == []


async def test_a_long_answer_is_a_first_part_and_a_file(world, weixin, mei):
    answer = "\n\n".join(f"Paragraph {n}. " + "word " * 300 + "end." for n in range(20))
    world.model.will(answer)
    assert (await mei.asks("Report", "message.md")).file.decode() == answer
    assert len(mei.messages) == 2 and mei.screen.startswith("Paragraph 0.")


async def test_progress_leaves_the_last_sends_for_the_answer(world, weixin, mei):
    gate = world.model.holds(push("progress", "Halfway"))
    world.model.will("The answer")
    mei.says("Start")
    await gate.reached()
    await mei.asks("Use seed 7", "Queued")
    await use_up(world, mei, 7)
    gate.open()
    await mei.sees("The answer")
    assert "Halfway" not in mei.screen
    await mei.asks("/status", "1 held (the last sends are kept for answers")
    assert "Halfway" in mei.screen and weixin.refused == []


async def test_a_receipt_passes_a_backlog_which_still_leaves_the_last_sends(world, weixin, mei):
    gate = world.model.holds("The answer")
    mei.says("Start")
    await gate.reached()
    weixin.close_window(mei.account)
    await world.http("POST", "/api/notify", json={"files": tables(*range(8))})
    await until(lambda: held(world) == 1)
    await mei.asks("Use seed 7", "Queued")
    await world.settle()
    gate.open()
    await mei.sees("The answer")
    await mei.sees("Heard: Use seed 7")
    assert "6.csv" in [m.name for m in mei.messages] and len(mei.messages) <= 10


async def test_milestones_leave_a_send_for_the_answer(world, weixin, mei):
    world.model.will(*(push("milestone", f"Step {n} is done.") for n in range(12)), "The answer")
    await mei.asks("Start", "The answer")
    await mei.asks("/list", "Step 11 is done.")
    assert weixin.refused == []


async def test_news_leaves_a_send_for_a_job_that_may_fail(world, weixin, mei):
    await mei.asks(f"/run until [ -e {world.folder}/go ]; do sleep 0.05; done; exit 3")
    await use_up(world, mei, 9 - len(mei.messages))
    assert "Reply with anything" in mei.messages[-1].text
    await world.notify("Epoch 9")
    await until(lambda: held(world) == 1)
    (world.folder / "go").touch()
    await mei.sees("failed")
    assert "Epoch 9" not in mei.screen and weixin.refused == []


async def test_a_turn_with_two_sends_left_shows_no_typing(world, weixin, mei):
    first, second = world.model.holds("Cut off"), world.model.holds("Done")
    mei.says("Start")
    await first.reached()
    await use_up(world, mei, 8)
    await world.stop()
    typed = weixin.typing.count(1)
    await world.start()  # The turn is taken up again, and would begin to type.
    await second.reached()
    await world.settle(1.2)
    second.open()
    await mei.sees("Done")
    assert weixin.typing.count(1) == typed


async def test_a_refusal_gets_one_probe_after_an_hour_and_no_notice(world, weixin, mei):
    await mei.asks("Hello", "Heard")
    weixin.close_window(mei.account)
    for number in range(3):
        await world.notify(f"Epoch {number}")
    await until(lambda: held(world) == 3)
    await world.advance(3000)
    assert len(weixin.refused) == 1
    await world.advance(700)
    await until(lambda: len(weixin.refused) == 2 and held(world) == 1)
    await world.restart()
    await world.advance(DAY)
    assert len(weixin.refused) == 2
    assert (await mei.asks("Back")).text == "Epoch 0\n\nEpoch 1\n\nEpoch 2"


async def test_a_throttle_passes_without_a_message_from_the_person(world, weixin, mei):
    await mei.asks("Hello", "Heard")
    weixin.faults["sendmessage"].append({"ret": -2, "errmsg": "rate limited"})
    await world.notify("Epoch 5 done")
    await until(lambda: held(world) == 1)
    await world.advance(3700)
    await mei.sees("Epoch 5 done")


async def test_there_is_no_daily_cap_and_each_message_renews_the_budget(world, weixin, mei):
    for number in range(3):
        await mei.asks(f"Round {number}", "Heard")
        await use_up(world, mei, 9)
    assert len(mei.messages) == 30 and weixin.refused == []


async def test_weixin_and_not_our_count_decides_when_sends_run_out(world, weixin, mei):
    weixin.budget = 12
    await mei.asks("Hello", "Heard")
    await use_up(world, mei, 11)
    await world.notify("One too many")
    await until(lambda: held(world) == 1)
    await mei.asks("More", "One too many")


async def test_a_held_question_goes_out_on_another_connector(world, telegram, owner, weixin, mei):
    await owner.asks("/list")
    gate = world.model.holds(push("milestone", "Halfway"))
    world.model.will(push("decision_request", "Which seed?", options=["Seven", "Eight"]))
    mei.says("Train")
    await gate.reached()
    weixin.close_window(mei.account)
    gate.open()
    await owner.sees("Which seed?")
    assert "Halfway" not in owner.screen and mei.messages == []


async def test_reasons_are_given_in_the_persons_language(world, weixin, mei):
    await mei.asks("你好", "Heard")
    weixin.close_window(mei.account)
    await world.notify("Epoch 5 done")
    await until(lambda: held(world) == 1)
    await mei.asks("状态", "weixin：1 条暂缓（你给机器人发消息之后，微信才会继续送达）")
    weixin.faults["getuploadurl"].append({"ret": -2})
    await world.http("POST", "/api/notify", json={"files": tables(1)})
    await mei.sees("1.csv 未发送：微信不允许这个账号上传文件")


async def test_answers_that_share_the_last_send_are_not_held_as_news(world, weixin, mei):
    gate = world.model.holds("The answer")
    mei.says("Start")
    await gate.reached()
    await use_up(world, mei, 9 - len(mei.messages))
    await world.services.store.run(tell, Kind.NOTICE, ["First", "Second"])
    await mei.sees("First\n\nSecond", seconds=5)
    assert len(mei.messages) == 10 and weixin.refused == []


async def test_an_alert_is_not_left_in_the_file_of_a_long_digest(world, weixin, mei):
    await mei.asks("Hello", "Heard")
    await world.advance(DAY + 60)
    epochs = [f"Epoch {number} is done" for number in range(2000)]
    await world.services.store.run(tell, Kind.MILESTONE, epochs)
    await world.services.store.run(tell, Kind.ALERT, ["Job 1 failed"])
    await world.settle()
    assert (await mei.asks("Morning", "Epoch 0")).text.startswith("Job 1 failed\n\nEpoch 0")
