"""A quest's folders on disk: which may be chosen, and whether anything in them changed."""

import contextlib
import heapq
import os
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from core.errors import Refusal
from core.files import user_home
from core.files.boundary import PRIVATE, Boundary
from core.files.home import Home
from core.text import storable
from core.text.language import Phrase

LOGS = "logs"
UPLOADS = "userfiles"
_MOST_ENTRIES, _MOST_LISTED, _CROWD = 5_000, 20_000, 500  # Counts of entries.
_SEARCH_SECONDS = 20
_NOT_WORK = {".git", ".venv", "__pycache__", "node_modules"}
_KEY_FOLDERS = {".ssh", ".gnupg", ".aws", ".kube"}
_SYSTEM_FOLDERS = ("etc", "proc", "sys", "dev", "run")

_Entry = tuple[str, os.stat_result]

NO_FOLDER = Phrase(
    "There is no folder {path}. Give its whole path, such as ~/code/project.",
    "目录 {path} 不存在。请给出完整路径，例如 ~/code/project。",
)
HOLDS_HOME = Phrase(
    "{path} overlaps the gateway's own folder. Choose a project folder instead.",
    "{path} 与网关自己的目录重叠。请改选一个项目目录。",
)
NOT_OFFERED = Phrase(
    "You may choose only folders under those that the owner lists in shell.roots: {roots}",
    "你只能选择主人在 shell.roots 中列出的目录之下的位置：{roots}",
)
TAKEN = Phrase(
    "{path} overlaps the folder of another person's quest.", "{path} 与他人任务的目录重叠。"
)


def choose_workdir(
    typed: str, home: Home, roots: Sequence[Path] | None, taken: Sequence[Path] = ()
) -> Path:
    """Check a `--dir`. `roots` is None for the owner, who may choose anywhere."""
    path = Path(os.path.realpath(Path.home() / os.path.expanduser(typed)))  # noqa: PTH111
    if roots is not None and not any(path.is_relative_to(root) for root in roots):
        raise Refusal(NOT_OFFERED(roots=", ".join(map(str, roots)) or "—"))
    if any(overlap(path, private) for private in home.private_paths()):
        raise Refusal(HOLDS_HOME(path=typed))
    if is_private(path) or (
        roots is not None and any(overlap(path, p) for p in user_home.private_elsewhere())
    ):
        raise Refusal(PRIVATE(path=typed))
    if roots is not None and any(overlap(path, other) for other in taken):
        raise Refusal(TAKEN(path=typed))
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise Refusal(NO_FOLDER(path=typed))
    return path


def is_private(path: Path) -> bool:
    """Whether opening this real path would open the user's keys, or the system's sockets."""
    return (
        user_home.holds_home(path)
        or user_home.is_hidden(path)
        or not _KEY_FOLDERS.isdisjoint(path.parts)
        or (path.parts[1] in _SYSTEM_FOLDERS and path.parts[2:3] not in (("media",), ("shm",)))
        or path in user_home.private_elsewhere()
    )


def fingerprint(boundary: Boundary) -> str:
    """The state of the files now, for `has_changed`. Of a large workspace it takes a sample."""
    with tempfile.TemporaryFile() as file:  # Files are stamped by a coarser clock than ours.
        now = os.fstat(file.fileno()).st_ctime_ns
    return f"{_checksum(islice(_entries(boundary), _MOST_ENTRIES))}@{now}"


def has_changed(boundary: Boundary, before: str, *, is_awaited: bool = False) -> bool:
    """The rest of a large workspace is searched only if the sample shows nothing.

    If a person awaits the turn's reply, that rest gets the benefit of the doubt instead.
    """
    checksum, _, taken_at = before.partition("@")
    entries, deadline = _entries(boundary), time.monotonic() + _SEARCH_SECONDS
    if _checksum(islice(entries, _MOST_ENTRIES)) != checksum or not taken_at:
        return True
    if is_awaited:
        return next(entries, None) is not None
    since = int(taken_at)
    # A search that cannot finish does not show that nothing was done.
    return any(status.st_ctime_ns > since or time.monotonic() > deadline for _, status in entries)


def newest(boundary: Boundary, most: int, first: Sequence[str] = ()) -> list[str]:
    """The paths of the files that were changed last, as /file takes them, each once."""
    files = _files(islice(_entries(boundary), _MOST_LISTED))
    shown = (file for file in files if file[0].rpartition("/")[2][0] != ".")
    latest = (path for path, _ in heapq.nlargest(3 * most, shown, lambda f: f[1].st_mtime))
    bases = (boundary.cwd, *boundary.roots)
    names = (
        next((path.relative_to(base) for base in bases if path.is_relative_to(base)), path)
        for path in (boundary.folder / each for each in (*first, *latest))
    )
    return list(dict.fromkeys(storable(str(name)) for name in names))[:most]


def _checksum(entries: Iterator[_Entry]) -> str:
    return f"{sum(status.st_ctime_ns + status.st_size for _, status in _files(entries)):x}"


def _files(entries: Iterator[_Entry]) -> Iterator[_Entry]:
    return (entry for entry in entries if not stat.S_ISDIR(entry[1].st_mode))


def _entries(boundary: Boundary) -> Iterator[_Entry]:
    """All of the quest's work, which job logs are not. Code comes before data.

    A folder waits for as long as those above it are crowded, and so does the rest of a large one.
    """
    tops, skipped = boundary.roots, [str(boundary.folder / LOGS)]
    if boundary.worktree:  # Other branches and the project's data must not crowd it out.
        tops = (boundary.cwd, boundary.folder)
        skipped.append(str(boundary.cwd.parent))
    folders = sorted((1, str(top), 0) for top in tops)  # Each with the entries already read.
    while folders:
        crowding, folder, done = heapq.heappop(folders)
        below, count = [], 0
        # It may not be made yet, be unreadable, or be removed under our feet.
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, done, None if done else _CROWD):
                count += 1
                if entry.name in _NOT_WORK or entry.path in skipped:
                    continue
                with contextlib.suppress(OSError):
                    yield entry.path, entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        below.append(entry.path)
        for path in below:
            heapq.heappush(folders, (crowding * (done + count), path, 0))
        if count == _CROWD and not done:
            heapq.heappush(folders, (crowding * _CROWD**2, folder, count))


def overlap(a: Path, b: Path) -> bool:
    return a.is_relative_to(b) or b.is_relative_to(a)
