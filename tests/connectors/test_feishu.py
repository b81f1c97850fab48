"""What is particular to Feishu."""

import json
from collections import deque

import pytest

from connectors.feishu import login
from connectors.feishu.settings import FeishuSettings
from core.text.language import say
from gateway.doctor.checks import run_all
from tests.journeys.test_previews import previewed
from tests.setup.terminal import saved, terminal
from tests.simulators.feishu import APP_ID, BOT, SECRET, ApiError, Feishu
from tests.simulators.model import Writing, call
from tests.simulators.server import until

QUESTION = call("artifact_interact", kind="decision_request", message="Go?", options=["Yes", "No"])


@pytest.fixture
async def feishu(world):
    return await world.add(Feishu())


@pytest.fixture
async def lin(world, feishu):
    await world.start()
    await (phone := feishu.phone(feishu.account(0))).asks("Hello", "Heard")
    return phone


def mail(world):
    return [text for (text,) in world.sql("SELECT text FROM mail WHERE chat_id > 0 ORDER BY id")]


async def test_what_feishu_never_repeats_is_read_from_histories(world, feishu, lin):
    member = feishu.phone(lin.account, "oc_lab")
    await member.asks("In the group", "Heard")
    root = member.says("Lunch?", addressed=False)
    member.says("In the thread", thread=root)
    await member.sees("In the thread")
    await world.stop()
    feishu.repeats, before = False, mail(world)
    lin.says("First")
    for _ in range(60):  # More than a page.
        member.says("Chatter", addressed=False)
    feishu.recall(lin.says("Taken back"))
    member.says("Second", thread=root)
    member.says("Third")
    feishu.faults["list"].append("lose the answer")
    await world.start()
    await until(lambda: "Third" in mail(world))
    feishu.repeat_last()
    await lin.asks("Fourth", "Fourth")
    assert mail(world) == [*before, "First", "Second", "Third", "Fourth"]


async def test_threads_that_began_during_an_outage_are_read(world, feishu, lin):
    member = feishu.phone(lin.account, "oc_lab")
    old = member.says("Lunch?", addressed=False)
    member.says("Known only by a thread", thread=member.says("Tea?", addressed=False))
    await member.sees("Known only")
    await world.stop()
    feishu.repeats, before = False, mail(world)
    lin.says("First", thread=lin.messages[0].id)
    member.says("Second", thread=old)
    member.says("Third")
    member.says("Fourth", thread=member.says("Supper?", addressed=False))
    await world.start()
    await member.sees("Fourth")
    await world.restart()
    await lin.asks("Fifth", "Fifth")
    assert mail(world) == [*before, "First", "Second", "Third", "Fourth", "Fifth"]


async def test_a_history_that_keeps_failing_stops_holding_up_new_messages(world, feishu, lin):
    await world.stop()
    feishu.faults["list"] += ["lose the answer"] * 100
    await world.start()
    lin.says("Still there?")
    await until(lambda: "Heard: Still" in lin.screen and "cannot read what" in lin.screen, 60)


async def test_a_history_that_is_closed_is_reported_once(world, feishu, lin):
    await feishu.phone(lin.account, "oc_lab").asks("Hi", "Heard")
    feishu.reads_groups = False
    for word in ("One", "Two"):
        await world.restart()
        await lin.asks(word, f"Heard: {word}")
    assert lin.screen.count("cannot read what was written") == 1


async def test_an_event_is_not_acknowledged_unless_it_is_stored(world, feishu, lin, monkeypatch):
    host, owed = world.services.connectors["feishu"].host, []

    async def fail(*_, **__):
        monkeypatch.undo()
        await world.services.store.run(lambda tx: None)
        owed.extend(feishu.unacknowledged)
        raise OSError("disk I/O error")

    await until(lambda: not feishu.unacknowledged)
    monkeypatch.setattr(host, "commit", fail)
    feishu.send_frame(b"\xff not a frame")
    await lin.asks("Kept " + "长" * 2000, "Heard: Kept")
    assert owed and world.model.requests[-1].last.count("长") == 2000


