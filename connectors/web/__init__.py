"""The chat on the gateway's own page. A person's account here is their number."""

import mimetypes
from collections.abc import Sequence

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
from core.messaging.spool import LARGEST, SPOOLED

_KINDS: dict[str, MediaKind] = {"image": "image", "video": "video"}


class WebChat(Connector[ConnectorSettings]):
    name = "web"
    capabilities = Capabilities(
        max_chars=1_000_000, buttons=True, max_file_bytes=LARGEST, rings=False
    )

    async def listen(self) -> None:
        self.health.well()

    async def send(self, message: Outbound) -> Outcome:
        # The page shows the outbox itself, so a push is there whenever the person looks.
        return Sent(message.key.partition("-")[2])


def message(person_id: int, key: str, text: str, uploads: Sequence[str]) -> Inbound:
    account = str(person_id)
    attachments = tuple(map(_attachment, uploads))
    return Inbound(key, Address(account), account, text, attachments=attachments)


def _attachment(entry: str) -> Attachment:
    name = entry.rpartition("/")[2]
    family = (mimetypes.guess_type(name)[0] or "").partition("/")[0]
    return Attachment(_KINDS.get(family, "file"), name, {SPOOLED: entry})
