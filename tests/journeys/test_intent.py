"""An action goes to the quest that was in view, and only what was meant as one is a command."""

import pytest

from core.quests import answers
from core.quests.answers import Ambiguous
from tests.console.client import Client
from tests.console.scene import parked
from tests.council.actors import Actors
from tests.messaging.test_digests import hold_back, release
from tests.simulators.model import batch, call
from tests.simulators.qq import QQ
from tests.simulators.server import until

DATASETS, DELETION = ["CIFAR-10", "ImageNet"], ["Yes, delete them all", "Keep them"]
FROM_BOB = {"type": "user", "date": 0, "sender_user": {"id": 5, "first_name": "Bob"}}


def asking(message, options):
    return call("artifact_interact", kind="decision_request", message=message, options=options)


async def quest_that(world, phone, goal, question=None):
    """Start a quest whose agent asks this question or only replies, and return what it said."""
    world.model.will(question or f"{goal} waits.")
    return await phone.asks(f"/new {goal}", "\n1. " if question else f"{goal} waits.")


@pytest.fixture
async def api(world, ann):
    await ann.asks("/list")
    return Client(world)


async def start(world, api, goal, *questions):
    """The same through the API, so that the web chat follows the quest."""
    world.model.will(batch(*questions) if questions else f"{goal} waits.")
    await parked(api, (await api.post("/quests", goal=goal))["id"])
    await until(lambda: not world.sql("SELECT 1 FROM deliveries WHERE state = 'pending'"))


async def on_page(api, quest, text):
    status, answer = await api.attempt("POST", f"/quests/{quest}/messages", {"text": text})
    return "\n".join(answer["replies"]) if status < 300 else answer


async def open_questions(api, quest):
    return [each["text"] for each in (await api.get(f"/quests/{quest}"))["questions"]]


@pytest.mark.parametrize("typed", ["1", "/answer 1", "选第一个", "/answer CIFAR-10"])
async def test_an_answer_on_a_page_stays_with_that_quest(world, api, typed):
    await start(world, api, "Train", asking("Which data?", DATASETS))
    await start(world, api, "Tidy", asking("Delete the runs?", DELETION))
    assert "CIFAR-10" in await on_page(api, 1, typed)
    assert await open_questions(api, 1) == []
    assert await open_questions(api, 2) == ["Delete the runs?"]


async def test_a_page_without_a_question_answers_and_closes_no_other(world, api, ann):
    await start(world, api, "Train")
    await start(world, api, "Tidy", call("artifact_complete_quest", summary="Done."))
    assert "Nothing is waiting" in await on_page(api, 1, "/approve")
    assert "No question" in await on_page(api, 1, "/answer 1")
    assert (await api.attempt("POST", "/quests/1/control", {"action": "approve"}))[0] == 400
    await on_page(api, 1, "1")
    await ann.sees("Heard: 1")
    assert len(await open_questions(api, 2)) == 1


async def test_two_questions_on_one_page_are_asked_about(world, api):
    closing = call("artifact_complete_quest", summary="Done.")
    await start(world, api, "Train", asking("Which data?", DATASETS), closing)
    assert "more than one question" in await on_page(api, 1, "1")
    assert len(await open_questions(api, 1)) == 2
    assert "Noted: MNIST" in await on_page(api, 1, "/answer MNIST")


@pytest.mark.parametrize("typed", ["/log", "/plot", "/kill", "/watch saved", "/jobs"])
async def test_a_job_command_keeps_to_the_quest_in_view(world, api, ann, typed):
    first = await quest_that(world, ann, "Train")
    await ann.asks("/new", "New quest")
    await ann.asks("/run sleep 600", "started")
    said = (await on_page(api, 1, typed)).lower()
    assert "no job" in said and "sleep 600" not in said
    ann.says(typed, reply_to=first)
    assert "sleep 600" not in (await ann.sees("o job")).text


async def test_a_slow_command_keeps_to_its_quest_when_it_is_taken_up_again(ann):
    await ann.asks("/run echo mine", "started")
    ended = await ann.sees("Job 1 finished")
    await ann.asks("/new", "New quest")
    await ann.asks("/run sleep 600", "started")
    ann.says("/log", reply_to=ended)
    assert "echo mine" in (await ann.sees("Job")).text