async def test_a_thread_has_its_own_answers_and_buttons(world, feishu, lin):
    member = feishu.phone(lin.account, "oc_lab")
    root = member.says("About the sweep", addressed=False)
    world.model.will(QUESTION)
    member.says("/new Sweep", thread=root)
    member.taps(await member.sees("Go?"), "Yes")
    await member.sees("Heard")
    assert {shown.wire.get("root_id") for shown in member.messages} == {root}
    feishu.recall(root)
    await member.asks("/new Other", "Heard")
    member.says("/list", thread=root)
    assert "root_id" not in (await member.sees("Sweep")).wire


async def test_replies_quotes_forwards_and_voice(world, feishu, lin):
    member = feishu.phone(lin.account, "oc_lab")
    answer = await member.asks("Begin", "Heard")
    member.sends_file("数据.csv", b"1,2", reply_to=answer.id)  # A file cannot carry a mention.
    await member.sees("数据.csv")
    aside = feishu.phone(feishu.account(5), "oc_lab").says("loss is NaN", addressed=False)
    member.says("Why?", reply_to=aside)
    await member.sees("Why?")
    assert "loss is NaN" in world.model.requests[-1].last

    inside = feishu.record(lin.chat, "ou_other", "text", json.dumps({"text": "/stop now"}))
    inside["upper_message_id"] = lin.sends("merge_forward", {})
    await until(lambda: "/stop now" in world.model.requests[-1].last)
    lin.sends_file("", b"OggS", "voice")
    await until(lambda: list(world.home.path.glob("quests/*/userfiles/voice.ogg")))


async def heard(world, phone):
    await phone.sees("Heard")
    await world.settle()
    return world.model.requests[-1].last


async def test_the_file_that_is_replied_to_or_begins_a_thread_is_fetched(world, feishu, lin):
    member = feishu.phone(lin.account, "oc_lab")
    member.says("Plot it", reply_to=member.sends_file("a.csv", b"1,2"))
    assert "userfiles/a.csv" in await heard(world, member)
    member.says("And this", thread=(root := member.sends_file("b.csv", b"3,4")))
    assert "userfiles/b.csv" in await heard(world, member)
    member.says("Thanks", thread=root)
    assert "b.csv" not in await heard(world, member)


async def test_the_links_that_feishu_makes_leave_a_command_as_typed(world, feishu, lin):
    lin.says("/run echo [train.py](http://train.py) [me@lab.example](mailto:me@lab.example)")
    await lin.sees("Job 1")
    link = {"tag": "a", "text": "this", "href": "https://a.example/p"}
    lin.sends("post", {"content": [[{"tag": "text", "text": "/run echo "}, link]]})
    await lin.sees("Job 2")
    commands = world.sql("SELECT command FROM jobs ORDER BY id")
    assert commands == [("echo train.py me@lab.example",), ("echo this",)]


@pytest.mark.parametrize("who", ["@_user_1", BOT])
@pytest.mark.parametrize("shape", ["content", "content_v2", "by language"])
async def test_a_post_arrives_whole(world, feishu, lin, who, shape):
    link = {"tag": "a", "text": "this", "href": "https://a.example/p"}
    rows = [
        [{"tag": "at", "user_id": who}, {"tag": "text", "text": " Read "}, link],
        [{"tag": "code_block", "language": "PYTHON", "text": "if x:\n    y()"}],
    ]
    post = {"en_us": {"content": rows}} if shape == "by language" else {shape: rows}
    (member := feishu.phone(lin.account, "oc_lab")).sends("post", post, named=True)
    text = await heard(world, member)
    assert "Read this\nif x:\n    y()\n[this](https://a.example/p)" in text and "@" not in text


async def test_a_card_is_a_quotation_and_what_cannot_be_read_is_said(world, feishu, lin):
    card = {"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": "/stop GPU 3"}]}}
    lin.sends("interactive", card)
    assert "> /stop GPU 3" in await heard(world, lin)
    feishu.faults["get"].append("lose the answer")
    for kind in ("merge_forward", "sticker", "folder", "post"):
        lin.sends(kind, {"file_key": "k"})
        await lin.sees(f"I cannot read that kind of message ({kind})")
    assert len(world.model.requests) == 2


