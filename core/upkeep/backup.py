"""Packs a home into one archive, while a gateway and its jobs may be at work in it."""

import contextlib
import io
import itertools
import json
import os
import sqlite3
import stat
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from sqlalchemy.exc import DBAPIError

from core.errors import Refusal
from core.files import home_lock
from core.files.home import Home
from core.store.engines import temporary_engine
from core.text.language import Phrase
from core.upkeep import moving
from core.upkeep.linked_folders import is_spare

MANIFEST, FORMAT = "questgate-backup.json", 1
BACKUPS = "backups"  # In the home, where confined commands cannot read the secrets in a backup.
_HOME = PurePosixPath()
_CACHES = (".cache", ".conda", ".mamba", ".triton", ".cupy", ".nv")
NO_DATA = Phrase(
    "{home} holds no gateway's data. Set QUESTGATE_HOME to one that does.",
    "{home} 中没有网关的数据。请把 QUESTGATE_HOME 指向有数据的目录。",
)
UNWRITTEN = Phrase(
    "The backup could not be written to {path}: {cause}", "备份未能写入 {path}：{cause}"
)
LEFT_OUT = Phrase("{name} is left out: {why}", "{name} 未备份：{why}")
A_LINK = Phrase(
    "it is a link, so copy what it leads to yourself", "它是链接，请自行复制它指向的内容"
)
NOT_A_FILE = Phrase("it is a pipe, socket or device", "它是管道、套接字或设备")
TOO_LARGE = Phrase("it is over the size limit", "超过了大小上限")
A_WORKDIR = Phrase(
    "{path} is left out: it is the --dir of {quests}, so back it up yourself",
    "{path} 未备份：它是 {quests} 的 --dir 目录，请自行备份",
)
TORN = Phrase(
    "{name} is not whole: it was rewritten while being read", "{name} 不完整：读取期间被改写"
)

Progress = Callable[[int, int], None]  # Bytes done, and bytes in all.


@dataclass
class Report:
    path: Path = Path()
    files: int = 0
    workdirs: list[Phrase] = field(default_factory=list)  # One for each `--dir`.
    notes: list[Phrase] = field(default_factory=list)  # What is missing or not whole, and why.


def belongs(name: PurePosixPath) -> bool:
    """Whether a backup holds this path of the home."""
    match name.parts:
        case ("run", *rest):
            return rest[:1] in ([], ["jobs"])  # The ends of jobs that are yet to be collected.
        case ("quests", ".reserve", *_):
            return False
        case ("people", _, "tmp" | "cache" | "agents", *_):  # The last holds copies of logins.
            return False
        case ("people", _, "home", folder, *_) if folder in _CACHES:
            return False
        case (top, *_):
            is_journal = top.startswith("questgate.db-")
            return not is_journal and top not in (BACKUPS, MANIFEST, "lost+found")
    return False


def may_link(name: PurePosixPath) -> bool:
    """A link may lead anywhere, so none is allowed where the gateway would follow it on trust."""
    match name.parts:
        case ("quests", _, _, *_) | ("people", _, _, _, *_) | ("people", _, "skills"):
            return True
    return name.parts[0] in ("skills", "prompts")


def create(
    home: Home, target: Path, largest: float | None, progress: Progress, url: str | None = None
) -> Report:
    """Write `target`, whole or not at all. Quests' files over `largest` bytes are left out.

    If `target` is a folder, the backup gets a name there that no other has.
    With PostgreSQL's `url`, that database is saved, and not any file from before the move.
    """
    if not (home.path if url else home.database).exists():
        raise Refusal(NO_DATA(home=home.path))
    if not url:
        home_lock.refuse_if_elsewhere(home.run)
    folder = target if target.is_dir() else target.parent
    try:
        home.create()
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=folder) as scratch:
            database, draft = Path(scratch, home.database.name), Path(scratch, "archive")
            _snapshot(home, url, database)  # First, so that every file that it names is there.
            draft.touch(0o600)
            with draft.open("wb") as file:
                with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
                    report = _Packer(home, archive, largest, progress).pack(database)
                file.flush()
                os.fsync(file.fileno())
            report.workdirs = _workdirs(database)
            report.path = draft.replace(_reserve_name(folder) if folder == target else target)
    except (OSError, sqlite3.Error, DBAPIError) as error:
        raise Refusal(UNWRITTEN(path=target, cause=getattr(error, "orig", error))) from None
    home.record_backup(report.path)
    return report


def _reserve_name(folder: Path) -> Path:
    stem, numbers = time.strftime("questgate-%Y%m%d-%H%M%S"), itertools.count(2)
    path = folder / f"{stem}.tar.gz"
    while True:
        with contextlib.suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
            return path
        path = folder / f"{stem}_{next(numbers)}.tar.gz"  # It sorts after the first.


def _workdirs(database: Path) -> list[Phrase]:
    query = """SELECT workdir, group_concat('#' || id, ', ') FROM quests
               WHERE workdir IS NOT NULL GROUP BY workdir"""
    with contextlib.closing(sqlite3.connect(database)) as saved:
        return [A_WORKDIR(path=path, quests=ids) for path, ids in saved.execute(query)]


