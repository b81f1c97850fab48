"""What is particular to Slack."""

import asyncio
import json
import re
import subprocess
import sys

import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.models.blocks import Block
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from connectors import entities
from connectors.setup import Problem
from connectors.slack import blocks, composer
from connectors.slack.settings import SlackSettings
from connectors.slack.setup import MANIFEST, NEW_APP, SETUP
from core.messaging.messages import Button
from tests.chaos.wires import cut
from tests.setup.terminal import terminal
from tests.simulators.model import call
from tests.simulators.server import until
from tests.simulators.slack import APP_TOKEN, BOT_TOKEN, ApiError, Slack

QUESTION = call(
    "artifact_interact", kind="decision_request", message="Go on?", options=["Yes", "No"]
)


@pytest.fixture
async def slack(world):
    return await world.add(Slack())


@pytest.fixture
def ann(slack):
    return slack.phone(slack.account(0))


async def lose_the_answer(request):
    cut(request)


async def test_the_makers_sdk_works_with_the_simulator(slack, ann):
    api = AsyncWebClient(BOT_TOKEN, f"{slack.url}/api/")
    client, requests = SocketModeClient(APP_TOKEN, web_client=api), asyncio.Queue()
    api.proxy = client.proxy = None

    async def acknowledge(_, request):
        await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        requests.put_nowait(request)

    client.socket_mode_request_listeners.append(acknowledge)
    await client.connect()
    try:
        ann.says("a < b")
        event = (await requests.get()).payload["event"]
        assert (event["text"], event["user"]) == ("a &lt; b", ann.account)
        await until(lambda: not slack.has_backlog())
    finally:
        await client.close()
    channel = (await api.conversations_open(users=ann.account))["channel"]["id"]
    part = entities.formatted("Quest", "**a** [b](https://x.example)\n```\nc\n```", True)
    ours = blocks.content(part, [Button("L" * 99, "/yes")], "note")["blocks"]
    parsed = Block.parse_all(ours)
    assert [block.to_dict() for block in parsed] == ours  # The SDK validates as it writes.
    tag = {"event_type": "t", "event_payload": {"key": "k"}}
    await api.chat_postMessage(channel=channel, text="x", blocks=parsed, metadata=tag)
    await api.files_upload_v2(channel=channel, filename="a.csv", content="1,2")
    await ann.sees("a.csv")
    assert [(m.text, m.file) for m in ann.messages] == [("Quest\na b\nc", None), ("", b"1,2")]
    for n in range(30):
        ann.says(str(n))
    pages = await api.conversations_history(channel=channel, include_all_metadata=True)
    history = [message async for page in pages for message in page["messages"]]
    assert len(history) == 33 and history[-2]["metadata"] == tag
    with pytest.raises(SlackApiError, match="channel_not_found"):
        await api.chat_postMessage(channel="C0", text="x")


async def test_commands_and_text_arrive_as_they_were_typed(world, slack, ann):
    await world.start()
    typed = "Run train.py && cat <in >out &amp; see https://x.example/?a=1&b=2 <!channel>"
    await ann.asks(typed, f"Heard: {typed}")
    ann.commands("list")
    await ann.sees("Run train.py")
    ann.sends(" /lst")
    await ann.sees("!list")
    ann.forwards("Bob", "!stop")
    await ann.sees("Heard")
    assert "[Forwarded from Bob]\n> !stop" in world.model.requests[-1].last
    ann.forwards("Grafana", "", comment="Why?")
    await ann.sees("Heard")
    assert "An alert" in world.model.requests[-1].last
    assert len(world.model.requests) == 3 and slack.refused == []


LONG_ADDRESS = "https://files.example/" + "weights/" * 12 + "last.pt?a=1&b=2"


@pytest.mark.parametrize(
    ("typed", "run"),
    [
        ("!run echo train.py git@lab.com:a/b *ckpt* _a_ __init__.py ~/a ~b~ && : <in 2>&1", None),
        (f"!run echo '{LONG_ADDRESS}' '&amp;' `date`", None),
        ("!run echo 🚀 host:100:200 s:a:b", None),
        ("!run `echo *.py`", "echo *.py"),
        ("!run --name a ```echo 1\necho train.py```", "echo 1\necho train.py"),
        ("`!run echo a`", "echo a"),
        ("!run\xa0echo “a b” —lr", 'echo "a b" --lr'),
    ],
)
async def test_run_runs_what_was_typed(world, ann, typed, run):
    await world.start()
    await ann.asks(typed, "ob 1")
    assert world.sql("SELECT command FROM jobs") == [(run or typed.removeprefix("!run "),)]


