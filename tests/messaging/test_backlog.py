"""What a phone shows when pushes come faster than its platform takes them."""

import asyncio

import aiohttp
import pytest

from connectors.telegram import transport
from core.messaging import outbox
from core.messaging.messages import Kind
from core.people import OWNER
from tests.simulators.feishu import Feishu
from tests.simulators.qq import QQ
from tests.simulators.server import until
from tests.simulators.slack import Slack
from tests.simulators.telegram import ApiError, Telegram
from tests.simulators.weixin import Weixin


def tell(tx, kind, texts):
    for text in texts:
        outbox.tell(tx, OWNER, outbox.Push(kind, text))


@pytest.mark.parametrize("make", [Telegram, QQ, Feishu, Slack, Weixin])
async def test_a_flood_comes_as_digests_and_holds_up_no_alert_or_answer(world, make):
    platform = await world.add(make(flood_control=True))
    await world.start()
    phone = platform.phone(platform.account(0))
    await phone.asks("/list")
    news, failures = [f"Epoch {n}." for n in range(100)], [f"Job {n} failed." for n in range(30)]
    await world.services.store.run(tell, Kind.MILESTONE, news)
    await world.services.store.run(tell, Kind.ALERT, failures)
    phone.says("/help")
    await until(lambda: all(text in phone.screen for text in [*news, *failures, "resume"]))
    assert len(phone.messages) <= 5 and platform.refused == []


async def test_an_answer_passes_news_that_must_wait(world, telegram, ann):
    await ann.asks("/list")
    telegram.faults["sendMessage"] += [ApiError("Bad Gateway", 502)] * 3
    await world.notify("Epoch 1.")
    await until(lambda: world.sql("SELECT 1 FROM deliveries WHERE attempts = 3"))
    await world.services.store.run(tell, Kind.ALERT, ["Loss is NaN."])
    await ann.sees("Loss is NaN.")
    await ann.sees("Epoch 1.")


async def test_a_connector_that_recovers_sits_out_no_wait(world):
    qq = await world.add(QQ())
    await world.start()
    await (phone := qq.phone(qq.account(0))).asks("/list")
    qq.proactive_per_minute = 0
    for number in range(4):  # The last finds no reply left, and is told to slow down.
        await world.notify(f"Epoch {number}.")
        await world.settle()
    await until(lambda: qq.refused)
    qq.proactive_per_minute = 20
    qq.drop_socket()
    await phone.sees("Epoch 3.", seconds=8)


async def test_a_restart_waits_for_the_send_in_flight_and_starts_no_other(world, telegram, ann):
    await ann.asks("/list")
    telegram.round_trip = 2
    await world.services.store.run(tell, Kind.NOTICE, ["First", "Second"])
    await ann.sees("First")
    await world.stop()
    telegram.round_trip = 0
    await world.start()
    await ann.sees("Second")
    assert [message.text for message in ann.messages[1:]] == ["First", "Second"]


async def test_timeouts_do_not_pile_up_copies(world, telegram, ann, monkeypatch):
    await ann.asks("/list")
    await world.settle()  # The poll that is now waiting keeps its own deadline.
    monkeypatch.setattr(transport, "_TIMEOUT", aiohttp.ClientTimeout(total=0.3))
    telegram.faults["sendMessage"] += [lambda request: asyncio.Event().wait()] * 3
    await world.notify("Epoch 1.")
    await until(lambda: world.sql("SELECT 1 FROM deliveries WHERE state = 'unconfirmed'"))
    monkeypatch.undo()
    await ann.asks("/status", "the platform never answered")
    assert ann.screen.count("Epoch 1.") == 3
