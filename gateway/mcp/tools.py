"""The gateway's tools over MCP: the built-in agent's own declarations, run on a caller's quest."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import mcp_types as mcp
from mcp import MCPError
from pydantic import Field

from core.agents import pictures
from core.council.tool import AskCouncil
from core.errors import Refusal, Superseded
from core.messaging import spool_cleanup
from core.store.signals import Topic
from core.tools import toolbox
from core.tools.tool import Result, Tool, ToolContext, spec
from gateway.mcp.callers import AWAIT_REPLY, STOPPED, Caller, CallerContext
from gateway.services import Services
from gateway.turns import catalogue

LONGEST_WAIT = 45  # Clients give up on a call after a minute, and many ignore progress.
PROGRESS_SECONDS = 10.0


class Request(NamedTuple):
    caller: Caller
    id: object
    report: Callable[[float], Awaitable[object]]  # Progress, if the client asked for it.


class AwaitReply(Tool):
    """Wait for the user to reply from their phone, or for a job or council to end. Call it again
    if nothing has come."""

    name = AWAIT_REPLY

    wait_seconds: float = Field(LONGEST_WAIT, ge=0)

    async def run(self, context: ToolContext) -> str | Result:
        assert isinstance(context, CallerContext)
        waiting, subject = partial(context.run, context.waiting), (Topic.QUEST, context.quest.id)
        await context.services.store.signals.until(waiting, subject, timeout=self.wait_seconds)
        mail = await context.run(context.take_mail)
        return Result(mail.text, images=mail.images) if mail else "No reply yet."


class Tools:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._waits = WeakValueDictionary[tuple[Caller, object], asyncio.Event]()  # By request.

    def list(self, caller: Caller) -> mcp.ListToolsResult:
        return mcp.ListToolsResult(tools=[*map(_described, self._offered(caller).values())])

    def cancel(self, caller: Caller, request_id: object) -> None:
        """End a wait that an older client has given up, before it swallows the next reply.

        Only a wait, because two clients with one token may give their requests the same id.
        """
        if cancelled := self._waits.get((caller, request_id)):
            cancelled.set()

    async def call(
        self, request: Request, name: str, arguments: Mapping[str, object]
    ) -> mcp.CallToolResult:
        caller = request.caller
        if name not in (offered := self._offered(caller)):
            raise MCPError(mcp.INVALID_PARAMS, f"Unknown tool: {name}")
        try:
            tool = toolbox.parse(offered, name, json.dumps(arguments))
            context = await self._services.store.run(caller.context, self._services)
            result = await self._attend(request, tool, context)
        except (Refusal, Superseded) as error:
            said = mcp.TextContent(text=f"Error: {str(error) or STOPPED}")
            return mcp.CallToolResult(content=[said], is_error=True)
        content: list[mcp.ContentBlock] = [mcp.TextContent(text=result.text)]
        if result.images:
            loaded = await asyncio.to_thread(pictures.load, context.boundary, result.images)
            content += [mcp.ImageContent(data=d, mime_type=kind) for kind, d in loaded.values()]
        return mcp.CallToolResult(content=content, is_error=bool(result.failure))

    def _offered(self, caller: Caller) -> dict[str, type[Tool]]:
        """All at once, because a stateless server cannot tell a client that its list changed."""
        tools = [
            tool for tool in catalogue.by_name().values() if tool not in catalogue.FILES_AND_SHELL
        ]
        if not self._services.models:  # The caller would wait for a council that cannot sit.
            tools.remove(AskCouncil)
        if not caller.is_runner:
            tools.append(AwaitReply)
        return {tool.name: tool for tool in tools}

    async def _run_and_clean_up(self, tool: Tool, context: CallerContext) -> Result:
        async with spool_cleanup.afterwards(self._services.store, self._services.spool):
            return await self._run(tool, context)

    async def _run(self, tool: Tool, context: CallerContext) -> Result:
        wait = getattr(tool, "wait_seconds", 0)
        if wait > LONGEST_WAIT:
            tool = tool.model_copy(update={"wait_seconds": LONGEST_WAIT})
        if tool.in_order and not wait:  # Clients call in parallel, and git cannot bear that.
            async with self._locks.setdefault(context.quest.id, asyncio.Lock()):
                result = await toolbox.attempt(tool, context)
        else:
            result = await toolbox.attempt(tool, context)
        if mail := await context.run(context.take_mail):
            text = f"{result.text}\n\nNew mail, to be answered first:\n{mail.text}"
            return result._replace(text=text, images=[*result.images, *mail.images])
        return result

    async def _attend(self, request: Request, tool: Tool, context: CallerContext) -> Result:
        """Wait for a call and report progress, until it is cancelled or its turn is stopped."""
        subjects = [(Topic.INTERRUPT, context.quest.id)] if request.caller.is_runner else []
        with self._services.store.signals.watch(*subjects) as cancelled:
            if hasattr(tool, "wait_seconds"):
                self._waits[request.caller, request.id] = cancelled
            running = asyncio.create_task(self._run_and_clean_up(tool, context))
            stop, waited = asyncio.create_task(cancelled.wait()), 0.0
            try:
                while True:
                    first = asyncio.FIRST_COMPLETED
                    await asyncio.wait([running, stop], timeout=PROGRESS_SECONDS, return_when=first)
                    if running.done():
                        return running.result()
                    if stop.done():
                        raise Refusal("This call was cancelled.")
                    waited += PROGRESS_SECONDS
                    await request.report(waited)
            finally:
                running.cancel()
                stop.cancel()


def describe_all() -> None:
    """Build the schemas ahead of the first client's listing."""
    for tool in (*catalogue.by_name().values(), AwaitReply):
        _described(tool)


@cache
def _described(tool: type[Tool]) -> mcp.Tool:
    name, description, schema = spec(tool)
    only_reads = tool.repeatable and not tool.in_order  # A checkpoint can be repeated, but writes.
    return mcp.Tool(
        name=name,
        description=description,
        input_schema=schema,
        annotations=mcp.ToolAnnotations(read_only_hint=True) if only_reads else None,
        _meta={"anthropic/alwaysLoad": True},  # Or Claude hides it behind a search.
    )
