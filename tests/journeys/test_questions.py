"""Questions wait, quests end only when approved, budgets hold, and nights are quiet."""

from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image

from tests.simulators.model import batch, call, failure


def asking(**more):
    options = ["Small model", "Large model"]
    return call(
        "artifact_interact", kind="decision_request", message="Which?", options=options, **more
    )


@pytest.fixture
async def question(world, ann):
    world.model.will(asking())
    shown = await ann.asks("/auto Train", "Which?")
    await world.settle()
    return shown


@pytest.mark.parametrize("start", ["Train", "/auto Train"])
@pytest.mark.parametrize("asks", [asking(), call("artifact_complete_quest", summary="Done.")])
async def test_no_call_is_spent_after_a_question(world, ann, start, asks):
    world.model.will(asks)
    await ann.asks(start, "\n1. ")
    await world.settle()
    assert len(world.model.requests) == 1
    await ann.asks("2", "Heard")


async def test_a_picture_that_was_read_beside_a_question_is_still_seen(world, ann):
    await ann.asks("Hello", "Heard")
    world.home.quest(1).mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8)).save(world.home.quest(1) / "loss.png")
    world.model.will(batch(call("read", path="loss.png"), asking()), "It is flat.")
    await ann.asks("Look", "It is flat.")
    assert "data:image/png" in str(world.model.requests[-1].body)


@pytest.mark.parametrize("typed", ["2", "２", "2.", "选第二个", "/answer 2", "回答 二"])
async def test_a_number_answers(world, ann, question, typed):
    assert "1. Small model\n2. Large model" in question.text
    await ann.asks(typed, 'Heard: [The user answered your question "Which?"] Large model')


async def test_a_question_survives_a_restart_with_one_reminder(world, ann, question):
    await world.restart()
    for _ in range(3):
        await world.advance(86400)
    await ann.sees("Still waiting for your answer")
    assert "Which?" in (await ann.asks("/status")).text
    assert ann.screen.count("Still waiting") == 1 and len(world.model.requests) == 1
    ann.taps(question, "Small")
    await ann.sees("] Small model")


async def test_other_text_reaches_the_agent_and_the_question_stays_open(world, ann, question):
    await ann.asks("How large is large?", "Heard: How large is large?")
    await ann.asks("100", "Heard: 100")
    assert 'Your question "Which?" is still open' in world.model.requests[-1].text
    await ann.asks("/answer 3", "Choose a number from 1 to 2")
    await ann.asks("/answer Neither: use mine", "] Neither: use mine")


async def test_a_repeated_answer_is_told_what_happened(world, ann, question):
    gate = world.model.holds("On it")
    await ann.asks("1", "Noted: Small model")
    await ann.asks("2", "already answered: Small model")
    ann.taps(question, "Large")
    await ann.sees("already answered: Small model")
    gate.open()
    await ann.sees("On it")
    assert not any("] Large model" in request.text for request in world.model.requests)


async def test_a_default_applies_only_if_it_was_stated(world, ann):
    world.model.will(asking(default_after_minutes=30))
    assert "option 1 applies" in (await ann.asks("Train", "Which?")).text
    await world.settle()
    await world.advance(1801)
    await ann.sees("the stated default applies: Small model")
    await ann.sees("Heard")
    await ann.asks("2", "timed out, and its default applied: Small model")


async def test_a_number_goes_to_the_question_on_screen_and_never_to_a_buried_one(
    world, ann, question
):
    world.model.will("How many epochs?")
    await ann.asks("/new Another", "How many epochs?")
    await ann.asks("2", "Heard: 2")
    await world.advance(7201)
    await ann.sees("Still waiting")
    assert (await ann.asks("2", "Noted: Large model")).text.startswith("#1 Train")


async def test_nobody_answers_for_another_person(ann, labmate, question):
    await labmate.asks("/answer q1 1", "You have no quest 1")


