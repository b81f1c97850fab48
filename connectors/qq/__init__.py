"""QQ's official bot API, through qq-botpy's `BotAPI`."""

from connectors.qq.connector import QQ

__all__ = ["QQ"]