@pytest.mark.parametrize(
    ("sent", "text", "links"),
    [
        ("<https://a.example/b/c.git|a.example/b/c.git>", "https://a.example/b/c.git", ()),
        ("<https://a.example/b/c/d|a.example/b/…/d>", "https://a.example/b/c/d", ()),
        ("<https://a.example|see more…>", "see more…", ("[see more…](https://a.example)",)),
        ("<tel:5550100|555-0100> <!here> <#C1|lab>", "555-0100 @here #lab", ()),
        ("!data/a.csv is missing", "!data/a.csv is missing", ()),
        ("*!log 3*", "/log 3", ()),
        ("`!stop` does what?", "`!stop` does what?", ()),
    ],
)
def test_links_and_marks(sent, text, links):
    typed = composer.typed(sent)
    assert (composer.with_slash(typed.text), typed.links) == (text, links)


async def test_our_hints_have_a_bang_and_nobody_elses_words_change(world, slack, ann):
    await world.start()
    await ann.asks("!run echo /kill /log; sleep 60", "ob 1")
    sure = await ann.asks("!kill 1", "!kill 1 yes")
    assert "echo /kill /log" in sure.text
    await ann.asks("!kill 1 yes", "killed")
    await ann.asks("!help", "!status")
    assert not re.search(r"(?<!\S)/[a-z]", ann.screen.replace("/kill /log", ""))
    await ann.asks("!every day 08:00 !jobs", "/jobs")
    await ann.asks("!link", "\n/link ")  # It is for another platform.


async def test_a_digest_keeps_its_hints_apart_from_its_logs(world, slack, ann):
    await world.start()
    await ann.asks("!run sleep 60 # /kill", "ob 1")
    slack.closed[ann.channel] = "restricted_action"
    for command in ("!kill 1", "!lst"):
        ann.says(command)
        await until(lambda: not slack.has_backlog())
        await world.settle()
    slack.closed.clear()
    digest = await ann.asks("!jobs", "!list")
    assert "!kill 1 yes" in digest.text and "# /kill" in digest.text


async def test_a_command_that_would_not_work_as_shown_has_a_footnote(world, slack, ann):
    await world.start()
    await until(lambda: world.services.connectors["slack"]._sender.commands)
    world.model.will("Send /resume later")
    assert "!resume" in (await ann.asks("Go", "Send /resume later")).wire["footnote"]
    assert not (await ann.asks("!lst", "!list")).wire["footnote"]
    room = slack.phone(ann.account, group="C1")
    assert "@mention" in (await room.asks("!lst", "!list")).wire["footnote"]


async def test_a_models_words_ping_nobody_and_its_addresses_can_be_clicked(world, ann):
    await world.start()
    words = "<!channel> @here <@U1> :a: ~a~ (https://a.example/b_c?d=1&e=2). "
    world.model.will(f"{words}`https://code.example`")
    wire = (await ann.asks("Go", words)).wire
    (section,) = wire["blocks"][0]["elements"]
    marked = [(each["type"], each["url"]) for each in section["elements"] if each["type"] != "text"]
    assert marked == [("link", "https://a.example/b_c?d=1&e=2")]
    assert wire["text"].startswith("&lt;!channel&gt;") and wire["mrkdwn"] is False


async def test_a_reply_to_a_file_reaches_its_quest(world, slack, ann):
    slack.scan_seconds = 0.3
    await world.start()
    world.model.will(call("write", path="a.csv", content="1,2"), "Done")
    await ann.asks("First", "Done")
    ann.says("!file a.csv")
    await until(lambda: ann.messages[-1].file)
    file = ann.messages[-1]
    await ann.asks("!new Second", "Heard: Second")
    ann.says("Explain this", reply_to=file)
    assert (await ann.sees("Explain this")).text.startswith("#1 First")


async def test_slackbot_is_no_stranger_and_a_refused_socket_is_reported(world, slack, ann, caplog):
    await world.start()
    slackbot = slack.phone("USLACKBOT")
    slackbot.sends("You have been removed from #lab")
    await ann.asks("Hello", "Heard")
    await world.settle()
    assert slackbot.messages == []
    slack.renew_socket("too_many_websockets")
    await ann.asks("Again", "Heard: Again")
    assert "too_many_websockets" in caplog.text


