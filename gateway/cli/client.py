"""Calls the running gateway, with the standard library because aiohttp is slow to import."""

import http.client
import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from core.errors import Refusal
from core.home import Home
from core.people import OWNER
from core.people.tokens import Scope, Tokens

NOT_RUNNING = "The gateway is not running. Start it with `questgate serve`."


def address() -> str:
    if url := os.getenv("QUESTGATE_URL"):
        return url
    try:
        return Home.locate().address.read_text()
    except OSError:
        raise Refusal(NOT_RUNNING) from None


def credential() -> str:
    """A job's own token, or else the owner's."""
    return os.getenv("QUESTGATE_TOKEN") or Tokens(Home.locate()).issue(Scope.PERSON, OWNER)


def call(method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
    connection = http.client.HTTPConnection(urlsplit(address()).netloc, timeout=120)
    headers = {"Authorization": f"Bearer {credential()}", "Content-Type": "application/json"}
    try:
        connection.request(method, path, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        answer = response.read().decode(errors="replace")
    except ConnectionRefusedError:
        raise Refusal(NOT_RUNNING) from None
    except (OSError, http.client.HTTPException) as error:
        raise Refusal(f"The gateway did not answer: {error}") from None
    finally:
        connection.close()
    if response.status >= 400:
        raise Refusal(answer)
    return json.loads(answer)