async def test_sound_and_video_go_in_a_form_that_plays(world, feishu, lin):
    def ogg(codec):
        last_page = b"OggS\0\4" + (96_000).to_bytes(8, "little") + bytes(13)
        return b"OggS\0\2" + bytes(22) + codec + last_page

    files = {"a.ogg": ogg(b"OpusHead"), "b.ogg": ogg(b"\1vorbis\0"), "c.mp4": b"film"}
    world.home.quest(1).mkdir(parents=True, exist_ok=True)
    for (name, data), kind in zip(files.items(), ("audio", "file", "media"), strict=True):
        (world.home.quest(1) / name).write_bytes(data)
        lin.says(f"/file {name}")
        shown = await until(lambda n=name: next((m for m in lin.messages if m.name == n), None))
        assert (shown.wire["msg_type"], shown.file) == (kind, data)
    assert [form.get("duration") for form in feishu.uploads.values()] == ["2000", None, None]


@pytest.mark.parametrize("code", [230019, 230071, 231003])
async def test_the_answer_for_a_thread_that_takes_none_goes_to_its_group(feishu, lin, code):
    member = feishu.phone(lin.account, "oc_lab")
    feishu.faults["send"].append(ApiError(code))
    member.says("Why?", thread=member.says("NaN", addressed=False))
    assert "root_id" not in (await member.sees("Why?")).wire


async def test_more_tables_than_a_card_holds_come_as_text(world, lin):
    world.model.will("\n\n".join(f"| run | loss |\n|---|---|\n| r{n} | 0.{n} |" for n in range(5)))
    assert (await lin.asks("Compare", "r4 | 0.4")).wire["msg_type"] == "post"


async def test_a_send_shows_once_whatever_becomes_of_it(world, feishu, lin):
    feishu.tokens.clear()
    feishu.faults["send"] += [ApiError(230099), "lose the answer", ApiError(230099)]
    world.model.will("**Once** only")
    await lin.asks("Go", "Once only")
    await world.advance(15)
    world.model.will("Tell <at id=all></at> ![plot](https://x.example/a.png)")
    await lin.asks("Again", "<at")
    assert lin.screen.count("Once") == 1

    feishu.faults["send"].append(ApiError(230028))
    await lin.asks("Call me", "content check")
    world.home.quest(1).mkdir(parents=True, exist_ok=True)
    (world.home.quest(1) / "fake.png").write_bytes(b"no picture")
    (world.home.quest(1) / "real.png").write_bytes(b"\x89PNG")
    assert (await lin.asks("/file fake.png", "fake.png")).file == b"no picture"
    lin.says("/file real.png")
    await until(lambda: lin.messages[-1].wire["msg_type"] == "image")


async def test_a_muted_group_is_reported_elsewhere(world, feishu, lin):
    await (member := feishu.phone(lin.account, "oc_lab")).asks("Begin", "Heard")
    feishu.faults["send"].append(ApiError(230035))
    member.says("More")
    await lin.sees("muted")


async def test_a_burst_keeps_to_the_rate(world):
    feishu = await world.add(Feishu(flood_control=True))
    await world.start()
    phone = feishu.phone(feishu.account(0))
    for number in range(7):
        phone.says(f"/nosuch{number}")
    await phone.sees("nosuch6")
    assert feishu.refused == []


async def test_a_preview_becomes_the_answer_or_is_recalled(world, feishu, lin):
    async def begin(text):
        world.model.will(reply := Writing(f"{text} is ", "good."))
        lin.says("Well?")
        await previewed(lin, text)
        await world.settle()
        return reply, next(iter(feishu.unfinished))

    reply, card = await begin("Loss")
    feishu.faults["edit"].append("lose the answer")
    reply.ends()
    assert (await lin.sees("Loss is good.")).id == card
    await world.advance(15)

    reply, card = await begin("Recall")
    await world.advance(61)  # Its reader has left, and an edit would not ring.
    reply.ends()
    assert (await lin.sees("Recall is good.")).id != card
    await until(lambda: not feishu.unfinished)
    assert lin.screen.count("is good.") == 2 and feishu.refused == []


