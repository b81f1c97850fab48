"""The API as a script uses it."""

import pytest

from core.people.tokens import Scope
from tests.console.client import Client, upload
from tests.console.scene import parked
from tests.council.actors import Actors
from tests.simulators.model import call, failure
from tests.simulators.server import until
from tests.simulators.telegram import ApiError


def texts(transcript):
    return [entry["text"] for entry in transcript["items"]]


async def test_a_script_starts_a_quest_follows_it_and_steers_it(world, ann, api):
    gate = world.model.holds("The baseline **holds**.")
    quest = await api.post("/quests", goal="Check the baseline")
    assert (quest["id"], quest["state"], quest["mode"]) == (1, "working", "copilot")
    async with api.stream("/quests/1/events") as event:
        gate.open()
        assert "<strong>holds</strong>" in (await event("message", kind="reply"))["html"]
        assert (await event("quest", state="parked"))["latest"] == "The baseline **holds**."
        await ann.sees("The baseline holds.")

        paused = await api.post("/quests/1/control", action="pause")
        assert paused["quest"]["state"] == "paused"
        assert "paused" in (await api.post("/quests/1/messages", text="And seed 2?"))["replies"][0]
        await api.post("/quests/1/control", action="resume")
        await event("message", kind="reply")
        assert "And seed 2?" in world.model.requests[-1].text

        assert (await api.call("DELETE", "/quests/1"))["quest"] is None
        await event("deleted", id=1)


async def test_a_stream_that_broke_misses_nothing(api):
    await api.post("/quests", goal="One")
    async with api.stream("/quests/1/events", after="0_0") as event:
        await event("message", text="One")
        await event("quest", state="parked")
    await api.post("/quests/1/messages", text="Two")
    await parked(api, 1)
    async with api.stream("/quests/1/events", after=event.last_id) as again:
        await again("quest")
    assert [each["text"] for each in again.seen[:-1]] == ["Two", "Heard: Two"]


async def test_a_message_goes_to_the_quest_named_and_leaves_the_current_one_alone(api):
    for goal in ("First", "Second"):
        await parked(api, (await api.post("/quests", goal=goal))["id"])
    await api.post("/quests/1/messages", text="More on the first")
    await parked(api, 1)
    assert texts(await api.get("/quests/1/messages"))[-1] == "Heard: More on the first"
    assert "More on the first" not in texts(await api.get("/quests/2/messages"))
    assert (await api.get("/me"))["current_quest"] == 2


async def test_a_retried_request_acts_once(world, api):
    for _ in range(2):
        assert (await api.post("/quests", id="a", goal="Once"))["id"] == 1
        await api.post("/quests", goal="")
        await parked(api, 1)
        await api.post("/quests/1/messages", id="b", text="Only once")
    await parked(api, 1)
    assert texts(await api.get("/quests/1/messages")).count("Only once") == 1


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/quests", {"mode": "autonomous"}, "Say what the goal is"),
        ("/quests", {"goal": "x", "dir": "/no/such place"}, "There is no folder /no/such place"),
        ("/quests", {"gaol": "x"}, "gaol"),
        ("/quests/1/messages", {"text": "/staus"}, "Did you mean /status?"),
        ("/quests/1/messages", {"text": " "}, "nothing to send"),
        ("/quests/1/control", {"action": "explode"}, "action"),
        ("/quests/1/control", {"action": "approve"}, "Nothing is waiting"),
    ],
)
async def test_a_refusal_names_its_cause_and_changes_nothing(api, path, body, cause):
    await api.post("/quests")
    before = await api.get("/chat"), await api.get("/quests")
    status, answer = await api.attempt("POST", path, body)
    assert status == 400 and cause in answer
    assert (await api.get("/chat"), await api.get("/quests")) == before


async def test_sentences_follow_accept_language(world, api):
    await api.post("/quests")
    chinese = Client(world, **{"Accept-Language": "zh-CN,zh;q=0.9"})
    assert (await chinese.get("/quests/1"))["status"] == "已挂起"
    assert "你没有任务 9" in (await chinese.attempt("GET", "/quests/9"))[1]


async def test_lists_are_paged_without_gaps_or_repeats(world, api):
    for number in range(7):
        await api.post("/quests")
        await api.post("/quests/1/messages", text=f"Line {number} 100%")
        await parked(api, 1)
    seen, query = [], {}
    while not seen or query["before"]:
        page = await api.get("/quests", limit=3, **query)
        seen, query = seen + [each["id"] for each in page["items"]], {"before": page["next"]}
    assert seen == [1, 7, 6, 5, 4, 3, 2]
    for search, found in {"LINE 0": 1, "0%": 1, "%%": 0, "_": 0}.items():
        assert len((await api.get("/quests", search=search))["items"]) == found
    assert (await api.get("/quests", state="done"))["items"] == []

    for path in ("/quests/1/messages", "/chat"):
        whole = texts(await api.get(path, limit=200))
        backward, page = [], await api.get(path, limit=4)
        while page["items"]:
            backward, page = (
                texts(page) + backward,
                await api.get(path, before=page["before"], limit=4),
            )
        forward, page = [], await api.get(path, after="0_0", limit=4)
        while page["items"]:
            forward, page = forward + texts(page), await api.get(path, after=page["after"], limit=4)
        assert backward == forward == whole and "Heard: Line 6 100%" in whole


