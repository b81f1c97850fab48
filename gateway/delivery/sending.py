"""Cuts a delivery into parts that its platform takes, and sends one."""

import asyncio
import io
import logging

from core.errors import DatabaseLost, DiskFull
from core.messaging import deliveries
from core.messaging.deliveries import WHOLE_TEXT
from core.messaging.messages import (
    Button,
    Failed,
    Kind,
    Outbound,
    Outcome,
    Part,
    Retry,
)
from core.text.language import Phrase, join, size
from gateway.delivery.outcomes import FILE_NOT_DELIVERED, Due, file_name, said
from gateway.services import Services

log = logging.getLogger(__name__)

LONG_TEXT_CHARS = 8000  # Formatting more characters could hold up the event loop.
MOST_CRASHES = 5

TOO_BIG = Phrase(
    "it has {size}, and the limit here is {limit}", "大小为 {size}，这里的上限是 {limit}"
)
NO_FILES = Phrase("files cannot be sent here", "这里无法发送文件")
NO_ROOM_FOR_TEXT = Phrase(
    "The disk is full, so the whole text cannot come as a file. It ends:\n…{end}",
    "磁盘已满，无法以文件形式发送全文。结尾如下：\n…{end}",
)


async def parts_of(services: Services, due: Due) -> list[Part]:
    row, connector, limits = due.row, due.connector, due.connector.capabilities
    if row.rest is not None:
        rest = [Part(**part) for part in row.rest]
        return [await _as_file(services, due) if p.file == WHOLE_TEXT else p for p in rest]
    words, files = (limits.keeps_slash and row.slashless) or row.text, row.files or []
    if files and row.kind == Kind.NOTICE and not limits.max_file_bytes:
        # A command's answer names what it cannot show in the same breath, and has not failed.
        notes = [FILE_NOT_DELIVERED(name=file_name(file), reason=NO_FILES) for file in files]
        words, files = await services.store.run(said, due.chat, row, join([words, *notes])), []
    is_huge = limits.max_file_bytes and len(words) > 2 * due.most_parts * limits.max_chars
    # Only its start will show, and formatting the rest would hold up every other chat.
    words = words[: 2 * limits.max_chars] if is_huge else words

    def shape() -> list[Part]:
        whole = connector.format(row.label, words, row.markdown)
        return connector.split(whole, limits.max_chars)

    parts = await asyncio.to_thread(shape) if len(words) > LONG_TEXT_CHARS else shape()
    if is_huge or (len(parts) > due.most_parts and limits.max_file_bytes):
        parts = [parts[0], await _as_file(services, due)]
    parts += [Part(file=file) for file in files]
    if len(parts) > 1:
        await services.store.run(deliveries.fix_parts, row, parts)
    return parts


async def _as_file(services: Services, due: Due) -> Part:
    row, connector, most = due.row, due.connector, due.connector.capabilities.max_chars
    name, text = "message.md" if row.markdown else "message.txt", row.text.encode()
    try:
        return Part(file=await asyncio.to_thread(services.spool.add, name, io.BytesIO(text)))
    except DiskFull:  # Waiting for room would hold up the very replies that help to make it.
        words = await services.store.run(
            said, due.chat, row, NO_ROOM_FOR_TEXT(end=row.text[-most // 3 :])
        )
        return connector.split(connector.format(row.label, words, False), most)[0]


async def send_first(services: Services, due: Due, parts: list[Part]) -> Outcome:
    row, part, limits = due.row, parts[0], due.connector.capabilities
    ends_text = not part.file and (len(parts) == 1 or parts[1].file is not None)
    buttons = row.buttons if ends_text and limits.buttons else None
    message = Outbound(
        # A row that becomes a digest gets a new key, or the platform would drop it as a repeat.
        key=f"{services.installation}p{row.push_id}-{row.id}-{row.parts_sent}",
        chat=due.chat.address,
        kind=row.kind,
        part=part,
        file=services.spool.path(part.file) if part.file else None,
        buttons=tuple(Button(*button) for button in buttons or ()),
        action=row.action if ends_text and row.action in limits.actions else None,
        more=len(parts) > 1,
        is_last_news=due.is_last_news,
        is_retry=bool(row.attempts),
    )
    try:
        if part.file:
            await asyncio.to_thread(services.spool.fetch, part.file)
        if message.file and (length := message.file.stat().st_size) > limits.max_file_bytes:
            too_big = TOO_BIG(size=size(length), limit=size(limits.max_file_bytes))
            return Failed(too_big if limits.max_file_bytes else NO_FILES)
        return await due.connector.send(message)
    except DatabaseLost:
        raise
    except Exception as error:
        log.exception("Sending to chat %d failed", due.chat.id)
        return Retry(repr(error)) if row.attempts < MOST_CRASHES else Failed(repr(error))
