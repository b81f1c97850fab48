"""The gateway's home folder: where everything is kept."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from core.errors import Refusal
from core.language import Phrase

IN_USE = Phrase(
    "Another gateway is running on {path}. Stop it, or set QUESTGATE_HOME.",
    "已有网关在 {path} 上运行。请先停止它，或设置 QUESTGATE_HOME。",
)


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls) -> "Home":
        return cls(Path(os.getenv("QUESTGATE_HOME") or "~/.questgate").expanduser().resolve())

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def sole_use(self) -> Iterator[None]:
        self.create()
        self.run.mkdir(exist_ok=True)
        with (self.run / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refusal(IN_USE(path=self.path)) from None
            yield

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def database(self) -> Path:
        return self.path / "questgate.db"

    @property
    def spool(self) -> Path:
        """Copies of the files that pushes carry, so that a late push sends what was meant."""
        return self.path / "spool"

    @property
    def run(self) -> Path:
        """What only the gateway and its supervisors may write."""
        return self.path / "run"

    @property
    def address(self) -> Path:
        """Holds the running gateway's URL, for the command line to find."""
        return self.run / "url"

    def quest(self, number: int) -> Path:
        return self.path / "quests" / str(number)

    def person(self, number: int) -> Path:
        return self.path / "people" / str(number)