async def test_a_reply_to_one_quests_status_steers_that_quest(world, ann):
    await quest_that(world, ann, "Train")
    await quest_that(world, ann, "Tidy")
    ann.says("/pause", reply_to=await ann.asks("/status 1", "#1 Train"))
    assert (await ann.sees("Paused")).text.startswith("#1 Train")


async def test_a_command_in_reply_to_a_deleted_quest_reaches_no_other(world, ann):
    gone = await quest_that(world, ann, "Train")
    await quest_that(world, ann, "Tidy")
    await ann.asks("/delete 1 yes", "is deleted")
    for typed in ("/done", "/run true"):
        ann.says(typed, reply_to=gone)
        await ann.sees("nothing was done")
    assert (await ann.asks("/list")).text == "▸ #2 Tidy · parked"


async def test_approve_under_one_quests_question_closes_no_other(world, ann):
    asked = await quest_that(world, ann, "Train", asking("Which data?", DATASETS))
    await quest_that(world, ann, "Tidy", call("artifact_complete_quest", summary="Done."))
    ann.says("/status 1", reply_to=asked)
    await ann.sees("Asks: Which data?")
    await ann.asks("/approve", "Nothing is waiting")


async def test_own_words_that_begin_like_a_button_stay_words(world, ann):
    await quest_that(world, ann, "Tidy", asking("Delete the runs?", DELETION))
    await quest_that(world, ann, "Plot", asking("Which quarter?", ["All", "The last"]))
    assert (await ann.asks("/answer q1 only", "Noted")).text == "#2 Plot\nNoted: q1 only"


@pytest.fixture
async def digest(world, telegram, ann):
    await hold_back(world, telegram, ann, asking("Which data?", DATASETS))
    world.model.will(asking("Delete the runs?", DELETION))
    await Client(world).post("/quests", goal="Tidy")
    await parked(Client(world), 2)
    return await release(world, telegram, ann, "Disk is fine")


async def test_a_digests_buttons_answer_each_of_its_questions(ann, digest):
    ann.taps(digest, "#1 1. CIFAR-10")
    await ann.sees("#1 Train\nNoted: CIFAR-10")
    ann.taps(digest, "#2 2. Keep them")
    await ann.sees("#2 Tidy\nNoted: Keep them")


async def test_what_could_be_for_either_quest_of_a_digest_is_asked_about(ann, digest):
    for typed in ("/stop", "/done"):
        ann.says(typed, reply_to=digest)
        await ann.sees("nothing was done")
    await ann.asks("1", "more than one question")
    which = await ann.asks("1", "more than one question")
    assert "Which data? → CIFAR-10\n/answer q1 1" in which.text and "Noted" not in ann.screen
    ann.taps(which, "CIFAR-10")
    await ann.sees("#1 Train\nNoted: CIFAR-10")


@pytest.mark.parametrize(
    ("then", "given"),
    [
        ("/answer value 2", "2"),
        ("/answer option 2", "4"),
        ("Just", "2"),
        ("Option", "4"),
        ("8", "8"),
    ],
)
async def test_a_number_that_could_be_an_option_or_itself_is_asked_about(world, ann, then, given):
    await quest_that(world, ann, "Train", asking("How many epochs?", ["2", "4", "8"]))
    await ann.asks("/answer 2", "Do you mean option 2")
    which = await ann.asks("2", "Do you mean option 2, which is “4”, or 2 itself?")
    ann.taps(which, then) if then.isalpha() else ann.says(then)
    assert (await ann.sees("Heard")).text.endswith(f'"How many epochs?"] {given}')


@pytest.mark.parametrize(
    ("options", "typed", "meaning"),
    [
        (["2", "4", "8"], "3", Ambiguous(3)),
        (["2", "4", "8"], "16", "16"),
        (["2", "4", "8"], "第二个", 2),
        (["2", "4", "8"], "“2”", "2"),
        (["训练2轮", "训练4轮"], "二", Ambiguous(2)),
        (["训练两轮", "训练四轮"], "2", Ambiguous(2)),
        (["Two epochs", "Four epochs"], "2", Ambiguous(2)),
        (["x2", "x4"], "2", Ambiguous(2)),
        (["0.1", "0.01", "1.0"], "1", Ambiguous(1)),
        (["停止", "再跑一下"], "1", 1),
        (["方案一", "方案二", "方案三"], "2", 2),
        (["方案一", "方案二", "都不要"], "3", 3),
        (["Llama 3", "Llama 1"], "1", Ambiguous(1)),
        (["1 GPU", "2 GPUs", "4 GPUs"], "2", 2),
        (["1 GPU", "2 GPUs", "4 GPUs"], "3", Ambiguous(3)),
        (["32", "64"], "2", 2),
        (["0.1", "0.2"], "2", 2),
        (["GPT-2", "BERT"], "2", 2),
        (["One", "Several"], "两个", "两个"),
        (["One", "Several"], "(2)", 2),
        ([], "2", "2"),
    ],
)
def test_what_a_typed_answer_means(options, typed, meaning):
    found = answers.read(typed, options)
    assert (type(found), found) == (type(meaning), meaning)