async def test_channels_threads_and_buttons(world, slack):
    room = slack.phone(slack.account(0), group="C1")
    await world.start()
    chatter = room.sends("Lunch?")
    world.model.will(QUESTION)
    room.says("Train")
    question = await room.sees("Go on?")
    await room.asks("/new Another", "Heard: Another")
    room.says("2", reply_to=question)
    await room.sees("] No")
    thread = slack.phone(slack.account(0), group="C1", thread=chatter["ts"])
    world.model.will(QUESTION)
    thread.says("/new Evaluate")
    thread.taps(await thread.sees("Go on?"), "Yes")
    await thread.sees("] Yes")
    assert "Evaluate" not in room.screen and "Lunch" not in world.model.requests[0].text


async def test_what_slack_stopped_repeating_is_read_from_its_history(world, slack, ann):
    room = slack.phone(ann.account, group="C1")
    thread = slack.phone(ann.account, group="C1", thread=room.says("Too early")["ts"])
    slack.give_up_repeating()
    await world.start()
    await ann.asks("Before", "Heard: Before")
    await thread.asks("/new Old thread", "Heard")
    await world.stop()
    ann.says("/new First")
    for n in range(45):
        room.sends(f"Chatter {n}")
    thread.says("In the thread")
    (bob := slack.phone(slack.account(1))).says("A new chat")
    slack.give_up_repeating()
    slack.faults["conversations.history"].append(ApiError("ratelimited", 429))
    await world.start()
    await thread.sees("In the thread")
    await bob.sees("Heard: A new chat")
    slack.renew_socket()
    await until(lambda: slack.calls["users.conversations"] == 3)
    await ann.asks("Last", "Last")
    mail = " ".join(text for (text,) in world.sql("SELECT text FROM mail"))
    assert mail.count("Before") == mail.count("In the thread") == 1 and "First" in mail
    assert "Too early" not in mail and "Chatter" not in mail


async def test_what_was_passed_over_is_not_run_at_the_next_connection(world, slack, ann):
    room = slack.phone(ann.account, group="C1")
    await world.start()
    await ann.asks("!jobs", "no jobs")
    uninvited = {"type": "message", "user": ann.account, "text": "<@UBOT> !run echo uninvited"}
    slack.history["C1"].append(uninvited | {"ts": slack.stamp()})  # No event tells of it.
    slack.write("C1", {"user": "UBOT", "subtype": "channel_join", "text": "has joined"})
    forgetful = room.sends("!run echo edited")
    room.edits(forgetful, "@questgate !run echo edited")
    await room.sees("not acted on")
    slack.renew_socket()
    await until(lambda: slack.calls["users.conversations"] == 2)
    await ann.asks("!jobs", "no jobs")
    assert world.sql("SELECT command FROM jobs") == []


async def test_a_send_whose_answer_is_lost_shows_once(world, slack, ann):
    await world.start()
    world.model.will(call("write", path="a.csv", content="1,2"), "Done")
    await ann.asks("Go", "Done")
    await world.settle()
    slack.faults["chat.postMessage"].append(lose_the_answer)
    await world.notify("Only once")
    await ann.sees("Only once")
    await world.restart()
    slack.faults["files.completeUploadExternal"].append(lose_the_answer)
    ann.says("/file a.csv")
    await world.advance(10)
    await until(lambda: any(message.file for message in ann.messages))
    await world.advance(10)
    await ann.asks("End", "Heard: End")
    assert ann.screen.count("Only once") == sum(bool(m.file) for m in ann.messages) == 1


async def test_a_lost_answer_is_looked_for_beyond_a_short_page(world, slack, ann):
    async def bury(*arguments):
        for number in range(50):
            slack.write(ann.channel, {"user": "UOTHERBOT", "bot_id": "B2", "text": str(number)})
        await lose_the_answer(*arguments)

    await world.start()
    await ann.asks("Go", "Heard")
    await world.settle()
    slack.faults["chat.postMessage"].append(bury)
    await world.notify("Only once")
    await ann.sees("Only once")
    await ann.asks("End", "Heard: End")
    await world.advance(15)
    await world.settle()
    assert ann.screen.count("Only once") == 1


async def test_a_preview_gives_way_to_the_answer_and_a_stale_one_is_removed(world, slack, ann):
    tag = {"event_type": "questgate_preview", "event_payload": {"key": "old"}}
    stale = blocks.content(entities.formatted("", "Half an ans", False))
    slack.write(ann.channel, stale | {"user": "UBOT", "bot_id": "B1", "metadata": tag})
    await world.start()
    world.model.will(call("bash", command="until [ -e go ]; do sleep .05; done"), "Finished")
    ann.says("Go")
    await until(lambda: any("Step 1" in frame for frame in ann.previews))
    (world.home.quest(1) / "go").touch()
    await ann.sees("Finished")
    await until(lambda: ann.draft is None)