async def test_a_question_is_answered_by_number(world, api):
    asking = call(
        "artifact_interact", kind="decision_request", message="Which?", options=["A", "B"]
    )
    world.model.will(asking)
    await api.post("/quests", goal="Choose")
    (question,) = (await parked(api, 1))["questions"]
    assert question["options"] == ["A", "B"]
    outcome = await api.post(f"/quests/1/questions/{question['id']}", text="2")
    assert outcome["replies"] == ["Noted: B"] and not outcome["quest"]["questions"]


async def test_a_log_is_followed_in_whole_lines_and_read_from_its_end(world, api):
    script = r"printf 'one\n10%%\r50%%'; until [ -e go ]; do sleep .05; done; echo; seq 99999"
    await api.post("/chat", text=f"/run {script}")
    log = await api.get("/jobs/1/log", start=0, wait=30)
    assert (log["text"], log["unfinished"], log["live"]) == ("one\n", "50%", True)
    (world.home.quest(1) / "go").touch()
    text = log["text"]
    while log["live"] or log["end"] < log["size"]:
        log = await api.get("/jobs/1/log", start=log["end"], wait=30)
        text += log["text"]
    assert text.split() == ["one", "50%", *map(str, range(1, 100_000))]
    tail = (await api.get("/jobs/1/log", limit=1024))["text"].split()
    assert tail == [str(n) for n in range(100_000 - len(tail), 100_000)]


async def test_curves_reach_the_end_of_a_running_jobs_long_log(world, api):
    lines = "seq 50000 | sed 's|.*|step=& loss=0.5|'; echo step=50001 loss=0.25; touch printed"
    await api.post("/chat", text=f"/run {lines}; sleep 600")
    await until((world.home.quest(1) / "printed").exists)
    (panel,) = (await api.get("/jobs/1/curves"))["panels"]
    (line,) = panel["lines"]
    assert (line["label"], line["xs"][-1], line["ys"][-1]) == ("loss", 50001, 0.25)


async def test_files_stay_inside_the_quest(world, api):
    await api.post("/quests", goal="Read", files=[upload("../notes 中.md", b"# Hi <b>")])
    await parked(api, 1)
    name = "userfiles/notes_中.md"
    assert (await api.get("/quests/1/text", path=name))["html"] == "<h1>Hi &lt;b&gt;</h1>\n"
    assert await api.get("/quests/1/download", path=name) == b"# Hi <b>"
    (world.home.quest(1) / "link").symlink_to(world.home.path)
    for route in ("files", "text", "download"):
        for path in ("../..", "link", "link/key", str(world.home.config)):
            status, why = await api.attempt("GET", f"/quests/1/{route}", query={"path": path})
            assert status == 400 and "outside" in why
        assert (await api.attempt("GET", f"/quests/1/{route}", query={"path": "no"}))[0] == 404


async def test_a_long_text_and_a_large_folder_come_in_parts(world, api):
    await api.post("/quests")
    (folder := world.home.quest(1) / "z").mkdir(parents=True)
    for name in "cab":
        (folder.parent / name).write_text("汉" * 50_000)
    first = await api.get("/quests/1/files", limit=2)
    rest = await api.get("/quests/1/files", before=first["next"])
    assert [each["name"] for each in first["items"] + rest["items"]] == list("zabc")
    part = await api.get("/quests/1/text", path="a")
    last = await api.get("/quests/1/text", path="a", start=part["next"])
    assert part["text"] + last["text"] == "汉" * 50_000 and last["next"] is None


async def test_the_outbox_gives_reasons_and_retries(world, telegram, ann, api):
    telegram.faults["sendMessage"].append(ApiError("Bad Request: odd"))
    await world.notify("Epoch 3")
    await ann.sees("could not be delivered")
    (failed,) = (await api.get("/outbox", state="failed"))["items"]
    assert (failed["text"], failed["connector"]) == ("Epoch 3", "telegram")
    assert "odd" in failed["reason"].lower()
    assert (await api.get("/outbox/troubles"))["items"][0]["pushes"] == 1
    async with api.stream("/events") as event:
        await api.post(f"/outbox/{failed['id']}/retry")
        await ann.sees("Epoch 3")
        while (await api.get("/outbox"))["items"]:
            await event("change", what="outbox")
    assert (await api.attempt("POST", f"/outbox/{failed['id']}/retry"))[0] == 400