@pytest.mark.parametrize("approval", ["/approve", "批准", "1", "/done", "tap"])
async def test_completion_takes_approval_and_ends_with_a_report(world, ann, approval):
    world.model.will(
        call("write", path="out/table.csv", content="1"),
        call("artifact_complete_quest", summary="Accuracy is 0.93."),
    )
    asked = await ann.asks("/auto Train", "May I close this quest?")
    await world.settle()
    assert len(world.model.requests) == 2  # None is spent on an empty reply.
    await ann.asks("yes, I approve, great, done", "Heard")
    await ann.asks("/lang en")
    await ann.asks("/run sleep 600", "started")
    ann.taps(asked, "Approve") if approval == "tap" else ann.says(approval)
    report = (await ann.sees("Closed.")).text
    for fact in ("Accuracy is 0.93.", "out/table.csv", "tokens in all", "sleep 600"):
        assert fact in report
    assert "· done" in (await ann.asks("/list")).text


async def test_the_report_has_the_agents_latest_word_and_no_notice_or_declined_summary(world, ann):
    world.model.will(call("artifact_complete_quest", summary="Accuracy is 0.5."))
    await ann.asks("Train", "May I close")
    world.model.will(call("bash_exec", mode="wake", at="2h"), "Accuracy is now 0.9.")
    await ann.asks("2", "now 0.9")
    await ann.asks("/run true", "finished")
    report = (await ann.asks("/done", "Closed.")).text
    assert "Accuracy is now 0.9." in report and "0.5" not in report and "Job 1" not in report
    assert "looks again" not in (await ann.asks("/status")).text


async def test_an_answer_to_a_paused_quest_is_said_to_wait(world, ann, question):
    await ann.asks("/pause", "Paused")
    ann.taps(await ann.asks("/answer 2", "paused until you /resume"), "Resume")
    await ann.sees("Heard")
    assert "] Large model" in world.model.requests[1].text


async def test_declining_completion_tells_the_agent(world, ann):
    world.model.will(call("artifact_complete_quest", summary="Done."))
    await ann.asks("Train", "May I close")
    await ann.asks("2", "] Not yet")


async def test_delete_asks_first_and_spares_the_project(world, ann):
    (project := world.folder / "project").mkdir()
    own = world.home.quest(1)
    world.model.will(
        call("write", path="a", content="a"), call("write", path=f"{own}/b", content="b"), "Done"
    )
    await ann.asks(f"/new Secret work --dir {project}", "Done")
    (own / "shortcut").symlink_to(project)
    asked = await ann.asks("/delete", "cannot be undone")
    assert f"{project} stays as it is" in asked.text and own.exists()
    ann.taps(asked, "Delete")
    await ann.sees("Quest 1 is deleted")
    assert not own.exists() and (project / "a").exists()
    await ann.asks("Fresh", "Heard: Fresh")
    assert (await ann.asks("/list")).text == "▸ #2 Fresh · parked"


async def test_a_long_history_is_deleted_whole_though_in_batches(world, ann, monkeypatch):
    monkeypatch.setattr("core.upkeep.erasure.BATCH", 2)
    await ann.asks("Keep this", "Heard")
    for text in ("/new Private", "More", "And more"):
        await ann.asks(text, "Heard")
    await ann.asks("/delete 2 yes", "Deleting quest 2")
    await ann.sees("Quest 2 is deleted")
    assert world.sql("SELECT text FROM mail WHERE kind = 'message' AND text != ''") == [
        ("Keep this",)
    ]
    assert world.sql("SELECT DISTINCT quest_id FROM steps") == [(1,)]
    assert (await ann.asks("/list")).text == "▸ #1 Keep this · parked"


async def test_a_quest_with_a_running_job_is_not_deleted(ann):
    await ann.asks("/run sleep 600", "started")
    await ann.asks("/delete 1 yes", "Job 1 is still running")


async def test_a_budget_warns_then_parks_while_jobs_go_on(world, ann):
    await ann.asks("/run sleep 600", "started")
    await ann.asks("/budget 20k", "tokens today: 0 of 20,000")
    world.model.otherwise = lambda _: call("write", path=f"{len(world.model.requests)}", content="")
    await ann.asks("Work", "80% of the budget")
    await ann.sees("the budget is used up")
    calls = len(world.model.requests)
    await ann.asks("Hello?", "the budget is used up")
    assert len(world.model.requests) == calls and ann.screen.count("80%") == 1
    assert "sleep 600" in (await ann.asks("/status")).text

    world.model.otherwise = lambda _: "Finished"
    ann.taps(await ann.asks("/budget 2M"), "Resume")
    await ann.sees("Finished")


