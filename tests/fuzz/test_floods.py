"""A flood stops growing the database, is told so once, and shuts out nobody else."""

import pytest

from core import bounds
from core.upkeep import pairing
from tests.simulators.feishu import Feishu
from tests.simulators.lingzhu import Lingzhu
from tests.simulators.qq import QQ
from tests.simulators.server import until
from tests.simulators.slack import Slack
from tests.simulators.telegram import ApiError, Telegram
from tests.simulators.weixin import Weixin


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    for name in ("MOST_UNANSWERED", "MOST_UNSENT_NOTICES", "MOST_UNSENT_PUSHES"):
        monkeypatch.setattr(bounds, name, 12)
    monkeypatch.setattr(bounds, "MOST_RECEIPTS", 3)
    monkeypatch.setattr(pairing, "MOST_WAITING", 5)


def rows(world, *tables):
    return {t: world.sql(f"SELECT count(*) FROM {t}")[0][0] for t in tables}


@pytest.mark.parametrize("kind", [Telegram, QQ, Feishu, Slack, Weixin, Lingzhu])
async def test_strangers_leave_nothing_behind_once_the_codes_are_out(world, kind):
    platform = await world.add(kind())
    await world.start()
    owner = platform.phone(platform.account(0))

    async def flood(numbers):
        said = [platform.phone(platform.account(n)).says("Let me in") for n in numbers]
        for answer in said if kind is Lingzhu else ():
            await answer
        await owner.asks("/list", "no quest")
        await until(lambda: not world.sql("SELECT 1 FROM deliveries WHERE state = 'pending'"))
        return rows(world, "chats", "codes", "connector_state", "mail", "pushes", "deliveries")

    before = await flood(range(10, 20))
    after = await flood(range(20, 120))
    grown = {table: after[table] - count for table, count in before.items() if after[table] > count}
    assert grown == {"mail": 1, "pushes": 1, "deliveries": 1}  # The owner's /list.
    assert before["codes"] == 5


async def test_a_stranger_guessing_codes_is_answered_ten_times_a_day(world, telegram, ann):
    stranger = telegram.phone(telegram.account(9))
    for _ in range(3):
        for _ in range(20):
            stranger.says("/link ABCDEFGH")
        await ann.asks("/list")
        await world.advance(3600)
    await until(lambda: len(stranger.messages) == 10)
    assert rows(world, "pushes") == {"pushes": 10 + 3}


@pytest.mark.parametrize("text", ["More", "/new Another"])
async def test_one_chat_cannot_pile_up_messages(world, ann, labmate, text):
    gates = [world.model.holds("Done") for _ in range(12 if text.startswith("/") else 1)]
    ann.says("Work")
    await gates[0].reached()
    for _ in range(50):
        ann.says(text)
    await ann.sees("are still")
    await gates[-1].reached()
    await labmate.asks("Hello", "Heard: Hello")
    before = rows(world, "mail", "quests", "pushes")
    for _ in range(200):
        ann.says(text)
    await labmate.asks("/list")
    assert rows(world, *before) == before | {
        "mail": before["mail"] + 1,
        "pushes": before["pushes"] + 1,
    }
    assert ann.screen.count("are still") == 1 and ann.screen.count("Queued") <= 3
    await ann.asks("/stop", "topped")
    for gate in gates:
        gate.open()
    await until(lambda: not world.sql("SELECT 1 FROM mail WHERE state = 'taken'"))
    await ann.asks("/new Fresh", "Heard: Fresh")


@pytest.mark.parametrize("text", ["/status", "/nonsense"])
async def test_commands_do_not_pile_up_behind_a_slow_platform(world, telegram, ann, labmate, text):
    telegram.faults["sendMessage"].append(ApiError("Too Many Requests", 429, retry_after=30))
    for _ in range(200):
        ann.says(text)
    await until(lambda: telegram.refused)
    await labmate.asks("Hello", "Heard: Hello")
    assert rows(world, "mail", "pushes") == {"mail": 12 + 1, "pushes": 12 + 1 + 1}
    await world.advance(30)
    await ann.sees("12 messages are still on their way")
    await ann.asks("/help", "/status")


async def test_a_chat_that_waits_for_its_answers_has_no_limit(ann):
    for number in range(30):
        await ann.asks(f"Number {number}", f"Heard: Number {number}")
        await ann.asks("/list", "Number 0")


async def test_a_backlog_of_pushes_refuses_scripts_but_not_commands(world, telegram, ann):
    await ann.asks("Work", "Heard")
    telegram.faults["sendMessage"].append(ApiError("Too Many Requests", 429, retry_after=30))
    answers = [await world.http("POST", "/api/notify", json={"text": f"{n}"}) for n in range(14)]
    assert [status for status, _ in answers] == [202] * 12 + [429] * 2
    assert "12 messages are still on their way" in answers[-1][1]
    ann.says("/pause")
    await until(lambda: world.sql("SELECT 1 FROM quests WHERE state = 'paused'"))


async def test_the_api_answers_a_flood_with_429(world, ann):
    world.model.holds("Never")
    answers = [await world.http("POST", "/api/chat", json={"text": "More"}) for _ in range(14)]
    assert [status for status, _ in answers] == [202] * 12 + [429] * 2
    assert "12 messages from this chat are still waiting" in answers[-1][1]
    assert rows(world, "mail") == {"mail": 12}