async def test_another_person_sees_and_changes_nothing_of_mine(world, ann, labmate, api):
    theirs = Client(world, world.token(subject=2))
    async with theirs.stream("/events") as event:
        await api.post("/chat", text="/run echo private")
        await api.post("/notify", text="Private", files=[upload("a.txt", b"private")])
        await ann.sees("Private")
        await theirs.post("/quests", goal="Theirs")
        await event("change", what="quest", id=2)
    assert {"what": "quest", "id": 1} not in event.seen
    assert [each["id"] for each in (await theirs.get("/quests"))["items"]] == [2]
    for path, query in {"/chat": {}, "/outbox": {"state": "all"}}.items():
        assert "rivate" not in str(await theirs.get(path, **query))
    mine = (await api.get("/outbox", state="all"))["items"][-1]
    (file,) = [f for entry in (await api.get("/chat"))["items"] for f in entry["files"]]
    assert await api.get(file["url"].removeprefix("/api")) == b"private"
    assert (await theirs.attempt("GET", file["url"].removeprefix("/api")))[0] == 404
    assert (await theirs.attempt("POST", f"/outbox/{mine['id']}/retry"))[0] == 404

    programs = [Client(world, world.token(scope, 1)) for scope in (Scope.JOB, Scope.AGENT)]
    for method, pattern, operation in await api.operations():
        path = pattern.format_map({each["name"]: 1 for each in operation["parameters"]})[4:]
        if operation["x-who"] == "owner":
            assert (await theirs.attempt(method, path))[0] == 403, pattern
        elif "{quest}" in pattern or "{job}" in pattern:
            assert (await theirs.attempt(method, path))[0] == 404, pattern
        for program in programs if pattern != "/api/notify" else ():
            assert (await program.attempt(method, path))[0] == 403, pattern
    for program in (*programs, theirs):
        assert (await world.http("GET", "/metrics", program.token))[0] == 403


async def test_councils_and_their_runs_are_each_persons_own(world, api):
    Actors(world.model)
    persona = (await api.get("/personas/scholar"))["persona"] | {"id": "private"}
    await api.call("PUT", "/personas/private", persona)
    theirs = Client(world, world.token(subject=2))
    async with theirs.stream("/events") as event:
        await api.post("/council-runs", question="A private question")
        await until(lambda: world.sql("SELECT 1 FROM council_runs WHERE state = 'waiting'"), 60)
        await theirs.post("/quests")
        await event("change", what="quest", id=2)
    assert {each["id"] for each in event.seen} <= {2, None}
    for path in ("/councils", "/personas", "/council-runs"):
        assert "private" not in str(await theirs.get(path))
    assert (await theirs.attempt("GET", "/council-runs/1"))[0] == 404
    asked = {"question": "Mine?", "quest": 1}
    assert await theirs.attempt("POST", "/council-runs", asked) == (404, "You have no quest 1.")


async def test_a_past_turn_is_shown_with_the_conversation_that_it_had(world, ann, api):
    for text in ("filler " * 500, "filler " * 500, "filler " * 500, "Use seed 7"):
        await ann.asks(text, "Heard")
    world.model.will(failure(400, "context_length_exceeded"), "The summary")
    for text in ("Use Adam", "Go on", "Later"):
        await ann.asks(text, f"Heard: {text}")

    async def blocks(turn):
        found = await api.get(f"/quests/1/prompts/{turn}")
        return {block["name"]: block["text"] for block in found["blocks"]}

    first, before, after = await blocks(1), await blocks(5), await blocks(6)
    assert "conversation" not in first and first["message"].startswith("filler")
    assert before["conversation"].endswith("\n\nUse seed 7\nassistant: Heard: Use seed 7")
    assert before["conversation"].startswith("user: [It is") and before["message"] == "Use Adam"
    assert after["conversation"].startswith("summary: ") and "The summary" in after["conversation"]
    assert after["conversation"].endswith("Heard: Use Adam") and after["message"] == "Go on"


async def test_the_owner_sees_a_stranger_ask_and_admits_them(world, telegram, api):
    stranger = telegram.phone(telegram.account(7))
    async with api.stream("/events") as event:
        stranger.says("Hello?")
        while not (waiting := (await api.get("/pairings"))["items"]):
            await event("change", what="connectors")
    await api.post("/pair", code=waiting[0]["code"], name="Bo")
    await stranger.sees("You are in")
    assert "Bo" in [each["name"] for each in (await api.get("/people"))["items"]]
    assert (await api.get("/pairings"))["items"] == []


async def test_a_gateway_that_only_chats_does_not_load_the_api(world, owner):
    await world.spawn(PYTHONPROFILEIMPORTTIME="1")
    await owner.asks("Hello", "Heard")
    imported = world.log.read_text()
    assert "gateway.http.console" in imported and "gateway.http.routing" not in imported
