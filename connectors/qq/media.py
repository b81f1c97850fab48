"""Hands a file to QQ, in one request or in parts, for the `file_info` that a message carries."""

import asyncio
import base64
import hashlib
import time
from pathlib import Path

from connectors.base import Json
from connectors.qq.errors import ErrorKind, QQError
from connectors.qq.transport import Transport
from core.messaging.messages import Address

IMAGE, VIDEO, ANY_FILE = 1, 2, 4
LARGEST = 100 << 20
LARGEST_AT_ONCE = 3 << 20  # As base64 it stays under the 5 MB at which refusals are reported.
PATIENCE = 120  # Seconds for which a step is asked again while QQ is not ready.
HEAD = 10_002_432  # What `md5_10m` covers.
_SHOWN_INLINE = {
    ".png": (IMAGE, 20 << 20),
    ".jpg": (IMAGE, 20 << 20),
    ".jpeg": (IMAGE, 20 << 20),
    ".mp4": (VIDEO, 30 << 20),
}


async def upload(transport: Transport, chat: Address, file: Path) -> str:
    size = (await asyncio.to_thread(file.stat)).st_size
    kind, limit = _SHOWN_INLINE.get(file.suffix.lower(), (ANY_FILE, 0))
    if size <= limit:
        try:
            return await _upload_as(kind, transport, chat, file, size)
        except QQError as error:
            if error.kind != ErrorKind.FILE:  # What QQ cannot show, it may still carry.
                raise
    return await _upload_as(ANY_FILE, transport, chat, file, size)


async def _upload_as(kind: int, transport: Transport, chat: Address, file: Path, size: int) -> str:
    about: Json = {"file_type": kind, "file_name": file.name}
    if size <= LARGEST_AT_ONCE:
        data = await asyncio.to_thread(lambda: base64.b64encode(file.read_bytes()).decode())
        body = about | {"file_data": data, "srv_send_msg": False}
    else:
        about |= {"file_size": size} | await asyncio.to_thread(_digests, file)
        plan = await _step(transport, chat, "upload_prepare", about)
        await _send_parts(transport, chat, file, plan)
        body = {"upload_id": plan["upload_id"]}
    return str((await _step(transport, chat, "files", body))["file_info"])


async def _send_parts(transport: Transport, chat: Address, file: Path, plan: Json) -> None:
    length = int(plan["block_size"])
    patience = min(600, float(plan.get("retry_timeout") or PATIENCE))
    parts = sorted(plan["parts"], key=lambda part: int(part["index"]))  # From 0 or from 1.
    for position, part in enumerate(parts):
        block, md5 = await asyncio.to_thread(_block, file, position * length, length)
        await transport.put(part["presigned_url"], block)
        done = {"part_index": part["index"], "block_size": len(block), "md5": md5}
        done["upload_id"] = plan["upload_id"]
        await _step(transport, chat, "upload_part_finish", done, patience)


async def _step(
    transport: Transport, chat: Address, action: str, body: Json, patience: float = PATIENCE
) -> Json:
    deadline = time.monotonic() + patience
    while True:
        try:
            return await transport.post(chat, action, body)
        except QQError as error:
            if error.kind != ErrorKind.PART_NOT_READY or time.monotonic() > deadline:
                raise
        await asyncio.sleep(1)


def _digests(file: Path) -> Json:
    digests = {"md5_10m": _block(file, 0, HEAD)[1]}
    for name in ("md5", "sha1"):
        with file.open("rb") as source:
            digests[name] = hashlib.file_digest(source, name).hexdigest()
    return digests


def _block(file: Path, start: int, length: int) -> tuple[bytes, str]:
    with file.open("rb") as source:
        source.seek(start)
        block = source.read(length)
    return block, hashlib.md5(block).hexdigest()
