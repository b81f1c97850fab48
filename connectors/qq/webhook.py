"""Receiving by webhook: QQ posts each event, signed with a key derived from the bot's secret."""

import json
import re

from aiohttp import web
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from connectors.base import Health, Json
from connectors.qq.inbox import Inbox
from core.bounds import LARGEST_EVENT

DISPATCH, ACK, ADDRESS_CHECK = 0, 12, 13


class Webhook:
    def __init__(self, secret: str, inbox: Inbox, health: Health) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes((secret.encode() * 32)[:32])
        self._inbox, self._health = inbox, health

    async def receive(self, request: web.Request) -> web.Response:
        body = await request.clone(client_max_size=LARGEST_EVENT).read()
        try:
            frame = dict(json.loads(body))
            if frame.get("op") == ADDRESS_CHECK:
                return web.json_response(self._proof(frame["d"]))
        except (ValueError, TypeError, KeyError, RecursionError):
            raise web.HTTPBadRequest from None
        try:
            signature = bytes.fromhex(request.headers["X-Signature-Ed25519"])
            signed = request.headers["X-Signature-Timestamp"].encode() + body
            self._key.public_key().verify(signature, signed)
        except (KeyError, ValueError, InvalidSignature):
            raise web.HTTPUnauthorized from None
        if frame.get("op") == DISPATCH:
            await self._inbox.accept([frame])
        self._health.well()
        return web.json_response({"op": ACK, "d": 0})

    def _proof(self, challenge: Json) -> Json:
        """Anyone may ask, and this key also verifies events: so sign nothing that could be one."""
        stamp, token = str(challenge["event_ts"]), challenge["plain_token"]
        if not re.fullmatch(r"[0-9]{1,16}", stamp) or not re.fullmatch(r"[\w+/=.-]{1,64}", token):
            raise ValueError("not an address check")
        return {"plain_token": token, "signature": self._key.sign(f"{stamp}{token}".encode()).hex()}