async def test_voice_and_a_file_that_is_stored_elsewhere(world, slack, ann):
    await world.start()
    heard = {"status": "complete", "preview": {"content": "Lower the rate", "has_more": False}}
    ann.sends_file("audio_message.m4a", b"sound", "voice", transcription=heard)
    await ann.sees("Heard")
    assert "Lower the rate" in world.model.requests[0].last
    file = ann.sends_file("plan.doc", b"words")["files"][0]
    elsewhere = await type(slack)().start()
    slack.files[file["id"]][0]["url_private"] = f"{elsewhere.url}/api/auth.test"
    await ann.sees("outside Slack")
    await elsewhere.stop()
    assert not elsewhere.calls


async def test_a_closed_channel_is_reported_in_the_direct_chat(world, slack, ann):
    room = slack.phone(ann.account, group="C1")
    await world.start()
    gate = world.model.holds(QUESTION)
    room.says("Train")
    await gate.reached()
    slack.closed["C1"] = "not_in_channel"
    gate.open()
    await ann.sees("not_in_channel")


async def test_the_check_names_what_is_wrong(slack):
    async def check(**changes):
        return await SETUP.check(SlackSettings(**slack.settings() | changes))

    assert "@questgate in The Lab" in (await check()).en
    for key, token in {"app_token": "xapp-mistaken", "bot_token": "xoxb-mistaken"}.items():
        with pytest.raises(Problem, match=f"connectors.slack.{key}"):
            await check(**{key: token})
    slack.scopes.remove("files:read")
    with pytest.raises(Problem, match="files:read"):
        await check()


async def test_setup_gives_the_manifest_and_doctor_proves_the_tokens(world, slack, ann):
    assert json.loads(URL(NEW_APP).query["manifest_json"]) == MANIFEST
    table = world.config["connectors"].pop("slack")
    del world.config["model"]
    world.save_config()
    address = f"connectors.slack.base_url={table['base_url']}"
    async with terminal(world, "setup", "--connector", "slack", "--set", address) as seat:
        await seat.answers("Your choice", "later")
        await seat.sees("manifest_json")
        await seat.answers("App token", APP_TOKEN)
        await seat.answers("Bot token", BOT_TOKEN)
        await seat.sees("@questgate in The Lab")
        await seat.sees("open the bot under Apps")
        offer = await ann.asks("Hello", "questgate pair")
        await seat.answers("The code", re.search(r"questgate pair ([\w-]+)", offer.text)[1])
        await ann.sees("test message")
        await seat.answers("Run the gateway here now?", "n")
        assert await seat.process.wait() == 0
    assert "@questgate in The Lab" in (await world.cli("doctor"))[1]


def test_a_gateway_without_slack_loads_none_of_it():
    code = "import sys, gateway.app; sys.exit(any('slack' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_odd_events_and_edits_hold_nothing_up(world, slack, ann):
    await world.start()
    gate = world.model.holds("Working on 8")
    first = ann.says("Use 8 layers")
    await gate.reached()
    odd = {"type": "message", "channel": ann.channel, "user": ann.account, "text": "Odd"}
    for event in (None, [], odd, odd | {"ts": "x"}, odd | {"ts": "1.1", "text": 7}):
        slack.push("events_api", {"type": "event_callback", "event": event})
    slack.announce(ann.channel, first | {"type": "app_mention"})
    ann.sends("has joined", subtype="channel_join")
    ann.edits(first, "Use 12 layers")
    await ann.sees("as a correction")
    gate.open()
    await ann.sees("12 layers")
    await until(lambda: not slack.has_backlog())
    assert len(world.model.requests) == 2


async def test_a_burst_keeps_within_the_rate_and_a_refusal_loses_nothing(world):
    slack = await world.add(Slack(flood_control=True))
    ann = slack.phone(slack.account(0))
    await world.start()
    slack.faults["chat.postMessage"].append(ApiError("msg_blocks_too_long"))
    words = [f"w{n}" for n in range(1400)]
    world.model.will(" ".join(words))
    await ann.asks("Go", words[-1])
    assert [word for word in ann.screen.split() if word[0] == "w"] == words
    assert slack.refused == ["chat.postMessage: msg_blocks_too_long"]
