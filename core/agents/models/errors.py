"""A model's failures, sorted by what the caller does next."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime

from core.errors import Refusal
from core.language import Phrase
from core.secrets import scrub
from core.text import headline

_OVERFLOW = re.compile(
    "context_length_exceeded|maximum context length|exceeds the context window|prompt is too long"
    "|request_too_large|input token count.{0,80}exceeds|exceeded model token limit"
    "|range of input length|maximum prompt length|exceeds the available context size",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile("quota|balance|billing|credit|arrearage|余额|欠费", re.IGNORECASE)
_RATE_LIMIT = re.compile(r"rate.?limit|per.?min|retry in|retryDelay|too many req", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.?key|authentication", re.IGNORECASE)

KEPT = Phrase(
    "Parked: {problem}\n{cause}\nYour message is kept. {remedy}",
    "已挂起：{problem}\n{cause}\n你的消息已保留。{remedy}",
)
BAD_KEY = (
    Phrase("the model's provider refused the key.", "模型服务商拒绝了密钥。"),
    Phrase(
        "Correct model.api_key in config.toml and restart questgate.",
        "请更正 config.toml 中的 model.api_key 并重启 questgate。",
    ),
)
NO_CREDIT = (
    Phrase("the model account is out of quota or credit.", "模型账户的额度或余额不足。"),
    Phrase("Top it up, then /resume.", "充值后发送 /resume。"),
)
TOO_LONG = (
    Phrase("the request does not fit the model's window.", "请求超出了模型的上下文窗口。"),
    Phrase(
        "Set model.context_tokens to the window's real size, or use a larger model, and restart "
        "questgate.",
        "请把 model.context_tokens 设为窗口的实际大小，或换用更大的模型，然后重启 questgate。",
    ),
)
REFUSED = (
    Phrase("the model's provider refused the request.", "模型服务商拒绝了请求。"),
    Phrase(
        "Check model.name and model.base_url in config.toml, and restart questgate.",
        "请检查 config.toml 中的 model.name 和 model.base_url，然后重启 questgate。",
    ),
)


class ModelError(Exception):
    pass


class Transient(ModelError):
    """Worth trying again, and no sooner than `after` seconds if the provider said so."""

    def __init__(self, cause: str, after: float | None = None) -> None:
        super().__init__(cause)
        self.after = after


class Rejected(ModelError, Refusal):
    """Trying again changes nothing until a person acts."""

    def __init__(self, cause: str, advice: tuple[Phrase, Phrase] = REFUSED) -> None:
        Refusal.__init__(self, KEPT(problem=advice[0], cause=cause, remedy=advice[1]))
        self.problem, self.cause = advice[0], cause


class Overflow(Rejected):
    """A shorter request may pass."""


class Barred(Rejected):
    """It is the account that is refused, so no other request would pass."""


def classify(status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    """`status` is 200 for an error that arrived inside a stream."""
    cause = f"{status} " * (status != 200) + headline(scrub(_message(body)), 300)
    limited = _RATE_LIMIT.search(body)
    if status == 402 or (status < 500 and _NO_CREDIT.search(body) and not limited):
        return Barred(cause, NO_CREDIT)
    if not limited and status != 429 and (status == 413 or _OVERFLOW.search(body)):
        return Overflow(cause, TOO_LONG)
    if status in (401, 403) or (status in (200, 400) and _BAD_KEY.search(body)):
        return Barred(cause, BAD_KEY)
    if limited or status in (200, 408, 409, 429) or status >= 500:
        return Transient(cause, _retry_after(headers))
    return Rejected(cause)


def _message(body: str) -> str:
    try:
        parsed = json.loads(body)
        error = (parsed[0] if isinstance(parsed, list) else parsed)["error"]  # Gemini sends a list.
        return str(error if isinstance(error, str) else error["message"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return body


def _retry_after(headers: Mapping[str, str]) -> float | None:
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readings:
        with contextlib.suppress(KeyError, ValueError):
            return min(86400, max(0, read()))
    return None
