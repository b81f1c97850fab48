"""Every command, with any argument, ends in an answer or a refusal."""

import asyncio
import time
from dataclasses import replace

import pytest
from hypothesis import strategies as st

from core.messaging.messages import Address, Inbound
from gateway import commands
from gateway.inbound.router import Router
from tests.fuzz.strategies import LONG, examples, made_of
from tests.simulators.model import call

NAMES = [f"/{each.name}" for each in commands.COMMANDS]
WORDS = [word for each in commands.COMMANDS for word in each.words]
OPTIONS = [f" --{name} " for name in ("dir", "on", "use", "profile", "baseline", "lang")]
PIECES = [
    *" \n\t#＃-—=:：.,%$*|~/\\\"'“”{}<>@0127²٣①十零号第",
    *(" ", " ", " 1 ", "q1 ", "latest", "yes", "确认", "off", "9" * 9, "9" * 30, "1e999", "nan"),
    *OPTIONS,
    *("23:00", "7点", "pm", "UTC+", "晚上", "..", "2M", "loss", "total", "ABCDEFGH", "\0", LONG),
]
RUNS = [" ", "\n", "1", "a", "1.", "-", "= ", "“", "第", "。", "a ", " --dir “", " --notes “"]


@pytest.fixture
async def tries(world, ann):
    """Routes a message to a quest that has a job and a question, and then undoes it."""
    await ann.asks("/run sleep 600", "started")
    world.model.will(
        call("artifact_interact", kind="decision_request", message="Go?", options=["A", "B"])
    )
    await ann.asks("Work", "Go?")
    router, blank = Router(world.services), Inbound("fuzz", Address(ann.account), ann.account)

    class Undone(Exception):
        pass

    def route(tx, text):
        began = time.thread_time()
        with tx.attempt() as attempt:
            router.accept(tx, "telegram", replace(blank, text=text))
            raise Undone
        assert isinstance(attempt.error, Undone)
        return time.thread_time() - began

    return lambda text: world.services.store.run(route, text)


async def test_no_argument_is_an_error_of_the_gateway(tries, caplog):
    typed = st.tuples(
        st.sampled_from(NAMES + WORDS), st.sampled_from(["", " ", " "]), made_of(*PIECES, most=6)
    )
    texts = [f"{name} {piece}" for name in NAMES for piece in PIECES]
    starts = [f"/{name} Goal{o}" for name in ("new", "research", "contract") for o in OPTIONS]
    texts += [start + piece for start in starts for piece in PIECES]
    crashes = {}
    for text in texts + examples(typed.map("".join), 5):
        await tries(text)
        crashes |= {repr(r.exc_info[1])[:60]: text[:60] for r in caplog.records if r.exc_info}
        caplog.clear()
    assert crashes == {}


async def test_slow_commands_with_odd_arguments_are_answered(world, ann, caplog):
    await ann.asks("/run echo loss 1", "echo loss 1")
    odd = ["²", "\\", "{a}", "..", "~nobody", "*", "9" * 30, LONG]
    for name in ("file", "log", "plot", "skill", "summary", "metrics", "graph", "agent"):
        await asyncio.gather(
            *(world.http("POST", "/api/chat", json={"text": f"/{name} {word}"}) for word in odd)
        )
    while world.sql("SELECT 1 FROM mail WHERE state = 'preparing'"):
        await world.settle()
    assert [r.exc_info[1] for r in caplog.records if r.exc_info] == []


async def test_no_message_holds_up_the_database(tries):
    """A pattern that backtracks takes many seconds on these, and one that does not a hundredth."""
    for start in ["", "/", *(f"{name} 1" for name in NAMES), *(f"{word}1" for word in WORDS)]:
        for run in RUNS:
            text = start + run * (30_000 // len(run)) + "\n!x"
            assert await tries(text) < 0.7, (start, run)
