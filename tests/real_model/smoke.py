"""`make test-model`: a real model server answers a phone, in both wire formats.

It needs a server that speaks both, such as llama.cpp's, at MODEL_URL. The model may be tiny: this
checks the wire and not its wit.
"""

import os

import pytest

from core.agents.conversation import Call, Message, Request, ToolSpec
from core.agents.models import Model, ModelSettings, Overflow


@pytest.fixture(params=["openai", "anthropic"])
def table(request):
    address = os.getenv("MODEL_URL", "http://127.0.0.1:8080/v1")
    limits = {"context_tokens": 8192, "max_output_tokens": 60, "extra_body": {"temperature": 0}}
    return {"provider": request.param, "base_url": address, "name": "smoke"} | limits


@pytest.fixture
async def model(table):
    model = Model(ModelSettings(**table))
    yield model
    await model.close()


@pytest.mark.timeout(600)
async def test_a_message_is_answered_and_counted(world, owner, table):
    await world.start(model=table)
    owner.says("Say hello.")
    reply = await owner.sees("", 500)
    print(reply.text)
    assert "provider refused" not in reply.text and "not answering" not in reply.text
    ((read, written),) = world.sql("SELECT sum(input + cached), sum(output) FROM usage")
    assert read > 1000 and written > 0


async def test_a_tool_is_called_and_its_result_accepted(model):
    note = {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]}
    tools = [ToolSpec("memory_write", "Save a note.", note)]
    messages = [  # A tiny model needs an example.
        Message("user", "Use the memory_write tool to save the note: call Bo"),
        Message("assistant", calls=[Call("example01", "memory_write", '{"note": "call Bo"}')]),
        Message("tool", "Saved.", call_id="example01"),
        Message("user", "Use the memory_write tool to save the note: buy milk"),
    ]
    asked = (await model.respond(Request("Use your tools.", messages, tools))).message
    assert [call.name for call in asked.calls] == ["memory_write"]
    messages += [asked, Message("tool", "Saved.", call_id=asked.calls[0].id)]
    assert (await model.respond(Request("Use your tools.", messages, tools))).usage.output


async def test_an_overflow_is_recognised(model):
    with pytest.raises(Overflow):
        await model.respond(Request("Be brief.", [Message("user", "word " * 20_000)]))
