"""A file goes as a picture, a voice message or a video where Feishu can show it so."""

import asyncio
from pathlib import Path

from connectors.base import Json
from connectors.feishu import formatting, notices
from connectors.feishu.errors import ErrorKind, FeishuError
from connectors.feishu.transport import Transport

LARGEST_FILE, LARGEST_IMAGE = 30 << 20, 10 << 20
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
OPUS_SAMPLES = 48  # In a millisecond.


async def upload(transport: Transport, file: Path) -> Json:
    """Returns the message that shows it."""
    if not (data := await asyncio.to_thread(file.read_bytes)):
        raise FeishuError(ErrorKind.PERMANENT, notices.EMPTY_FILE)

    async def as_file(kind: str, file_type: str, **more: str) -> Json:
        fields = {"file_type": file_type, "file_name": file.name} | more
        stored = await transport.upload("file", data, **fields)
        return formatting.body(kind, {"file_key": stored["file_key"]})

    try:
        if file.suffix.lower() in IMAGES and len(data) <= LARGEST_IMAGE:
            stored = await transport.upload("image", data, image_type="message")
            return formatting.body("image", {"image_key": stored["image_key"]})
        if milliseconds := _opus_length(data):
            return await as_file("audio", "opus", duration=str(milliseconds))
        if file.suffix.lower() == ".mp4":
            return await as_file("media", "mp4")
    except FeishuError as error:
        if error.may_pass:  # What Feishu cannot show, it may still carry.
            raise
    return await as_file("file", "stream")


def _opus_length(data: bytes) -> int:
    """Milliseconds, from the count of samples on the last page. 0 unless it is Opus in Ogg."""
    if not data.startswith(b"OggS") or data[28:36] != b"OpusHead":
        return 0
    count_at = data.rfind(b"OggS\0") + 6
    return (
        max(0, int.from_bytes(data[count_at : count_at + 8], "little", signed=True)) // OPUS_SAMPLES
    )