async def test_a_days_budget_renews_and_a_quests_does_not(world, owner):
    await world.start(limits={"tokens_per_day": 10})
    await owner.asks("One", "Heard")
    await owner.asks("Two", "used up")
    await world.advance(86400)
    await owner.asks("/resume", "Heard")
    await owner.asks("/budget 10 total", "tokens in all")
    await world.advance(86400)
    await owner.asks("Three", "used up (tokens in all")


async def test_money_is_counted_where_prices_are_set(world, owner):
    await world.start()
    await owner.asks("One", "Heard")
    await owner.asks("/budget $5", "no price is known for sim")
    await world.restart(model=world.model.settings() | {"prices": {"input": 1e3, "output": 1e3}})
    await owner.asks("/budget 0.1元 累计", "累计费用")
    await owner.asks("Two", "Heard")
    await owner.asks("Three", "预算用尽（累计费用")


async def test_only_the_owner_raises_a_budget_past_the_limit(ann, labmate):
    await labmate.asks("Work", "Heard")
    await labmate.asks("/budget 9M", "Only the gateway's owner")
    await labmate.asks("/budget 1,000,000 tokens a day", "of 1M")
    await labmate.asks("/budget lots", "To change it")
    await labmate.asks("/budget 5", "5 tokens would not cover one model call")
    await ann.asks("Work", "Heard")
    await ann.asks("/budget 1000M", "of 1,000M")


async def test_a_rate_limit_is_waited_out_and_its_end_is_told(world, ann):
    world.model.will(failure(429, "Rate limit reached", retry_after="3600"))
    await ann.asks("Work", "The next try is in 1 h")
    await world.restart()
    await world.advance(3500)
    assert len(world.model.requests) == 1
    await world.advance(200)
    await ann.sees("Heard: Work")


async def test_quiet_hours_keep_progress_for_a_digest_and_let_alerts_through(world, ann):
    shanghai = datetime.now(UTC) + timedelta(hours=8)
    hours = f"{shanghai - timedelta(hours=1):%H:%M}-{shanghai + timedelta(hours=5):%H:%M}"
    await ann.asks(f"/quiet {hours} asia/shanghai", "Asia/Shanghai")
    gate = world.model.holds(call("artifact_interact", message="Epoch 1"))
    world.model.will(
        call("artifact_interact", kind="milestone", message="Baseline done"),
        call("artifact_interact", message="Epoch 2"),
        call("artifact_interact", message="Epoch 2"),
        call("artifact_interact", kind="answer", message="A reply"),
        asking(),
    )
    ann.says("Train")
    await gate.reached()
    await world.advance(1801)
    gate.open()
    await ann.sees("A reply")
    await ann.sees("Which?")
    assert "Epoch" not in ann.screen and "Baseline" not in ann.screen
    await world.restart()
    await world.advance(5 * 3600)
    digest = (await ann.sees("Baseline done")).text
    assert digest.count("Epoch 2") == 1 and "Epoch 1" not in ann.screen


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("23-7", "23:00 to 07:00"),
        ("11pm to 7:30am America/new york", "23:00 to 07:30 (America/New_York"),
        ("２３：００～０７：００ UTC+8", "23:00 to 07:00 (UTC+0800"),
        ("11-7 berlin", "23:00 to 07:00 (Europe/Berlin"),
        ("12:30-7am", "00:30 to 07:00"),
        ("9-17", "09:00 to 17:00"),
        ("晚上11点半到早上7点 上海", "23:30 至 07:00（Asia/Shanghai"),
        ("晚上12点半到7点", "00:30 至 07:00"),
        ("23-7 Mars/Olympus", "no time zone Mars/Olympus"),
        ("25-7", "Give two different times"),
        ("off", "You have no quiet hours"),
    ],
)
async def test_quiet_hours_as_people_type_them(ann, typed, shown):
    assert shown in (await ann.asks(f"/quiet {typed}")).text
