"""A malformed event is set aside, and those behind it are answered. Run with --postgres too."""

import contextlib
import json

import aiohttp
import pytest

from connectors.feishu import frames
from core.bounds import LARGEST_EVENT, LONGEST_TEXT, MOST_FILES
from tests.fuzz.strategies import LONG, ODD, examples, replaced, spoilt
from tests.simulators.feishu import SERVICE, Feishu
from tests.simulators.lingzhu import Lingzhu
from tests.simulators.qq import QQ
from tests.simulators.server import until
from tests.simulators.slack import Slack, emoji_blocks
from tests.simulators.telegram import BOT, Telegram
from tests.simulators.weixin import Weixin

NESTED = b"[" * 100_000


@pytest.fixture(autouse=True)
def _nothing_crashes(caplog):
    yield
    errors = (r for r in caplog.get_records("call") if r.levelname == "ERROR")
    # A simulator may trip over an odd file id. The gateway's own servers show theirs as a 500.
    assert [r.getMessage() for r in errors if r.name != "aiohttp.server"] == []


def flawed(samples, *ids):
    """Every odd value in each place that becomes a key, and then whatever Hypothesis makes."""
    return [replaced(samples[0], path, odd) for path in ids for odd in ODD] + examples(
        spoilt(*samples), 2
    )


def renamed(value, number):
    """Each copy gets an id of its own, or it would be dropped as a repeat."""
    return json.loads(json.dumps(value).replace("NUMBER", str(number)))


async def test_telegram(world, telegram, ann):
    user = {"id": int(telegram.account(1)), "first_name": "Bo", "language_code": "en"}
    plain = {"message_id": 1, "from": user, "chat": {"id": user["id"], "type": "private"}}
    plain |= {"text": "Hi", "reply_to_message": {"message_id": 1, "from": BOT, "text": "Earlier"}}
    group = plain | {"chat": {"id": -5, "type": "supergroup"}, "text": "@quest_bot /list"}
    group |= {"is_topic_message": True, "message_thread_id": 7, "media_group_id": "9"}
    file = telegram.store(b"data") | {"file_name": "a.txt", "width": 1, "height": 1}
    samples = [
        {"message": plain},
        {"message": group},
        {"message": group | {"migrate_to_chat_id": -6}},
        {"message": plain | {"from": user | {"id": 5}, "quote": {"text": "Ear"}}},
        {"message": plain | {"document": file}},
        {"message": plain | {"photo": [file], "location": {"latitude": 1, "longitude": 2}}},
        {"callback_query": {"id": "1", "from": user, "data": "/status", "message": plain}},
    ]
    for update in flawed(samples, ("message", "chat", "id"), ("message", "from", "id")):
        telegram.push(**update if isinstance(update, dict) else {})
    await ann.asks("Still there?", "Heard: Still there?")


async def test_telegram_updates_without_an_id_are_not_fetched_for_ever(world, telegram, owner):
    async def spoil(request):
        batch = [first, {"callback_query": 5}, None, 7]
        raise aiohttp.web.HTTPOk(text=json.dumps({"ok": True, "result": batch}))

    first = owner.says("First")
    telegram.faults["getUpdates"].append(spoil)
    await world.start()
    await owner.sees("Heard: First")
    await until(lambda: not telegram.updates)


async def test_qq(world):
    qq = await world.add(QQ())
    await world.start()
    other = qq.phone(qq.account(1)).account
    plain = {"id": "ROBOT_NUMBER", "author": {"user_openid": other, "username": "Bo"}}
    plain |= {"content": 'Hi <faceType=1,faceId="1",ext="e30=">', "message_type": 103}
    plain |= {"message_scene": {"ext": ["ref_msg_idx=R"]}, "msg_elements": [{"content": "Quote"}]}
    group = plain | {"group_openid": "G", "author": {"member_openid": other}, "content": "/list"}
    voice = {"content_type": "voice", "filename": "a.amr", "size": 4, "asr_refer_text": "Said"}
    samples = [
        {"d": plain, "t": "C2C_MESSAGE_CREATE"},
        {"d": plain | {"attachments": [voice | {"url": ""}]}, "t": "C2C_MESSAGE_CREATE"},
        {"d": group | {"mentions": [{"is_you": True, "id": "B"}]}, "t": "GROUP_MESSAGE_CREATE"},
        {"d": {"openid": other}, "t": "C2C_MSG_RECEIVE", "id": "E_NUMBER"},
        {"d": {"openid": other}, "t": "C2C_MSG_REJECT"},
    ]
    await until(lambda: qq.connected)
    for text in (NESTED.decode(), "[1]", '{"op":0,"t":"READY"}', '{"op":0,"s":NaN}'):
        await qq.send_frame(text)
    for number, frame in enumerate(flawed(samples, ("d", "id"), ("d", "author", "user_openid"))):
        if isinstance(frame := renamed(frame, number), dict):
            qq.push(frame.get("t"), frame.get("d"), frame.get("id"))
    await qq.phone(qq.account(0)).asks("Still there?", "Heard: Still there?")
    assert (qq.calls["identify"], qq.calls["resume"]) == (1, 0)


