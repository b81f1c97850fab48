"""The log: lines for people or JSON for machines, with every secret masked."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Annotated, Literal, TextIO

from pydantic import BeforeValidator

from core.secrets import redact
from core.settings import Section

OURS = ("gateway", "connectors", "prompts", "core")

log = logging.getLogger(__name__)

_AnyCase = BeforeValidator(lambda value: str(value).strip().lower())


class LogSettings(Section):
    format: Annotated[Literal["text", "json"], _AnyCase] = "text"
    level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase] = "info"
    sign_in_link: bool = True  # Off for a service, whose output is kept.


class Readable(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        # Indented, so that text from outside cannot pass for an entry of its own.
        return "\n    ".join(redact(super().format(record)).splitlines())


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        # Masked first, since escaping would disguise a secret.
        return json.dumps({key: redact(value) for key, value in entry.items()})


class _Handler(logging.StreamHandler[TextIO]):
    def handleError(self, record: logging.LogRecord) -> None:
        """The default prints the arguments of a malformed entry, unmasked."""
        if not isinstance(sys.exception(), OSError) and record.name != log.name:
            log.error("The entry at %s:%d is malformed", record.pathname, record.lineno)


def configure(settings: LogSettings) -> None:
    handler = _Handler()
    handler.setFormatter(Json() if settings.format == "json" else Readable())
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    # Libraries stay quiet, because their debug entries hold whole requests.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    for package in OURS:
        logging.getLogger(package).setLevel(level)
    logging.captureWarnings(True)
    sys.excepthook = lambda *error: log.critical("The gateway has crashed", exc_info=error)
