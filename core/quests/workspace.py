"""A quest's folders on disk: which may be chosen, and whether anything in them changed."""

import heapq
import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from core.errors import Refusal
from core.files import Boundary
from core.home import Home
from core.language import Phrase
from core.text import storable

LOGS = "logs"
UPLOADS = "userfiles"
# Shallow files come first, and no folder gets more than its share: data cannot crowd out the code.
_MOST_ENTRIES, _MOST_IN_A_FOLDER = 20_000, 4_000
_NOT_WORK = {".git", ".venv", "__pycache__", "node_modules"}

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
    if _overlap(path, home.path):
        raise Refusal(HOLDS_HOME(path=typed))
    if roots is not None and any(_overlap(path, other) for other in taken):
        raise Refusal(TAKEN(path=typed))
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise Refusal(NO_FOLDER(path=typed))
    return path


def fingerprint(boundary: Boundary) -> str:
    """A value that changes when a file does."""
    return f"{sum(status.st_ctime_ns + status.st_size for _, status in _files(boundary)):x}"


def newest(boundary: Boundary, most: int) -> list[str]:
    """The paths of the files that were changed last, as /file takes them."""
    shown = (file for file in _files(boundary) if file[0].rpartition("/")[2][0] != ".")
    paths = (Path(path) for path, _ in heapq.nlargest(most, shown, lambda f: f[1].st_mtime))
    bases = (boundary.cwd, *boundary.roots)
    return [
        storable(str(next(path.relative_to(base) for base in bases if path.is_relative_to(base))))
        for path in paths
    ]


def _files(boundary: Boundary) -> Iterator[tuple[str, os.stat_result]]:
    """The quest's work, which job logs are not."""
    tops, skipped = boundary.roots, [str(boundary.folder / LOGS)]
    if boundary.worktree:  # Other branches and the project's data must not crowd it out.
        tops = (boundary.cwd, boundary.folder)
        skipped.append(str(boundary.cwd.parent))
    folders, seen = deque(map(str, tops)), 0
    while folders and seen < _MOST_ENTRIES:
        try:
            with os.scandir(folders.popleft()) as entries:
                for entry in islice(entries, _MOST_IN_A_FOLDER):
                    seen += 1
                    if not entry.is_dir(follow_symlinks=False):
                        yield entry.path, entry.stat(follow_symlinks=False)
                    elif entry.name not in _NOT_WORK and entry.path not in skipped:
                        folders.append(entry.path)
        except OSError:  # Not made yet, unreadable, or removed under our feet.
            continue


def _overlap(a: Path, b: Path) -> bool:
    return a.is_relative_to(b) or b.is_relative_to(a)
