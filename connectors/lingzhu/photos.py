"""Photos from the glasses: a short-lived URL, or the bytes themselves."""

import base64
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator

from core import downloads
from core.errors import Refusal
from core.language import Phrase, size
from core.messaging.messages import Attachment

LARGEST = 10 << 20

TOO_BIG = Phrase("a photo may have at most {limit}", "照片不能超过 {limit}")
UNREADABLE = Phrase("its data is not valid base64", "它的数据不是有效的 base64")


def attachment(url: str) -> Attachment:
    # Rokid serves WebP, whatever the URL ends in.
    suffix = next((s for s in ("png", "jpeg") if url.startswith(f"data:image/{s}")), "webp")
    return Attachment("image", f"photo.{suffix}", {"url": url})


async def download(url: str, trusted: str) -> AsyncIterator[bytes]:
    total = 0
    source = _inline(url) if url.startswith("data:") else downloads.fetch(url, trusted=[trusted])
    async with contextlib.aclosing(source):
        async for chunk in source:
            if (total := total + len(chunk)) > LARGEST:
                raise Refusal(TOO_BIG(limit=size(LARGEST)))
            yield chunk


async def _inline(url: str) -> AsyncGenerator[bytes, None]:
    try:
        yield base64.b64decode("".join(url.partition(",")[2].split()), validate=True)
    except ValueError:
        raise Refusal(UNREADABLE) from None
