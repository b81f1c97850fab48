"""Rokid glasses, from the wearer's side."""

import asyncio
import base64
import gc
import logging
import re
import threading

import pytest

from connectors.lingzhu.exchange import UserState
from core.errors import Refusal
from core.research import reports
from tests.simulators.lingzhu import KEY, PATH
from tests.simulators.model import call
from tests.simulators.server import until

TASK = "我现在的任务是，"
DELIVERIES = "FROM deliveries JOIN chats ON chats.id = chat_id WHERE connector = 'lingzhu'"
WEBP = b"RIFF\x10\0\0\0WEBPVP8 pixels"


@pytest.fixture
async def mei(world, glasses):
    await world.start()
    return glasses


async def hear(glasses, words):
    return (await glasses.utters(words)).text


async def until_outbox(world, state, count=1):
    query = f"SELECT count(*) {DELIVERIES} AND state = ?"
    await until(lambda: world.sql(query, state) == [(count,)])


async def test_a_receipt_comes_first_and_the_stream_closes_with_the_answer(world, mei):
    gate = world.model.holds("基线是 **0.91**。")
    answer = mei.utters("我现在的任务是，复现基线。")
    await until(lambda: answer.text)
    assert (answer.text, answer.finished) == ("已收到。", False)
    assert answer.headers["X-Accel-Buffering"] == "no"
    assert answer.headers["Cache-Control"] == "no-cache"
    gate.open()
    await answer
    assert answer.text == "已收到。\n基线是 0.91。" and answer.done
    request = world.model.requests[0]
    assert request.last.endswith("复现基线。") and "我现在的任务是" not in request.last
    assert "# Rokid glasses" in request.system and "take_photo" in request.system
    assert "杭州" not in request.text


async def test_a_slow_answer_is_kept_for_the_next_poll(world, table, glasses, monkeypatch):
    monkeypatch.setattr("connectors.lingzhu.exchange.KEEPALIVE_SECONDS", 0.01)
    table["wait_seconds"] = 0.1
    await world.start()
    gate = world.model.holds("训练完成。")
    answer = await glasses.utters(TASK + "训练")
    assert answer.text == "已收到。\n正在处理，稍后请说“继续”。" and answer.comments
    assert await hear(glasses, "怎么样了？") == "暂无新消息。\n#1 训练 · 进行中"
    gate.open()
    await until_outbox(world, "held")
    assert await hear(glasses, "继续") == "训练完成。"
    assert "已挂起" in await hear(glasses, "继续")
    assert await hear(glasses, "再说一遍") == "训练完成。"
    assert len(world.model.requests) == 1


async def test_stray_speech_starts_nothing_and_waits_for_nothing(world, mei):
    answer = await mei.utters("今天天气不错")
    assert "请以“我现在的任务是”开头" in answer.text
    assert (answer.writes, answer.comments) == (1, 0)
    assert world.model.requests == []


async def test_the_backlog_comes_as_one_answer_without_stale_progress(world, table, glasses):
    table["wait_seconds"] = 0
    await world.start()
    gate = world.model.holds(call("artifact_interact", message="第 1 轮"))
    world.model.will(
        call("artifact_interact", kind="milestone", message="基线已复现"),
        call("artifact_interact", message="第 9 轮"),
        "全部完成",
    )
    await glasses.utters(TASK + "训练")
    gate.open()
    await until(lambda: world.sql("SELECT 1 FROM pushes WHERE text = '全部完成'"))
    await until_outbox(world, "held", 3)
    assert "Queued, not delivered" in world.model.requests[-1].last
    await world.restart()
    assert await hear(glasses, "汇报") == "#1 训练\n基线已复现\n第 9 轮\n全部完成"


async def test_a_long_reply_is_offered_in_parts_and_holds_up_no_command(world, mei):
    reply = "".join(f"第{n}个实验的准确率略有提高。" for n in range(40))
    world.model.will(reply)
    parts = [await hear(mei, TASK + "详细说说")]
    assert "#1 详细说说 · 已挂起" in await hear(mei, "状态")
    await world.restart()
    while parts[-1].endswith("还有内容，请说“继续”。"):
        parts.append(await hear(mei, "继续"))
    assert len(parts) > 3
    assert re.sub("已收到。|还有内容，请说“继续”。|\n", "", "".join(parts)) == reply


