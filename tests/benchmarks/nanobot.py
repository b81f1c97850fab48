"""nanobot 0.5.0 in questgate's place, with its web page and tracing off and all else as shipped."""

import asyncio
import json
import os
from pathlib import Path

from tests.world import World

PEER = Path(os.getenv("PEER", ".peer")).absolute()

# It has no setting for the Bot API's address.
REDIRECT = """
from telegram.ext import ApplicationBuilder as Builder
build = Builder.build
Builder.build = lambda self: build(self.base_url("{0}/bot").base_file_url("{0}/file/bot"))
"""


class Nanobot(World):
    async def spawn(self):
        model, telegram = self.config["model"], self.config["connectors"]["telegram"]
        agent = {"provider": "custom", "model": model["name"], "langfuseEnabled": False}
        people = [telegram["owner"], *telegram["allow"]]
        config = {
            "agents": {"defaults": agent | {"workspace": str(self.folder / "workspace")}},
            "providers": {"custom": {"apiKey": model["api_key"], "apiBase": model["base_url"]}},
            "channels": {
                "websocket": {"enabled": False},
                "telegram": {"enabled": True, "token": telegram["token"], "allowFrom": people},
            },
            "gateway": self.config["server"],
        }
        (path := self.folder / "user" / ".nanobot" / "config.json").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(config))
        (self.folder / "sitecustomize.py").write_text(REDIRECT.format(telegram["base_url"]))
        env = {"PYTHONPATH": str(self.folder), "TIKTOKEN_CACHE_DIR": str(PEER / "tiktoken")}
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(PEER / "bin" / "nanobot", "gateway", "--foreground", "--config", path),
                env=self.env | env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
