"""The gateway's home folder: where everything is kept."""

import contextlib
import logging
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from core.errors import Refusal
from core.text.language import Phrase

if TYPE_CHECKING:
    from core.files.home_lock import Lease

log = logging.getLogger(__name__)

# What only the gateway writes. Each may be a link to another disk, as may one quest or person.
_FOLDERS = ("quests", "people", "spool", "prompt-versions", "backups", "run")
_FILES = ("key", "questgate.db")

EXPOSED = Phrase("Other users can read {path}.", "其他用户可以读取 {path}。")
BROKEN_LINK = Phrase(
    "{link} leads to {path}, which cannot be made: {cause}. Mount that disk, or mend the link.",
    "{link} 指向 {path}，但无法创建该目录：{cause}。请挂载该磁盘，或修正链接。",
)


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls) -> "Home":
        return cls(Path(os.getenv("QUESTGATE_HOME") or "~/.questgate").expanduser().resolve())

    def create(self) -> None:
        """Make the home, or close one that exists to other users, with all that its links reach."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for link in (self.path / name for name in _FOLDERS):
            try:
                if link.is_symlink():  # Scratch space gets purged.
                    _followed(link).mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                broken = BROKEN_LINK(link=link, path=_followed(link), cause=error.strerror)
                raise Refusal(broken) from None
        for path in self.private_paths():
            _make_private(path)
        if _is_exposed(self.path):  # It is somebody else's, as a container's volume may be.
            for path in (self.path / name for name in _FOLDERS):
                with contextlib.suppress(OSError):
                    path.mkdir(mode=0o700, exist_ok=True)
            for path in self._contents():
                _make_private(path)

    def exposed(self) -> list[Path]:
        """What holds conversations or keys, and is within other users' reach."""
        inside = self._contents() if _is_exposed(self.path) else []
        return list(filter(_is_exposed, dict.fromkeys([*inside, *self.private_paths()[1:]])))

    def _contents(self) -> list[Path]:
        files = [self.path / "key", *self.path.glob(f"{self.database.name}*")]
        config = [] if self.config.is_symlink() else [self.config]
        return [*files, *config, *(_followed(self.path / name) for name in _FOLDERS)]

    def links(self) -> dict[PurePosixPath, Path]:
        """The parts of the home that are kept elsewhere, and where. This blocks."""
        names = [name for name in (*_FOLDERS, *_FILES) if (self.path / name).is_symlink()]
        for top in ("quests", "people"):
            with contextlib.suppress(OSError), os.scandir(self.path / top) as entries:
                names += [f"{top}/{e.name}" for e in entries if e.is_symlink() and e.name.isdigit()]
        return {PurePosixPath(name): _followed(self.path / name) for name in names}

    def private_paths(self) -> list[Path]:
        """The home, and then wherever its links lead. This blocks."""
        database = _followed(self.database)
        journals = database.parent.glob(f"{database.name}-*") if database != self.database else ()
        return [self.path, *self.links().values(), *journals]

    def record_backup(self, path: Path) -> None:
        """A backup holds the keys, so sandboxes hide it wherever it was written."""
        with contextlib.suppress(OSError):
            kept = [*filter(os.path.exists, self.backups_elsewhere()), path.resolve()]
            self.run.mkdir(mode=0o700, exist_ok=True)
            (self.run / "backups").write_bytes(b"\0".join(map(bytes, kept)))

    def backups_elsewhere(self) -> list[Path]:
        with contextlib.suppress(OSError):
            names = (self.run / "backups").read_bytes().split(b"\0")
            return [Path(os.fsdecode(name)) for name in names if name]
        return []

    @contextlib.contextmanager
    def sole_use(self) -> Iterator["Lease"]:
        from core.files import home_lock

        self.create()
        self.run.mkdir(mode=0o700, exist_ok=True)
        with home_lock.hold(self.path, self.run) as lease:
            for path in self.exposed():
                log.warning("%s Its mode could not be changed.", EXPOSED(path=path).en)
            yield lease

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def database(self) -> Path:
        return self.path / "questgate.db"

    @property
    def spool(self) -> Path:
        """Copies of the files that pushes carry, so that a late push sends what was meant."""
        return _followed(self.path / "spool")

    @property
    def run(self) -> Path:
        """What only the gateway and its supervisors may write."""
        return _followed(self.path / "run")

    @property
    def address(self) -> Path:
        """Holds the running gateway's URL, for the command line to find."""
        return self.run / "url"

    @property
    def quests(self) -> Path:
        return _inside(self.path, "quests")

    def quest(self, number: int) -> Path:
        return _inside(self.quests, number)

    def quest_link(self, number: int) -> Path:
        """The quest's folder by way of the home, with no link followed."""
        return self.path / "quests" / str(number)

    def person(self, number: int) -> Path:
        return _inside(_inside(self.path, "people"), number)


_joined = lru_cache(maxsize=2048)(Path.joinpath)  # Every turn asks, and a `Path` is slow to make.


def _inside(folder: Path, name: str | int) -> Path:
    return _followed(_joined(folder, str(name)))


def _followed(path: Path) -> Path:
    """File boundaries and sandboxes work on real paths."""
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114


def _is_exposed(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return bool(path.stat().st_mode & 0o077)
    return False


def _make_private(path: Path) -> None:
    with contextlib.suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & 0o077 and not mode & stat.S_ISVTX:  # A sticky folder, like /tmp, is everyone's.
            path.chmod(mode & ~0o077)
