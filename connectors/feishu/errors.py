"""Feishu's error codes, sorted by what to do next. The SDK's own table contradicts the manual."""

from enum import Enum, auto

from connectors.base import Json
from connectors.feishu import notices
from core.secrets import redact
from core.text import headline
from core.text.language import Phrase, Text, say


class ErrorKind(Enum):
    TRANSIENT = auto()  # The request may or may not have taken effect.
    TIMED_OUT = auto()
    TOO_FAST = auto()
    STALE_TOKEN = auto()
    CREDENTIALS = auto()
    NOT_PERMITTED = auto()
    NO_QUOTA = auto()
    SILENCED = auto()
    STOPPED = auto()
    TOO_LONG = auto()
    BAD_CARD = auto()
    GONE = auto()  # The message or its thread, or it takes no replies.
    PERMANENT = auto()


_PASSING = (ErrorKind.TRANSIENT, ErrorKind.TIMED_OUT, ErrorKind.TOO_FAST, ErrorKind.STALE_TOKEN)
_GONE = (230011, 230019, 230050, 230071, 230072, 230110, 230111, 231003)
_CODES: list[tuple[ErrorKind, tuple[int, ...], Phrase]] = [
    (ErrorKind.TRANSIENT, (1, 230049, 1000040343), notices.DECLINED),
    (ErrorKind.TRANSIENT, (1000040350,), notices.CROWDED),
    (ErrorKind.TOO_FAST, (230020, 99991400), notices.SLOW_DOWN),
    (ErrorKind.STALE_TOKEN, (99991661, 99991663, 99991664, 99991665), notices.DECLINED),
    (ErrorKind.NOT_PERMITTED, (230006, 230027, 99991672), notices.NOT_PERMITTED),
    (ErrorKind.NO_QUOTA, (99991403,), notices.NO_QUOTA),
    (ErrorKind.SILENCED, (230002, 230018, 230035, 232009), notices.MUTED),
    (ErrorKind.SILENCED, (230013,), notices.OUT_OF_AUDIENCE),
    (ErrorKind.STOPPED, (230053,), notices.STOPPED),
    (ErrorKind.TOO_LONG, (230025,), notices.DECLINED),
    (ErrorKind.BAD_CARD, (230099,), notices.DECLINED),
    (ErrorKind.GONE, _GONE, notices.DECLINED),
    (ErrorKind.PERMANENT, (230022, 230028), notices.MODERATED),
]
_MEANINGS = {code: (kind, text) for kind, codes, text in _CODES for code in codes}


class FeishuError(Exception):
    def __init__(self, kind: ErrorKind, text: Text) -> None:
        self.kind, self.text, self.may_pass = kind, text, kind in _PASSING
        super().__init__(say(text, "en"))


def refusal(status: int, body: Json, *, of_credentials: bool = False) -> FeishuError:
    """The code decides, since nearly every refusal has the status 400."""
    code = body["code"] if type(body.get("code")) is int else 0
    cause = headline(redact(f"{code or status} {body.get('msg', '')}"), 300)
    if code in _MEANINGS:
        kind, text = _MEANINGS[code]
    elif status == 429:
        kind, text = ErrorKind.TOO_FAST, notices.SLOW_DOWN
    elif status >= 500 or (not code and status != 413):  # A proxy's page is no verdict.
        kind, text = ErrorKind.TRANSIENT, notices.DECLINED
    elif of_credentials:
        kind, text = ErrorKind.CREDENTIALS, notices.BAD_CREDENTIALS
    else:
        kind, text = ErrorKind.PERMANENT, notices.DECLINED
    return FeishuError(kind, text(cause=cause))