@pytest.mark.parametrize(("body", "given"), [({"words": "2"}, "2"), ({"option": 2}, "4")])
async def test_the_api_never_guesses_between_an_option_and_words(world, api, body, given):
    await start(world, api, "Train", asking("How many epochs?", ["2", "4", "8"]))
    for unclear in ({"text": "2"}, {}, {"option": 1, "words": "a"}, {"option": 0}):
        assert (await api.attempt("POST", "/quests/1/questions/1", unclear))[0] == 400
    assert (await api.post("/quests/1/questions/1", **body))["replies"] == [f"Noted: {given}"]


async def test_ordinary_chinese_is_talk(ann):
    for text in (
        *("先看看", "运行第二个", "完成第一个任务", "运行 3", "新建一个", "研究一下", "停止第二个"),
        *("完成任务一", "删除重复的并确认", "回答 得不错", "预算 200万", "总结两个", "恢复最新"),
        *("语言 英文", "免打扰 1 小时", "分享 baseline", "关联 database"),
    ):
        await ann.asks(text, f"Heard: {text}")
    await ann.asks("暂停第一号", "已暂停")


@pytest.mark.parametrize("text", ["/run touch x", "/stop", "1", "完成", "/new a\n/done"])
async def test_a_forwarded_message_is_a_quotation(world, ann, text):
    await quest_that(world, ann, "Tidy", asking("Delete the runs?", DELETION))
    ann.says(text, forward_origin=FROM_BOB)
    await ann.sees("Heard")
    quoted = "> " + text.replace("\n", "\n> ")
    assert f"[Forwarded from Bob]\n{quoted}\n[That was forwarded" in world.model.requests[-1].text
    status = (await ann.asks("/status", "Asks: Delete the runs?")).text
    assert "Job" not in status and "stopped" not in status


async def test_a_forwarded_caption_is_a_quotation_and_its_file_arrives(world, ann):
    hidden = {"type": "hidden_user", "date": 0, "sender_user_name": "Someone"}
    ann.sends_file("a.sh", b"true", caption="/run sh a.sh", forward_origin=hidden)
    await ann.sees("Heard")
    heard = world.model.requests[-1].text
    assert "[Forwarded from Someone]\n> /run sh a.sh" in heard and "userfiles/a.sh" in heard


async def test_a_chat_record_forwarded_on_qq_is_a_quotation(world):
    qq = await world.add(QQ())
    await world.start()
    mei = qq.phone(qq.account(0))
    inner = {"message_type": 102, "msg_elements": [{"content": "/done"}]}
    mei.says("/run true", message_type=102, msg_elements=[{"content": "Look"}, inner])
    await mei.sees("Heard")
    assert "[Forwarded]\n> /run true\n> Look\n> /done\n" in world.model.requests[-1].text


@pytest.mark.parametrize("route", ["/quests", "/research"])
async def test_the_api_takes_a_goal_and_a_folder_as_they_are(world, api, route):
    (folder := world.folder / 'Bob\'s "code"').mkdir()
    goal = f"Fix train.py --dir {world.folder} --on gpu9 --paper"
    for _ in range(2):
        await api.post(route, id="once", goal=goal, dir=str(folder))
    (quest,) = (await api.get("/quests"))["items"]
    assert (quest["goal"], quest["workdir"]) == (goal, str(folder))


async def test_a_repeated_request_steers_and_asks_once(world, api):
    Actors(world.model)
    runs = [await api.post("/council-runs", id="ask", question="Which?") for _ in range(2)]
    assert runs[0]["run"]["id"] == runs[1]["run"]["id"]
    assert len((await api.get("/council-runs"))["items"]) == 1
    await api.post("/quests/1/control", id="pause", action="pause")
    await api.post("/quests/1/control", action="stop")
    again = await api.post("/quests/1/control", id="pause", action="pause")
    assert again["quest"]["state"] == "stopped"