async def test_a_repeated_answer_does_not_take_the_next_answers_card(world, feishu, lin):
    first = world.model.holds("First answer")
    second = world.model.holds(writing := Writing("Second ", "answer"))
    lin.says("One")
    await first.reached()
    lin.says("Two")
    await world.settle()
    feishu.faults["send"] += ["lose the answer", ApiError(230020)]  # The next try must wait.
    first.open()
    await until(lambda: not feishu.faults["send"])
    second.open()
    await previewed(lin, "Second")
    writing.ends()
    await lin.sees("Second answer")
    assert lin.screen.count("First answer") == 1


async def test_a_turn_without_an_answer_leaves_no_card(world, feishu, lin):
    world.model.will(looking := Writing("Let me look.", calls=[("read", {"path": "a"})]), "", "")
    lin.says("Well?")
    await previewed(lin, "Let me look")
    looking.ends()
    await until(lambda: not feishu.unfinished)


async def test_a_crash_leaves_no_half_answer(world, feishu):
    await world.spawn()
    world.model.will(Writing("Half of ", "it."))
    (phone := feishu.phone(feishu.account(0))).says("Go")
    await previewed(phone, "Half")
    await until(lambda: "preview:" in str(world.sql("SELECT * FROM connector_state")))
    await world.kill()
    await world.start()
    await phone.sees("Heard: Go")
    await until(lambda: not feishu.unfinished)


async def test_setup_makes_the_app_from_a_scan(world, feishu):
    world.env["QUESTGATE_SERVER__PORT"] = str(world.config["server"]["port"])
    address = {"QUESTGATE_CONNECTORS__FEISHU__BASE_URL": feishu.url}
    async with terminal(world, "setup", "--connector", "feishu", **address) as seat:
        await seat.answers("Your choice", "later")
        await seat.answers("App ID", "")
        await seat.answers("App Secret", "")
        await seat.sees("█")
        await seat.sees("accepts the bot questgate")
        await feishu.phone(feishu.account(0)).sees("this is its test message", 60)
    table = saved(world)["connectors"]["feishu"]
    assert (table["app_id"], table["secret"], table["owner"]) == (APP_ID, SECRET, feishu.account(0))


@pytest.mark.parametrize(("secret", "level"), [(SECRET, "ok"), ("a-mistaken-secret", "fail")])
async def test_doctor_tries_the_credentials_and_opens_no_socket(world, feishu, secret, level):
    world.config["connectors"]["feishu"]["secret"] = secret
    world.save_config()
    (found,) = [each for each in await run_all(world.home) if each.check == "feishu"]
    assert found.level.startswith(level) and not feishu.calls["endpoint"]


async def test_doctor_names_a_permission_that_is_not_granted(world, feishu):
    feishu.scopes["im:message.p2p_msg:readonly"] = 2
    world.save_config()
    (found,) = [each for each in await run_all(world.home) if each.check == "feishu"]
    assert found.level.startswith("fail")
    assert "permissions im:message.p2p_msg:readonly." in say(found.cause, "en")


async def test_a_scan_with_lark_goes_on_at_its_own_host(world, feishu, monkeypatch):
    async def guide(step):
        return ""

    lark = await Feishu().start()
    feishu.brand = lark.brand = "lark"
    feishu.login = deque(["invalid_grant"])
    monkeypatch.setattr(login, "FEISHU", feishu.url)
    monkeypatch.setattr(login, "LARK", lark.url)
    try:
        found = await login.log_in(FeishuSettings(base_url=feishu.url), guide)
    finally:
        await lark.stop()
    assert (found["app_id"], found["base_url"]) == (APP_ID, lark.url) and not lark.login
