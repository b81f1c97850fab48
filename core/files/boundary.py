"""The boundary around a quest's files, which tools, attachments and /file all pass through."""

import contextlib
import dataclasses
import os
import re
import secrets
import stat
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from core.errors import Refusal
from core.files import user_home
from core.text.language import Phrase

OUTSIDE = Phrase(
    "{path} is outside this quest's folders ({roots}). /allow can add one.",
    "{path} 不在本任务的目录（{roots}）之内。可用 /allow 添加。",
)
PRIVATE = Phrase(
    "{path} holds private files, such as keys and settings. Choose a project folder instead.",
    "{path} 含有密钥、配置等私密文件。请改选一个项目目录。",
)
PROTECTED = Phrase(
    "{path} is in the original project, which a research quest only reads. Work in {folder}.",
    "{path} 位于原项目中，研究任务只能读取它。请在 {folder} 中工作。",
)
NOT_A_FILE = Phrase("{path} is not a regular file.", "{path} 不是普通文件。")
MISSING = Phrase("There is no file {path}.", "文件 {path} 不存在。")

_TEMP_FOLDERS = (Path("/tmp"), Path("/var/tmp"))
_MOST_LINKS = 8


@dataclasses.dataclass(frozen=True)
class Boundary:
    """The quest's folder and its `--dir`. Methods block, and refuse any path that leads out."""

    folder: Path
    workdir: Path | None = None
    worktree: str | None = None
    temp: Path | None = None  # What its commands see as /tmp.
    protects_workdir: bool = False  # A research quest works on a copy.
    allowed: tuple[Path, ...] = ()  # With /allow. They are not searched for the quest's work.

    @property
    def cwd(self) -> Path:
        """Where relative paths start."""
        return self.folder / self.worktree if self.worktree else self.workdir or self.folder

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.folder, self.workdir) if self.workdir else (self.folder,)

    def resolve(self, path: str | Path) -> Path:
        if "\0" in str(path):  # The system raises no `OSError` for it.
            raise Refusal(MISSING(path=repr(str(path))))
        resolved = Path(os.path.realpath(self.cwd / os.path.expanduser(path)))  # noqa: PTH111
        for _ in range(_MOST_LINKS):  # A link in /tmp may name another file there.
            if not (moved := self._in_temp(resolved)):
                break
            resolved = user_home.real(moved)
        if not (root := self._root_of(resolved)):
            roots = ", ".join(map(str, (*self.roots, *self.allowed)))
            raise Refusal(OUTSIDE(path=path, roots=roots))
        if root == self.workdir and user_home.is_hidden(resolved):
            raise Refusal(PRIVATE(path=path))
        return resolved

    def with_real_temp(self) -> "Boundary":
        """As a command outside the sandbox has it."""
        return dataclasses.replace(self, temp=user_home.real("/tmp"))

    def _root_of(self, resolved: Path) -> Path | None:
        for root in (*self.roots, *self.allowed):
            if resolved.parts[: len(root.parts)] == root.parts:  # `is_relative_to` is far slower.
                return root
        return self.temp if self.temp and self._is_loose_in(self.temp, resolved) else None

    def _in_temp(self, resolved: Path) -> Path | None:
        """Where a path in the commands' /tmp really is."""
        for top in _TEMP_FOLDERS:
            if self.temp and self._is_loose_in(top, resolved) and not self._root_of(resolved):
                return self.temp / resolved.relative_to(top)
        return None

    def _is_loose_in(self, top: Path, resolved: Path) -> bool:
        """The gateway's home or a project may be in /tmp, and what is around it is not ours."""
        if resolved == top or not resolved.is_relative_to(top):
            return resolved == top
        entry = top / resolved.relative_to(top).parts[0]
        return not any(root.is_relative_to(entry) for root in self.roots)

    def relative(self, resolved: Path) -> str:
        return os.path.relpath(resolved, self.cwd)

    def open(self, path: str | Path) -> BinaryIO:
        if (resolved := self.resolve(path)) in (*self.roots, self.temp, *self.allowed):
            raise Refusal(NOT_A_FILE(path=path))
        try:
            with self._parent(resolved) as parent:
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # A pipe must not hang us.
                descriptor = os.open(resolved.name, flags, dir_fd=parent)
        except FileNotFoundError:
            raise Refusal(MISSING(path=path)) from None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise Refusal(NOT_A_FILE(path=path))
        return os.fdopen(descriptor, "rb")

    @contextlib.contextmanager
    def replace(self, path: str | Path) -> Iterator[BinaryIO]:
        """Write a file that appears whole or not at all, with its parent folders and old mode."""
        resolved = self.resolve(path)
        if self.protects_workdir and self._root_of(resolved) == self.workdir:
            raise Refusal(PROTECTED(path=path, folder=self.folder / (self.worktree or "")))
        if resolved.is_dir() or resolved in (*self.roots, self.temp, *self.allowed):
            raise Refusal(NOT_A_FILE(path=path))
        draft = f".{secrets.token_hex(6)}.part"
        with self._parent(resolved, create=True) as parent:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    with contextlib.suppress(FileNotFoundError):
                        os.fchmod(descriptor, os.stat(resolved.name, dir_fd=parent).st_mode)
                    yield file
                    file.flush()
                    os.fsync(descriptor)
                os.replace(draft, resolved.name, src_dir_fd=parent, dst_dir_fd=parent)
            except BaseException:
                os.unlink(draft, dir_fd=parent)
                raise

    def write(self, path: str | Path, content: bytes) -> None:
        with self.replace(path) as file:
            file.write(content)

    @contextlib.contextmanager
    def _parent(self, resolved: Path, *, create: bool = False) -> Iterator[int]:
        """Walk down without following links, in case a job swapped one in after `resolve`."""
        root = self._root_of(resolved)
        assert root
        if create:
            root.mkdir(parents=True, exist_ok=True)
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        descriptor = os.open(root, flags)
        try:
            for name in resolved.parts[len(root.parts) : -1]:
                if create:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                descriptor, above = os.open(name, flags, dir_fd=descriptor), descriptor
                os.close(above)
            yield descriptor
        finally:
            os.close(descriptor)


def safe_name(name: str) -> str:
    """One file's name that can run nothing in a shell. Letters, marks, brackets and dots stay."""
    base = re.split(r"[/\\]", unicodedata.normalize("NFC", name[-1000:]))[-1]
    base = re.sub(r"\$[({](.*?)[)}]", r" \1 ", base)
    words = "".join(letter if _suits_a_name(letter) else " " for letter in base).split()
    base = "_".join(words).lstrip("-").rstrip(".")
    path = Path("_git" if base.lower() == ".git" else base or "file")  # Git would obey that one.
    return path.stem.encode()[:160].decode(errors="ignore") + path.suffix[:16]


def _suits_a_name(letter: str) -> bool:
    if letter.isascii():
        return letter.isalnum() or letter in "._+-()[]{},=@"
    return letter.isprintable() or letter in "\u200c\u200d"  # Persian and emoji need the joiners.
