"""The chat on the gateway's own page. A person's account here is their number."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from connectors.base import Connector, ConnectorSettings
from core.language import Language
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

    async def say(
        self,
        person_id: int,
        key: str,
        text: str,
        files: Sequence[Path],
        reply_to: int | None,
        language: Language | None,
    ) -> None:
        account = str(person_id)
        answered = f"{reply_to}-0" if reply_to else None  # The first part of that delivery.
        message = Inbound(
            key, Address(account), account, text, language=language, reply_to=answered
        )
        await self.host.commit([replace(message, attachments=tuple(map(_attachment, files)))])

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        yield await asyncio.to_thread(Path(attachment.source["upload"]).read_bytes)

    async def send(self, message: Outbound) -> Outcome:
        # The page shows the outbox itself, so a push is there whenever the person looks.
        return Sent(message.key.partition("-")[2])


def _attachment(upload: Path) -> Attachment:
    family = (mimetypes.guess_type(upload.name)[0] or "").partition("/")[0]
    return Attachment(_KINDS.get(family, "file"), upload.name, {"upload": str(upload)})
