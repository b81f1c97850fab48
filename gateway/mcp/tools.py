"""The gateway's tools over MCP: the built-in agent's own declarations, run at a caller's desk."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, partial
from weakref import WeakValueDictionary

import mcp_types as mcp
from mcp import MCPError
from pydantic import Field

from core.errors import Refusal
from core.quests.turns import Superseded
from core.signals import Topic
from core.tools import catalogue, pictures, toolbox
from core.tools.interact import ASKED
from core.tools.tool import Desk, Result, Tool, spec
from gateway.mcp.callers import STOPPED, Caller, CallerDesk
from gateway.services import Services

LONGEST_WAIT = 45  # Clients give up on a call after a minute, and many ignore progress.
PROGRESS_SECONDS = 10.0

Report = Callable[[float], Awaitable[object]]


class AwaitReply(Tool):
    """Wait for the user to reply from their phone, or for one of your jobs to end. Call it again
    if nothing has come."""

    name = "artifact_await_reply"

    wait_seconds: float = Field(LONGEST_WAIT, ge=0)

    async def run(self, desk: Desk) -> str | Result:
        assert isinstance(desk, CallerDesk)
        waiting, subject = partial(desk.run, desk.waiting), (Topic.QUEST, desk.quest.id)
        await desk.workshop.store.signals.until(waiting, subject, timeout=self.wait_seconds)
        mail = await desk.run(desk.take_mail)
        return Result(mail.text, images=mail.images) if mail else "No reply yet."


class Tools:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def list(self, caller: Caller) -> mcp.ListToolsResult:
        return mcp.ListToolsResult(tools=[*map(_described, _offered(caller.is_runner).values())])

    async def call(
        self, caller: Caller, name: str, arguments: Mapping[str, object], report: Report
    ) -> mcp.CallToolResult:
        if name not in (offered := _offered(caller.is_runner)):
            raise MCPError(mcp.INVALID_PARAMS, f"Unknown tool: {name}")
        try:
            tool = toolbox.parse(offered, name, json.dumps(arguments))
            desk = await self._services.store.run(caller.desk, self._services)
            result = await self._attend(caller, desk, self._run(tool, desk), report)
        except (Refusal, Superseded) as error:
            said = mcp.TextContent(text=f"Error: {str(error) or STOPPED}")
            return mcp.CallToolResult(content=[said], is_error=True)
        text = result.text
        if not caller.is_runner:  # Nothing can wake an agent at a desk.
            text = text.replace(ASKED, f"Call {AwaitReply.name} for the answer.")
            text = text.replace("You will be woken", f"{AwaitReply.name} tells you")
        content: list[mcp.ContentBlock] = [mcp.TextContent(text=text)]
        if result.images:
            loaded = await asyncio.to_thread(pictures.load, desk.boundary, result.images)
            content += [mcp.ImageContent(data=d, mime_type=kind) for kind, d in loaded.values()]
        return mcp.CallToolResult(content=content, is_error=bool(result.failure))

    async def _run(self, tool: Tool, desk: CallerDesk) -> Result:
        wait = getattr(tool, "wait_seconds", 0)
        if wait > LONGEST_WAIT:
            tool = tool.model_copy(update={"wait_seconds": LONGEST_WAIT})
        if tool.in_order and not wait:  # Clients call in parallel, and git cannot bear that.
            async with self._locks.setdefault(desk.quest.id, asyncio.Lock()):
                result = await toolbox.attempt(tool, desk)
        else:
            result = await toolbox.attempt(tool, desk)
        if mail := await desk.run(desk.take_mail):
            text = f"{result.text}\n\nNew mail, to be answered first:\n{mail.text}"
            return result._replace(text=text, images=[*result.images, *mail.images])
        return result

    async def _attend(
        self, caller: Caller, desk: Desk, call: Awaitable[Result], report: Report
    ) -> Result:
        """Wait for a call, report progress, and end a runner's call when its turn is stopped."""
        subjects = [(Topic.INTERRUPT, desk.quest.id)] if caller.is_runner else []
        with self._services.store.signals.watch(*subjects) as interrupted:
            running, stop = asyncio.ensure_future(call), asyncio.create_task(interrupted.wait())
            try:
                waited = 0.0
                while not (running.done() or stop.done()):
                    if waited:
                        await report(waited)
                    first = asyncio.FIRST_COMPLETED
                    await asyncio.wait([running, stop], timeout=PROGRESS_SECONDS, return_when=first)
                    waited += PROGRESS_SECONDS
                if not running.done():
                    raise Superseded
                return running.result()
            finally:
                running.cancel()
                stop.cancel()


@cache
def _offered(to_runner: bool) -> dict[str, type[Tool]]:
    """All at once, because a stateless server cannot tell a client that its list has changed."""
    tools = [tool for tool in catalogue.by_name().values() if tool not in catalogue.WORKBENCH]
    if not to_runner:
        tools.append(AwaitReply)
    return {tool.name: tool for tool in tools}


@cache
def _described(tool: type[Tool]) -> mcp.Tool:
    name, description, schema = spec(tool)
    return mcp.Tool(
        name=name,
        description=description,
        input_schema=schema,
        annotations=mcp.ToolAnnotations(read_only_hint=True) if tool.repeatable else None,
        _meta={"anthropic/alwaysLoad": True},  # Or Claude hides it behind a search.
    )