async def test_a_long_backlog_gives_way_to_the_answer_and_can_be_skipped(world, mei):
    await world.notify("很长的通知。" * 100)
    await until_outbox(world, "held")
    assert (await hear(mei, "列表")).startswith("这个对话还没有任务")
    assert (await hear(mei, "继续")).startswith("很长的通知。")
    assert (await hear(mei, "跳过")).startswith("暂无新消息")


async def test_spoken_commands_take_chinese_numerals(world, mei):
    for goal in ("甲", "乙"):
        await mei.utters(f"新建，{goal}")
        await mei.sees(f"Heard: {goal}")
    assert "#1 甲\n这里的消息现在会发给这个任务" in await hear(mei, "绑定第一个任务。")
    assert "#2 乙\n已暂停" in await hear(mei, "暂停二号")
    assert "#2 乙\n已继续" in await hear(mei, "恢复，最新的。")


async def test_a_hang_up_cancels_nothing_and_loses_nothing(world, mei):
    await world.notify("磁盘快满了")
    await until_outbox(world, "held")
    gate = world.model.holds("清理完成")
    answer = mei.utters(TASK + "清理")
    await until(lambda: answer.text)
    await answer.hang_up()
    await world.settle()
    gate.open()
    await until_outbox(world, "held")
    assert await hear(mei, "继续") == "磁盘快满了\n清理完成"


async def test_kill_9_in_the_middle_of_a_stream_loses_nothing(world, glasses):
    await world.spawn()
    await world.notify("磁盘快满了")
    await until_outbox(world, "held")
    gate = world.model.holds("never sent")
    answer = glasses.utters(TASK + "清理")
    await until(lambda: answer.text)
    await gate.reached()
    await world.kill()
    await answer.hang_up()
    await world.start()
    await glasses.sees("Heard: 清理")
    assert glasses.screen.count("磁盘快满了") == 1


async def test_a_new_utterance_takes_over_from_an_open_stream(world, mei):
    gate = world.model.holds("结果")
    first = mei.utters(TASK + "一")
    await gate.reached()
    second = mei.utters(TASK + "二")
    assert (await first).text == "已收到。"
    gate.open()
    await second
    await mei.sees("Heard: 二")
    assert mei.screen.count("结果") == 1


async def test_a_stream_ends_properly_when_the_gateway_stops(world, mei):
    gate = world.model.holds("late")
    answer = mei.utters(TASK + "训练")
    await gate.reached()
    await until(lambda: answer.text)
    await world.stop()
    assert (await answer).done


