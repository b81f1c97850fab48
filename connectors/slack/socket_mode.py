"""One Socket Mode connection. The SDK's own client would not keep its events in order."""

import asyncio
import json
import logging

import aiohttp

from connectors.base import Condition, Health, Json, skip_malformed
from connectors.slack import notices
from connectors.slack.inbox import Inbox
from connectors.slack.transport import OPEN_SOCKET, SlackError, Transport, no_answer

log = logging.getLogger(__name__)

PING_SECONDS, HELLO_SECONDS = 20, 15
MOST_WAITING = 500


async def receive(transport: Transport, inbox: Inbox, health: Health) -> None:
    """Returns when Slack asks for a new connection, and raises `SlackError` if this one breaks."""
    url = (await transport.call(OPEN_SOCKET))["url"]
    try:
        async with transport.session.ws_connect(url, heartbeat=PING_SECONDS) as socket:
            # Read apart, so that pings are answered during a long catch-up.
            frames: asyncio.Queue[Json | None] = asyncio.Queue(MOST_WAITING)
            reader = asyncio.create_task(_read(socket, frames))
            try:
                await _handle(socket, frames, inbox, health)
            finally:
                reader.cancel()
    except (aiohttp.ClientError, ConnectionError, TimeoutError) as error:
        raise no_answer(error) from None


async def _read(socket: aiohttp.ClientWebSocketResponse, into: asyncio.Queue[Json | None]) -> None:
    try:
        async for frame in socket:
            with skip_malformed("a Slack frame"):
                await into.put(dict(json.loads(frame.data)))
    except (aiohttp.ClientError, OSError) as error:  # From answering a ping.
        log.debug("Slack's socket broke: %r", error)
    await into.put(None)


async def _handle(
    socket: aiohttp.ClientWebSocketResponse,
    frames: asyncio.Queue[Json | None],
    inbox: Inbox,
    health: Health,
) -> None:
    batch = [await asyncio.wait_for(frames.get(), HELLO_SECONDS)]
    if batch[0] and batch[0].get("type") == "hello":
        if batch[0].get("num_connections", 1) != 1:
            log.warning("Slack has another connection of this app, which may take its messages")
        await inbox.catch_up()  # Only now, so that nothing falls between history and socket.
    while True:
        envelopes = [frame for frame in batch if frame and "envelope_id" in frame]
        await inbox.accept(envelopes)
        for envelope in envelopes:
            await socket.send_json({"envelope_id": envelope["envelope_id"]})
        for frame in batch:
            if frame is None:
                raise SlackError("the connection was closed", is_passing=True)
            if frame.get("type") == "disconnect":
                if (reason := frame.get("reason")) == "link_disabled":
                    health.unwell(notices.SOCKET_MODE_OFF, Condition.FAILED)
                elif reason not in ("warning", "refresh_requested"):  # Such as too many sockets.
                    health.unwell(notices.DISCONNECTED(cause=reason))
                return
        health.well()
        batch = [await frames.get()]
        batch += [frames.get_nowait() for _ in range(frames.qsize())]
