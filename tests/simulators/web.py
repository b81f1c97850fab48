"""What the web chat's page does, without a browser: post, listen, and fetch what is new."""

import asyncio
import base64
import contextlib
import itertools

import aiohttp

from tests.simulators.server import Phone, Platform, Shown
from tests.simulators.telegram import Telegram


class Tab(Phone):
    def __init__(self, platform, account):
        super().__init__(account, [])
        self._platform, self._after = platform, "0_0"
        self._typed = asyncio.Queue()
        platform.tasks += map(
            asyncio.create_task, (self._keep(self._post), self._keep(self._watch))
        )
        self._unsent = None

    def says(self, text, **fields):
        self.posts({"id": str(next(self._platform.ids)), "text": text} | fields)

    def sends_file(self, name, data, kind="file", caption=""):
        self.says(caption, files=[{"name": name, "content": base64.b64encode(data).decode()}])

    def posts(self, body):
        self._platform.last = self, body
        self._typed.put_nowait(body)

    async def _keep(self, work):
        world = self._platform.world
        bearer = {"Authorization": f"Bearer {world.token(subject=int(self.account))}"}
        async with aiohttp.ClientSession(world.url, headers=bearer, raise_for_status=True) as http:
            while True:
                with contextlib.suppress(aiohttp.ClientError):
                    while not self._platform.down:
                        await work(http)
                await asyncio.sleep(0.05)

    async def _post(self, http):
        self._unsent = self._unsent or await self._typed.get()
        (await http.post("/api/chat", json=self._unsent)).release()
        self._unsent = None

    async def _watch(self, http):
        async with http.get("/api/events") as events:
            while not self._platform.down:
                page = await (await http.get("/api/chat", params={"after": self._after})).json()
                said = [item for item in page["items"] if item["key"].startswith("out-")]
                shown = [await self._load(http, entry) for entry in said]
                self._after = page["after"]
                for text, *files in shown:
                    self.messages += [text, *files]
                    self._platform.on_message(self.account, text)
                if not page["more"] and not await events.content.readany():
                    return

    async def _load(self, http, entry):
        shown = [Shown(entry["key"], entry["text"])]
        for file in entry["files"]:
            data = await (await http.get(file["url"])).read()
            shown.append(Shown(entry["key"], file=data, name=file["name"]))
        return shown


class Web(Platform):
    """A person's account is their number, and comes with their token and not from a table."""

    name = "web"

    def __init__(self, world):
        super().__init__()
        self.world, self.ids, self.tasks, self.last = world, itertools.count(1), [], None

    async def start(self):
        await self.world.add(Telegram(), others=50)  # People are admitted on some platform first.
        return self

    async def stop(self):
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    def account(self, number):
        return str(number + 1)

    def phone(self, account):
        return Tab(self, account)

    def settings(self):
        return {}

    def repeat_last(self):
        self.last[0].posts(self.last[1])