async def test_an_error_in_the_gateway_is_spoken_as_an_answer(world, mei, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("core.store.connector_state.save", lambda *_: 1 / 0)
        assert await hear(mei, TASK + "训练") == "网关出错了，请再说一遍。"
    assert "Heard: 训练" in await hear(mei, TASK + "训练")


async def test_one_message_id_may_carry_many_utterances_but_a_retry_acts_once(world, rokid, mei):
    await mei.utters("新建", message_id="7")
    await rokid.repeat_last()
    assert "Heard: 训练" in (await mei.utters(TASK + "训练", message_id="7")).text
    assert "#2" not in await hear(mei, "列表")
    await world.advance(6)
    assert "#2" in (await mei.utters("新建", message_id="7")).text


async def test_only_what_follows_the_agents_last_turn_is_new(world, mei):
    turns = [("user", TASK + "旧的"), ("agent", "好"), ("user", TASK), ("user", "新的")]
    message = [{"role": role, "type": "text", "content": text} for role, text in turns]
    answer = await mei.utters(message=message, message_id=58213, metadata=None, novel=1)
    assert "Heard: 新的" in answer.text and "旧的" not in world.model.requests[0].text


async def test_the_agent_asks_for_a_photo_with_text_and_command_in_one_write(world, mei):
    gate = world.model.holds(call("artifact_interact", message="让我看看", action="take_photo"))
    world.model.holds("")
    first = mei.utters(TASK + "这是什么错误")
    await until(lambda: first.text)
    gate.open()
    await first
    assert (first.text, first.commands) == ("已收到。\n需要拍照，请说“继续”。", [])
    second = await mei.utters("继续")
    assert second.text.endswith("让我看看")
    assert (second.commands, second.writes) == (["take_photo"], 1)
    assert (await mei.utters("继续")).commands == []


@pytest.mark.parametrize("form", ["image_url", "text", "data", "first_round_image"])
async def test_a_photo_reaches_the_model_as_webp_whatever_its_url_says(world, rokid, mei, form):
    encoded, url = base64.b64encode(WEBP).decode(), rokid.store("81.jpg", WEBP)
    await mei.utters(
        **{
            "image_url": {"photo": url},
            "text": {"message": [{"role": "user", "type": "image", "text": url}]},
            "data": {"photo": f"data:image/webp;base64,{encoded}"},
            "first_round_image": {"first_round_image": encoded},
        }[form]
    )
    await until(lambda: world.model.requests)
    assert f"data:image/webp;base64,{encoded}".encode() in world.model.requests[0].raw
    (saved,) = (world.home.quest(1) / "userfiles").rglob("*.webp")
    assert saved.read_bytes() == WEBP


async def test_a_photo_is_answered_at_once_while_the_slow_work_goes_on(
    world, table, rokid, glasses, monkeypatch
):
    monkeypatch.setattr("connectors.lingzhu.exchange.PHOTO_WAIT", 0)
    table["wait_seconds"] = 120
    await world.start()
    gate = world.model.holds("是一只猫")
    answer = await glasses.utters("这是什么？", rokid.store("a.webp", WEBP))
    assert answer.text == "已收到。\n正在处理，稍后请说“继续”。"
    gate.open()
    await glasses.sees("是一只猫")
    assert "这是什么？" in world.model.requests[0].last


@pytest.mark.parametrize("flaw", ["private", "huge", "garbled"])
async def test_a_bad_photo_fails_alone(world, rokid, mei, flaw):
    url, reason = {
        "private": (f"{world.model.url}/photo", "不是公网地址"),
        "huge": (rokid.store("a.webp", bytes((10 << 20) + 1)), "10 MB"),
        "garbled": ("data:image/webp;base64,@@@", "base64"),
    }[flaw]
    await mei.utters(TASK + "看这个", url)
    await mei.sees(reason)
    await until(lambda: world.model.requests)
    assert "看这个" in world.model.requests[0].last


async def test_a_stranger_hears_a_code_and_their_id_and_reaches_no_model(world, rokid, mei):
    stranger = rokid.phone(account := rokid.account(9), language="zh")
    first, second = await hear(stranger, TASK + "删库"), await hear(stranger, "状态")
    assert "questgate pair" in first and "已收到" not in first
    assert second == f"暂无新消息。\n你尚未开通。你的用户 ID 是 {account}"
    assert "没有提供用户 ID" in (await mei.utters(TASK + "删库", user_id=None)).text
    assert world.model.requests == []


async def test_strangers_leave_no_record_in_memory(world, rokid, mei):
    def remembered():
        gc.collect()
        wearers = (each for each in gc.get_objects() if type(each) is UserState)
        return {each.account for each in wearers if each.gateway is host}

    host = world.services.connectors["lingzhu"].host
    await hear(mei, "列表")
    for number in range(10, 20):
        await hear(rokid.phone(rokid.account(number)), "Hello")
    await until(lambda: remembered() == {mei.account})


async def test_a_questions_options_are_heard_together(world, mei):
    options = [f"第{n}种方案，" + "先调学习率" * 4 for n in "一二三"]
    question = "实验结果并不理想。" * 11 + "接下来怎么办？"
    asking = call("artifact_interact", kind="decision_request", message=question, options=options)
    world.model.will(asking)
    await mei.utters(TASK + "训练")
    screen = await mei.sees(options[0])
    assert all(f"{n}. {option}" in screen.text for n, option in enumerate(options, 1))
    assert "接下来怎么办？" in mei.screen


async def test_a_guest_hears_a_shared_quest_to_the_end(world, rokid, mei):
    await mei.utters(TASK + "训练")
    code = re.search(r"/share (\S+)", await hear(mei, "/share"))[1]
    guest = rokid.phone(rokid.account(9), language="zh")
    assert "将收到该任务的推送" in await hear(guest, f"分享，{code}。")
    world.model.will("结果不错。" * 60 + "完毕")
    await mei.utters(TASK + "汇报结果")
    await guest.sees("完毕")
    assert guest.screen.count("结果不错") == 60


async def test_each_wearer_hears_only_their_own_and_only_while_admitted(world, table, rokid, mei):
    labmate = rokid.phone(rokid.account(1))
    world.model.will("A private result. " * 30)
    assert "Got it.\nA private result." in await hear(labmate, "My task is: report")
    assert "private" not in await hear(mei, "继续")
    table["allow"] = []
    await world.restart()
    assert "private" not in await hear(labmate, "continue")


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"key": "wrong"}, 401),
        ({"key": ""}, 401),
        ({"key": "钥匙"}, 401),
        ({"body": b"{not json"}, 400),
        ({"body": {"message_id": "1", "message": []}}, 400),
        ({"path": PATH + "/"}, 200),
        ({"path": PATH + "%20"}, 200),
        ({"path": PATH + "x"}, 404),
        ({"path": "/api/notify"}, 404),
        ({"path": "/"}, 404),
    ],
)
async def test_the_listener_serves_one_endpoint_to_one_key(rokid, mei, change, status):
    assert (await rokid.call(**{"body": mei.body("状态")} | change)).status == status


