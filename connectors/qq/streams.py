"""Previews as streams. A stream is a lasting message that can only grow, and costs one reply.

So the outbox's answer is sent as its stream's last frame, and costs nothing more.
"""

import asyncio
import contextlib
import string
import time
from dataclasses import dataclass
from itertools import takewhile

from connectors.background import BackgroundTasks
from connectors.base import Gateway, Json
from connectors.qq.errors import ErrorKind, QQError
from connectors.qq.formatting import readable
from connectors.qq.ledger import Claim, Ledger
from connectors.qq.transport import Transport
from core.messaging.messages import Address, Kind, Outbound, Sent
from core.messaging.previews import Preview
from core.messaging.triage import can_spare

WRITING, DONE = 1, 10
GAP = 0.5  # As in Tencent's own client.
MOST_CHARS = 1900  # A long answer's first part is never shorter.
ANSWER_SECONDS = 30  # How long a stream stays open for the outbox.
_MAY_HAVE_ARRIVED = (ErrorKind.TRANSIENT, ErrorKind.TIMED_OUT, ErrorKind.UNKNOWN)
# Ways in which a text may go on that would change how its end is written.
_SEQUELS = ("", "*x ~", "x**", "x*", "x_", "x`", "x~~", "x](http://x)")
_IN_A_WORD = string.ascii_letters + string.digits + string.punctuation


@dataclass
class _Stream:
    key: int
    claim: Claim
    text: str = ""  # The most that QQ may have.
    id: str = ""
    frames: int = 0
    next_at: float = 0
    is_broken: bool = False
    expiry: asyncio.TimerHandle | None = None  # Set once it only waits for the answer.
    frame: asyncio.Task[None] | None = None


class Streams:
    def __init__(self, gateway: Gateway, transport: Transport, ledger: Ledger) -> None:
        self._gateway, self._transport, self._ledger = gateway, transport, ledger
        self._background = BackgroundTasks()
        self.open: dict[Address, _Stream] = {}

    def show(self, chat: Address, preview: Preview) -> float:
        stream = self.open.get(chat)
        if stream and stream.expiry:
            return GAP / 5
        if stream and (stream.key != preview.key or preview.activity):
            self._abandon(chat, readable(preview.text[:MOST_CHARS]))
            stream = None
        if preview.activity or (stream and stream.is_broken):
            return 0
        if stream and (wait := stream.next_at - time.monotonic()) > 0:
            return min(wait, GAP)
        text = settled(preview.text[:MOST_CHARS]).encode("utf-16-le")[: 2 * MOST_CHARS]
        self._grow(chat, preview.key, text.decode("utf-16-le", "ignore").rstrip())
        return 0

    def end(self, chat: Address, is_answered: bool) -> None:
        if (stream := self.open.get(chat)) is None or stream.expiry:
            return
        if is_answered:
            loop = asyncio.get_running_loop()
            stream.expiry = loop.call_later(ANSWER_SECONDS, self._abandon, chat)
        else:
            self._abandon(chat)

    def awaits_answer(self, chat: Address) -> bool:
        stream = self.open.get(chat)
        return bool(stream and stream.expiry and not stream.is_broken)

    async def finish(self, message: Outbound) -> Sent | None:
        """None if the message does not end a stream, and must go in the usual way."""
        chat, text = message.chat, message.part.text
        stream = self.open.get(chat)
        if not stream or not stream.expiry or message.kind != Kind.REPLY:
            return None
        if stream.frame and not stream.id:  # Only the first frame's answer names the stream.
            await asyncio.wait([stream.frame], timeout=GAP)
        if self.open.get(chat) is not stream:
            return None
        if not stream.id or not text.startswith(stream.text):
            self._abandon(chat)
            return None
        stream.expiry.cancel()
        del self.open[chat]
        if (answer := await self._close(chat, stream, text)) is None:
            self._background.start(self._wind_up(chat, stream, ""))
            return None
        return Sent(str((answer.get("ext_info") or {}).get("ref_idx") or stream.id))

    async def close(self) -> None:
        for chat in list(self.open):
            self._abandon(chat)
        await self._background.finish(within=2 * GAP)

    def _grow(self, chat: Address, key: int, text: str) -> None:
        stream, budget, now = self.open.get(chat), self._ledger[chat], time.time()
        # The text may turn out to be no answer, so it must leave replies for the one that is.
        if (
            not stream
            and text
            and can_spare(budget.replies_left(now))
            and (claim := budget.spend(now))
        ):
            stream = self.open[chat] = _Stream(key, claim)
        if stream and text != stream.text and text.startswith(stream.text):
            stream.text, stream.next_at = text, float("inf")
            stream.frame = asyncio.create_task(self._send_frame(chat, stream))

    async def _send_frame(self, chat: Address, stream: _Stream) -> None:
        began = time.monotonic()
        try:
            if not stream.id:
                await self._gateway.commit(state=self._ledger.snapshot(chat))
            answer = await self._post(chat, stream, stream.text, WRITING)
            stream.id = stream.id or str(answer.get("id") or "")
        except QQError as error:
            if not stream.id and error.kind == ErrorKind.TICKET_SPENT:
                self._ledger[chat].retire(stream.claim)
            elif not stream.id and error.kind not in _MAY_HAVE_ARRIVED:
                self._ledger[chat].refund(stream.claim)
        finally:
            stream.is_broken, stream.next_at = not stream.id, began + GAP

    def _abandon(self, chat: Address, whole: str = "") -> None:
        stream = self.open.pop(chat)
        if stream.expiry:
            stream.expiry.cancel()
        self._background.start(self._wind_up(chat, stream, whole))

    async def _wind_up(self, chat: Address, stream: _Stream, whole: str) -> None:
        """End a stream that is not the answer, or it would look unfinished for good."""
        if stream.frame:
            await stream.frame
        if stream.id:
            await self._close(
                chat, stream, whole if whole.startswith(stream.text) else f"{stream.text} …"
            )

    async def _close(self, chat: Address, stream: _Stream, text: str) -> Json | None:
        with contextlib.suppress(QQError):
            try:
                return await self._post(chat, stream, text, DONE)
            except QQError as error:
                if error.kind not in (ErrorKind.TOO_FAST, ErrorKind.TRANSIENT):
                    raise
            await asyncio.sleep(GAP)
            return await self._post(chat, stream, text, DONE)
        return None

    async def _post(self, chat: Address, stream: _Stream, text: str, state: int) -> Json:
        body = {
            "input_mode": "replace",
            "input_state": state,
            "index": stream.frames,
            "content_type": "markdown",
            "content_raw": text,
            "stream_msg_id": stream.id or None,
            stream.claim.anchor: stream.claim.id,
            "msg_seq": stream.claim.seq,
        }
        stream.frames += 1
        return await self._transport.post(chat, "stream_messages", body)


def settled(text: str) -> str:
    """The start of `readable(text)` that stays the same however the text goes on."""
    lines, _, last = text.rpartition("\n")
    words = lines if last.startswith("|") else text.rstrip(_IN_A_WORD)  # A table grows by rows.
    forms = [readable(words + sequel) for sequel in _SEQUELS]
    same = takewhile(lambda column: len(set(column)) == 1, zip(*forms, strict=False))
    return "".join(column[0] for column in same).rstrip()
