"""The chat on the gateway's own page. A person's account here is their number."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from connectors.base import Connector, ConnectorSettings
from core.messaging.messages import (
    Address,
    Attachment,
    Capabilities,
    Inbound,
    MediaKind,
    Outbound,
    Outcome,
    Sent,
)
from core.messaging.spool import LARGEST

_KINDS: dict[str, MediaKind] = {"image": "image", "video": "video"}


class WebChat(Connector[ConnectorSettings]):
    name = "web"
    capabilities = Capabilities(
        max_chars=1_000_000, buttons=True, max_file_bytes=LARGEST, rings=False
    )

    async def listen(self) -> None:
        self.health.well()

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        yield await asyncio.to_thread(Path(attachment.source["upload"]).read_bytes)

    async def send(self, message: Outbound) -> Outcome:
        # The page shows the outbox itself, so a push is there whenever the person looks.
        return Sent(message.key.partition("-")[2])


def message(person_id: int, key: str, text: str, uploads: Sequence[Path]) -> Inbound:
    account = str(person_id)
    attachments = tuple(map(_attachment, uploads))
    return Inbound(key, Address(account), account, text, attachments=attachments)


def _attachment(upload: Path) -> Attachment:
    family = (mimetypes.guess_type(upload.name)[0] or "").partition("/")[0]
    return Attachment(_KINDS.get(family, "file"), upload.name, {"upload": str(upload)})