async def test_feishu(world):
    feishu = await world.add(Feishu())
    await world.start()
    sender = {"sender_id": {"open_id": feishu.account(1)}, "sender_type": "user"}
    plain = {"message_id": "om_xNUMBER", "chat_id": "oc_x", "chat_type": "p2p", "create_time": "1"}
    plain |= {"message_type": "text", "content": {"text": "@_user_1 Hi"}, "parent_id": "om_0"}
    plain |= {"mentions": [{"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "Bot"}]}
    row = [{"tag": "a", "text": "a", "href": "b"}, {"tag": "img", "image_key": "k"}]
    messages = [
        plain,
        plain | {"chat_type": "group", "thread_id": "omt_1", "root_id": "om_0"},
        plain | {"message_type": "post", "content": {"title": "Look", "content": [row]}},
        plain | {"message_type": "file", "content": {"file_key": "k", "file_name": "a.txt"}},
    ]
    press = {"operator": sender["sender_id"], "context": {"open_chat_id": "oc_x"}}
    press["action"] = {"value": {"command": "/status", "is_group": True, "topic": ""}}
    samples = [*({"sender": sender, "message": each} for each in messages), press]
    ids = [("message", key) for key in ("message_id", "chat_id", "create_time", "parent_id")]
    await until(lambda: feishu.connected)
    for payload in (NESTED, b"[1]", b'{"header": 5}'):
        headers = {"type": "event", "message_id": "odd", "sum": "1", "seq": "0"}
        feishu.send_frame(frames.encode(frames.DATA, SERVICE, payload, **headers))
    for number, event in enumerate(flawed(samples, *ids, ("sender", "sender_id", "open_id"))):
        event = renamed(event, number)
        with contextlib.suppress(LookupError, TypeError):
            event["message"]["content"] = json.dumps(event["message"]["content"])
        is_press = isinstance(event, dict) and "action" in event
        feishu.push("card.action.trigger" if is_press else "im.message.receive_v1", event)
    await feishu.phone(feishu.account(0)).asks("Still there?", "Heard: Still there?")
    assert feishu.calls["endpoint"] == 1
    await world.restart()  # Whatever became a cursor is now read from.
    await feishu.phone(feishu.account(0)).asks("And now?", "Heard: And now?")


async def test_slack(world):
    slack = await world.add(Slack())
    await world.start()
    ann, other = slack.phone(slack.account(0)), slack.account(1)
    await ann.asks("Hello", "Heard")
    plain = {"type": "message", "channel": f"D{other}", "user": other, "ts": "1700000000.NUMBER"}
    plain |= {"text": "<@UBOT> :a: <http://a.py|a.py>", "blocks": emoji_blocks(":a:")}
    voice = {"subtype": "slack_audio", "transcription": {"preview": {"content": "Said"}}}
    share = {"is_share": True, "author_name": "Bo", "text": "Hi", "files": [slack.store("a", b"1")]}
    edited = plain | {"edited": {"ts": "1700000001.NUMBER"}}
    events = [
        plain | {"channel": "C1", "thread_ts": "1.1", "parent_user_id": other},
        plain | {"text": "", "attachments": [share]},
        plain
        | {"files": [slack.store("a.m4a", b"1") | voice], "user_profile": {"real_name": "Bo"}},
        plain | {"subtype": "message_changed", "message": edited, "previous_message": {}},
    ]
    press = {"type": "block_actions", "user": {"id": other}, "channel": {"id": "C1"}}
    press |= {"message": plain, "actions": [{"value": "/list", "action_ts": "NUMBER"}]}
    typed = {"user_id": other, "channel_id": "C1", "text": "list", "trigger_id": "TNUMBER"}
    samples = [
        *({"events_api": {"type": "event_callback", "event": event}} for event in events),
        *({"interactive": press}, {"slash_commands": typed}),
    ]
    ids = [("events_api", "event", key) for key in ("channel", "user", "ts", "thread_ts")]
    for number, sample in enumerate(flawed(samples, *ids)):
        for kind, payload in renamed(sample, number).items() if isinstance(sample, dict) else ():
            slack.push(kind, payload)
    await ann.asks("Still there?", "Heard: Still there?")
    await until(lambda: not slack.has_backlog())
    assert slack.calls["apps.connections.open"] == 1
    await world.stop()
    ann.says("And now?")
    slack.give_up_repeating()
    await world.start()
    await ann.sees("Heard: And now?")


async def test_weixin(world):
    weixin = await world.add(Weixin())
    await world.start()
    part = {"start": "Ea", "end": "er", "startindex": 0, "quotemd5": "0"}
    quote = {"svr_id": "1", "title": "Earlier", "partial_text": part}
    plain = {"from_user_id": weixin.account(1), "message_id": "NUMBER", "context_token": "TNUMBER"}
    plain |= {"create_time_ms": "NUMBER"}
    words = {"type": 1, "text_item": {"text": "Hi"}, "ref_msg": quote}
    file = {"media": {"encrypt_query_param": "x", "aes_key": "x"}, "file_name": "a", "len": "4"}
    samples = [plain | {"item_list": items} for items in ([words], [{"file_item": file}])]
    ids = [("message_id",), ("from_user_id",), ("item_list", 0, "ref_msg", "svr_id")]
    for number, message in enumerate(flawed(samples, *ids)):
        weixin._log.append(renamed(message, number))
    await weixin.phone(weixin.account(0)).asks("Still there?", "Heard: Still there?")


@pytest.mark.parametrize("odd", [{"msgs": 5}, {"get_updates_buf": float("nan")}])
async def test_a_malformed_weixin_batch_is_not_kept(world, weixin, odd):
    weixin.faults["getupdates"].append(odd)
    await world.start()
    await weixin.phone(weixin.account(0)).asks("Still there?", "Heard: Still there?")


async def test_lingzhu(world):
    lingzhu = await world.add(Lingzhu())
    world.config["connectors"]["lingzhu"]["wait_seconds"] = 0
    await world.start()
    other = lingzhu.phone(lingzhu.account(1))
    samples = [
        other.body("/status"),
        other.body("我现在的任务是，看图", "data:image/png;base64,AA=="),
    ]
    bodies = [json.dumps(body).encode() for body in flawed(samples, ("user_id",))]
    too_long = json.dumps(other.body("a" * (LONGEST_TEXT + 1))).encode()
    table = world.config["connectors"]["lingzhu"]
    url = f"http://127.0.0.1:{table['port']}/metis/agent/api/sse"
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {table['key']}"}) as http:
        for body in [*bodies, NESTED, too_long]:
            async with http.post(url, data=body) as answer:
                text = await answer.text()
                assert answer.status == 400 or "event:done" in text
    assert f"over {LONGEST_TEXT} characters" in text
    await lingzhu.phone(lingzhu.account(0)).asks("Still there?", "Heard: Still there?")


@pytest.mark.parametrize(
    ("body", "status"), [(NESTED, 400), (b" " * (LARGEST_EVENT + 1), 413)], ids=["deep", "large"]
)
async def test_webhooks_refuse_what_is_too_deep_or_too_large(world, body, status):
    telegram, qq = await world.add(Telegram(by_webhook=True)), await world.add(QQ(webhook=True))
    await world.start()
    hook = await until(lambda: telegram.webhook)
    secret = {"X-Telegram-Bot-Api-Secret-Token": hook["secret_token"]}
    for url in (hook["url"], f"http://127.0.0.1:{qq.webhook_port}/qq"):
        async with aiohttp.request("POST", url, data=body, headers=secret) as answer:
            assert answer.status == status


async def test_text_that_no_database_holds_is_mended(ann):
    await ann.asks("a\0b\ud83d", "Heard: a\ufffdb\ufffd")


async def test_a_message_past_the_limits_is_refused_with_the_reason(world):
    qq = await world.add(QQ())
    await world.start()
    phone = qq.phone(qq.account(0))
    await phone.asks("a" * (LONGEST_TEXT + 1), f"the limit is {LONGEST_TEXT}. Send it as a file")
    phone.says("Look", attachments=[{"filename": "a"}] * (MOST_FILES + 1))
    await phone.sees(f"{MOST_FILES + 1} files, and the limit is {MOST_FILES}")
    assert world.model.requests == []
    assert world.sql("SELECT max(length(text)) FROM mail") == [(80,)]


@pytest.mark.parametrize("odd", ["a\0b\ud83d", LONG], ids=["unstorable", "long"])
async def test_an_odd_answer_to_a_send_does_not_stop_the_chat(world, odd):
    async def answer(request):
        return {"id": odd}

    qq = await world.add(QQ())
    await world.start()
    qq.faults["messages"].append(answer)
    phone = qq.phone(qq.account(0))
    await phone.asks("/list")
    await phone.asks("Next", "Heard: Next")
    assert len(phone.messages) == 2
