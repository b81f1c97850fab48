"""Copies of outgoing files. A push that leaves hours later still sends what was meant."""

import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from core.errors import Refusal
from core.files import safe_name
from core.language import Phrase, size

LARGEST = 200 << 20  # More than any platform takes.
SPOOLED = "spooled"  # An attachment whose source has this key was uploaded, and is an entry.

TOO_BIG = Phrase(
    "{name} was not sent: it has {size}, and the limit is {limit}.",
    "{name} 未发送：大小为 {size}，上限是 {limit}。",
)
EMPTY = Phrase("{name} was not sent: it is empty.", "{name} 未发送：文件是空的。")


@dataclass(frozen=True)
class Spool:
    folder: Path

    def add(self, name: str, source: BinaryIO) -> str:
        """Copy a file in, and return the name by which a push carries it. This blocks."""
        length = source.seek(0, 2)
        if length > LARGEST:
            raise Refusal(TOO_BIG(name=name, size=size(length), limit=size(LARGEST)))
        if not length:
            raise Refusal(EMPTY(name=name))
        source.seek(0)
        entry = f"{secrets.token_hex(8)}/{safe_name(name)}"
        self.path(entry).parent.mkdir(parents=True)
        with self.path(entry).open("wb") as copy:
            shutil.copyfileobj(source, copy)
        return entry

    def path(self, entry: str) -> Path:
        return self.folder / entry

    def fetch(self, entry: str) -> Path:
        """The entry's path, once its file is on this machine. This may block."""
        return self.path(entry)
