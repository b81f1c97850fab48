import asyncio

import aiohttp

from connectors.base import Connector, ConnectorSettings
from core.messaging.messages import Address, Capabilities, Failed, Inbound, Retry, Sent
from core.network import open_session
from core.settings import Secret, WebAddress


class PagerSettings(ConnectorSettings):  # `owner` and `allow` come with it.
    base_url: WebAddress
    key: Secret  # From now on it is masked in logs, prompts and chats.


class Pager(Connector):
    name = "pager"
    Settings = PagerSettings
    capabilities = Capabilities(max_chars=160, markdown=False)

    def __init__(self, settings, host):
        super().__init__(settings, host)
        self.http = open_session(settings.base_url)
        self.http.headers["Authorization"] = settings.key.get_secret_value()

    async def listen(self):
        while True:
            after = {"after": self.host.state.get("cursor", 0)}
            async with self.http.get(f"{self.settings.base_url}/inbox", params=after) as reply:
                batch = await reply.json()
            self.health.well()
            if batch:  # The cursor moves in the same commit that stores the messages.
                mail = [
                    Inbound(str(m["id"]), Address(m["user"]), m["user"], m["text"]) for m in batch
                ]
                await self.host.commit(mail, {"cursor": batch[-1]["id"]})
            else:
                await asyncio.sleep(0.2)

    async def send(self, message):
        page = {"user": message.chat.key, "text": message.part.text, "key": message.key}
        try:
            async with self.http.post(f"{self.settings.base_url}/pages", json=page) as reply:
                if reply.status == 400:
                    return Failed(await reply.text())
                return Sent((await reply.json())["id"])
        except (aiohttp.ClientError, TimeoutError) as error:
            return Retry(str(error))

    async def close(self):
        await self.http.close()
