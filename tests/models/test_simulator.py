"""The providers' own clients vouch for the simulated model's two formats."""

from tests.simulators.model import KEY, Reply

REPLY = Reply("Looking.", [("read", {"path": "a"})])
ASKED = {"model": "sim", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 9}


async def test_openai_reads_it(world):
    from openai import AsyncOpenAI

    world.model.will(REPLY)
    async with (
        AsyncOpenAI(base_url=f"{world.model.url}/v1", api_key=KEY) as client,
        client.chat.completions.stream(**ASKED) as events,
    ):
        message = (await events.get_final_completion()).choices[0].message
    assert message.content == "Looking."
    assert message.tool_calls[0].function.arguments == '{"path": "a"}'


async def test_anthropic_reads_it(world):
    from anthropic import AsyncAnthropic

    world.model.will(REPLY)
    async with (
        AsyncAnthropic(base_url=world.model.url, api_key=KEY) as client,
        client.messages.stream(**ASKED) as events,
    ):
        text, use = (await events.get_final_message()).content
    assert (text.text, use.name, use.input) == ("Looking.", "read", {"path": "a"})
