"""The official MCP client, connected as a user's program would be."""

import contextlib
from urllib.parse import urlencode

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.world import QUESTGATE


@contextlib.asynccontextmanager
async def over_http(world, token=None, mode="auto", **query):
    headers = {"Authorization": f"Bearer {token or world.token()}"}
    async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        transport = streamable_http_client(f"{world.url}/mcp?{urlencode(query)}", http_client=http)
        async with Client(transport, mode=mode) as client:
            yield client


@contextlib.asynccontextmanager
async def over_stdio(world, token=None, mode="auto", cwd="/", **query):
    """With a token it knows nothing of the gateway's home, like another person's program."""
    theirs = {"QUESTGATE_TOKEN": token, "QUESTGATE_URL": world.url, "QUESTGATE_HOME": "/dev/null"}
    options = [f"--{name}={value}" for name, value in query.items()]
    env = world.env | (theirs if token else {})
    program = StdioServerParameters(
        command=str(QUESTGATE), args=["mcp", *options], env=env, cwd=cwd
    )
    with world.log.open("a") as log:
        async with Client(stdio_client(program, log), mode=mode) as client:
            yield client


async def use(client, tool, /, **arguments):
    """A tool's text, which starts with "Error" exactly when the result is marked as one."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error == result.content[0].text.startswith("Error")
    return result.content[0].text
