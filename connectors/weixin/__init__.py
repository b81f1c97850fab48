"""Weixin (personal WeChat), through its iLink bot API."""

from connectors.weixin.connector import Weixin

__all__ = ["Weixin"]