async def test_the_public_url_and_a_way_to_test_it_are_printed(world, table, glasses, caplog):
    caplog.set_level(logging.INFO)
    table["public_url"] = "https://lab.example/"
    await world.start()
    await glasses.utters(TASK + "你好")
    assert f"curl -N https://lab.example{PATH} " in caplog.text
    assert KEY not in caplog.text and "杭州" not in caplog.text


async def test_an_empty_key_stops_the_start(world, table):
    table["key"] = " "
    with pytest.raises(Refusal, match=r"connectors\.lingzhu\.key: make up a long secret"):
        await world.start()


async def test_summary_metrics_and_graph_are_spoken(world, mei, monkeypatch):
    def slow_overview(records):
        receipt_shown.wait(60)
        return overview(records)

    receipt_shown, overview = threading.Event(), reports.overview
    monkeypatch.setattr(reports, "overview", slow_overview)
    world.model.will(call("write", path="SUMMARY.md", content="# 总结\n\n基线是 **0.91**。"), "好")
    await hear(mei, TASK + "复现基线")
    await world.notify("早先的消息")
    await until_outbox(world, "held")
    summary = mei.utters("总结一下")
    await until(lambda: summary.text)
    receipt_shown.set()
    assert (await summary).text == "已收到。\n早先的消息\n#1 复现基线 · 已挂起\n基线是 0.91。"
    assert "还没有记录任何指标" in await hear(mei, "指标")
    assert "还没有 git 历史" in await hear(mei, "图谱")

    git = (
        "git",
        "-C",
        world.home.quest(1),
        "-c",
        "user.name=Mei",
        "-c",
        "user.email=m@example.org",
    )
    for words in (["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]):
        assert await (await asyncio.create_subprocess_exec(*git, *words)).wait() == 0
    mei.utters("图谱")
    shown = await mei.sees("git-graph.png", 60)
    assert shown.text.endswith("#1 复现基线\ngit-graph.png 未发送：这里无法发送文件")
    assert "失败" not in await hear(mei, "状态")


async def test_help_is_one_screen_of_what_can_be_said(mei):
    text = await hear(mei, " 帮 助。")
    assert "我现在的任务是" in text and "/" not in text and "还有内容" not in text
