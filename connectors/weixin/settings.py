"""The `[connectors.weixin]` table, most of which `questgate login weixin` writes."""

from connectors.base import ConnectorSettings
from core.settings import ProxyAddress, Secret, WebAddress

DEFAULT_BASE = "https://ilinkai.weixin.qq.com"


class WeixinSettings(ConnectorSettings):
    token: Secret | None = None
    bot_id: str = ""
    base_url: WebAddress = DEFAULT_BASE
    cdn_url: WebAddress = "https://novac2c.cdn.weixin.qq.com/c2c"
    proxy: ProxyAddress | None = None
    rate_limit: bool = True

    @property
    def bearer(self) -> str:
        return self.token.get_secret_value() if self.token else ""