def _snapshot(home: Home, url: str | None, copy: Path) -> None:
    """The database at one moment. A running gateway waits for it only on a network disk."""
    if url:
        moving.snapshot(url, copy)
        return
    with (
        temporary_engine(f"sqlite:///{home.database}") as engine,
        contextlib.closing(engine.raw_connection()) as database,
    ):
        database.cursor().execute("VACUUM INTO ?", (str(copy),))


class _Packer:
    def __init__(
        self, home: Home, archive: tarfile.TarFile, largest: float | None, progress: Progress
    ) -> None:
        self._home, self._archive, self._largest, self._progress = home, archive, largest, progress
        self._report, self._links = Report(), home.links()
        self._done = self._total = 0

    def pack(self, database: Path) -> Report:
        # The settings are followed if they are a link, as into someone's dotfiles.
        first = [p for p in (database, self._home.config, self._home.path / "key") if p.exists()]
        passed = {self._home.database, *first, database.parent}
        self._total = sum(path.stat().st_size for path in first)
        self._total += sum(status.st_size for _, status, _ in self._walk(passed, []))
        facts = {"format": FORMAT, "version": version("questgate"), "created_at": time.time()}
        manifest, text = tarfile.TarInfo(MANIFEST), json.dumps(facts).encode()
        manifest.size, manifest.mtime = len(text), time.time()
        self._archive.addfile(manifest, io.BytesIO(text))
        for path in first:
            with path.open("rb") as file:
                self._add_file(path.name, file)
        for name, status, parent in self._walk(passed, self._report.notes):
            self._add(name, status, parent)
        self._progress(self._total, self._total)
        return self._report

    def _walk(
        self, passed: set[Path], notes: list[Phrase], top: PurePosixPath = _HOME
    ) -> Iterator[tuple[PurePosixPath, os.stat_result, int]]:
        """Each entry, with its folder's descriptor, so that no link made meanwhile leads out.

        The home's own links, such as `quests/` on scratch space, are saved as folders.
        """

        def unreadable(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                notes.append(LEFT_OUT(name=error.filename, why=error.strerror))

        root = self._links.get(top, self._home.path)
        for folder, inner, files, parent in os.fwalk(root, onerror=unreadable):
            names, inner[:] = sorted(inner + files), []  # It enters only those put back below.
            for path in (Path(folder, each) for each in names):
                name = top / path.relative_to(root)
                is_leftover = path.parent == root and is_spare(name.name)
                if path in passed or is_leftover or not belongs(name):
                    continue
                is_followed = name in self._links and path.is_dir()
                try:
                    status = os.stat(name.name, dir_fd=parent, follow_symlinks=is_followed)
                except OSError as error:
                    unreadable(error)
                    continue
                if why := self._reason_to_skip(name, status):
                    notes.append(LEFT_OUT(name=name, why=why))
                    continue
                yield name, status, parent
                if is_followed:
                    yield from self._walk(passed, notes, name)
                elif stat.S_ISDIR(status.st_mode):
                    inner.append(name.name)

    def _reason_to_skip(self, name: PurePosixPath, status: os.stat_result) -> Phrase | None:
        if stat.S_ISLNK(status.st_mode):
            return None if may_link(name) else A_LINK
        if stat.S_ISDIR(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            return NOT_A_FILE
        is_optional = name.parts[0] == "quests" and ".git" not in name.parts
        if is_optional and self._largest is not None and status.st_size > self._largest:
            return TOO_LARGE
        return None

    def _add(self, name: PurePosixPath, status: os.stat_result, parent: int) -> None:
        entry, file = _entry(str(name), status), None
        try:
            if stat.S_ISDIR(status.st_mode):
                entry.type = tarfile.DIRTYPE
            elif stat.S_ISLNK(status.st_mode):
                entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(name.name, dir_fd=parent)
            else:
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                file = os.fdopen(os.open(name.name, flags, dir_fd=parent), "rb")
        except FileNotFoundError:  # A job has just removed it.
            return
        except OSError as error:
            self._report.notes.append(LEFT_OUT(name=name, why=error.strerror))
            return
        if file is None:
            self._archive.addfile(entry)
            return
        with file:
            self._add_file(str(name), file)

    def _add_file(self, name: str, file: BinaryIO) -> None:
        status = os.fstat(file.fileno())
        entry, source = _entry(name, status), _PaddedReader(file, self._advance)
        entry.size = status.st_size  # Of a log that is growing, as much as there is now.
        self._archive.addfile(entry, source)
        self._report.files += 1
        if source.shrank:
            self._report.notes.append(TORN(name=name))

    def _advance(self, count: int) -> None:
        self._done += count
        self._progress(min(self._done, self._total), self._total)


@dataclass
class _PaddedReader:
    """Gives as many bytes as its header promised, since one short file would spoil the archive."""

    file: BinaryIO
    advance: Callable[[int], None]
    shrank: bool = False

    def read(self, count: int = 0, /) -> bytes:
        data = self.file.read(count)
        self.shrank |= len(data) < count
        self.advance(count)
        return data.ljust(count, b"\0")


def _entry(name: str, status: os.stat_result) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.mode, entry.mtime = status.st_mode & 0o777, int(status.st_mtime)
    return entry
