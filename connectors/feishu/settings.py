"""The `[connectors.feishu]` table."""

from typing import Annotated

from pydantic import field_validator

from connectors.base import ConnectorSettings, matching
from core.settings import ProxyAddress, Secret, WebAddress

FEISHU, LARK = "https://open.feishu.cn", "https://open.larksuite.com"

AppId = Annotated[str, matching(r"cli_\w+", "copy the App ID, which begins with cli_")]


class FeishuSettings(ConnectorSettings):
    app_id: AppId | None = None  # The login gives both.
    secret: Secret | None = None
    base_url: WebAddress = FEISHU
    proxy: ProxyAddress | None = None
    previews: bool = True
    rate_limit: bool = True

    @field_validator("owner", "allow")
    @classmethod
    def _open_ids(cls, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
        if not all(
            each.startswith("ou_") for each in ([value] if isinstance(value, str) else value)
        ):
            raise ValueError(
                "use the open ID, which begins with ou_; or leave it out, write to the bot, and "
                "run the `questgate pair` command that it answers with"
            )
        return value
