"""The managed copy of the prompts: which text turns run on, and noticing when it changes."""

import os
import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from core.files.home import Home
from prompts.archive import Archive, Pages, read_pages
from prompts.settings import LATEST

SOURCE = Path(__file__).parent
_COMMON = "common"  # The pages that every turn uses.

_archiving = threading.Lock()  # A preview of another version shares the archive.


class Snapshot(NamedTuple):
    id: str
    pages: Pages

    def page(self, name: str) -> str:
        return self.pages.get(name, "").strip()


class _Watch:
    """Tells whether any of some paths has changed since it was made."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = [os.fsencode(path) for path in paths]
        self._stamps = self._look()

    def is_unchanged(self) -> bool:
        return self._look() == self._stamps

    def _look(self) -> list[int]:
        stamps = []
        for path in self._paths:
            try:
                status = os.stat(path)  # noqa: PTH116 (a third of the cost, on every turn)
                stamps.append(status.st_ctime_ns + status.st_size)
            except OSError:
                stamps.append(0)
        return stamps


class _Loaded(NamedTuple):
    snapshot: Snapshot
    watches: dict[str, _Watch]  # By part, so that a turn looks only at the parts that it uses.

    def holds(self, parts: Iterable[str]) -> bool:
        return all(self.watches[part].is_unchanged() for part in parts if part in self.watches)


class PromptStore:
    def __init__(self, home: Home, version: str = LATEST) -> None:
        self.archive = Archive(home)
        self._custom = home.path / "prompts"
        self._pinned: str | None = None
        self._loaded: _Loaded | None = None
        if version.strip().lower() != LATEST:
            with _archiving:
                latest = self.archive.adopt(self._source(), _release())
                self._pinned = self.archive.find(version, latest)
        self._origin = self.archive.folder / self._pinned if self._pinned else SOURCE

    @property
    def skills(self) -> Path:
        """The built-in skills of this version."""
        return self._origin / "skills"

    def unchanged(self, connectors: Iterable[str]) -> Snapshot | None:
        """The snapshot, for a turn that uses no skill. It only stats, so it needs no thread."""
        loaded, parts = self._loaded, [_COMMON, *(f"connectors/{name}.md" for name in connectors)]
        return loaded.snapshot if loaded and loaded.holds(parts) else None

    def current(self) -> Snapshot:
        """Blocks. Brings the snapshot up to date, keeping the old text as a backup."""
        with _archiving:
            if not (self._loaded and self._loaded.holds(self._loaded.watches)):
                self._loaded = self._load()
            return self._loaded.snapshot

    def _load(self) -> _Loaded:
        # Sources are looked at before they are read, so that no edit falls between the two.
        watches = _watch([self._origin] if self._pinned else [self._origin, self._custom])
        if self._pinned:
            return _Loaded(Snapshot(self._pinned, read_pages(self._origin)), watches)
        pages = self._source()
        return _Loaded(Snapshot(self.archive.adopt(pages, _release()), pages), watches)

    def _source(self) -> Pages:
        custom = read_pages(self._custom).items()
        return read_pages(SOURCE) | {n: text for n, text in custom if not n.startswith("skills/")}


def _watch(roots: list[Path]) -> dict[str, _Watch]:
    """The pages and the skills, with their folders, whose own stamps show a page that is added."""
    parts = {_COMMON: list(roots)}
    for root in roots:
        for path in root.rglob("*"):
            is_source = path.suffix == ".md" or (path.is_dir() and path.name != "__pycache__")
            if is_source and root / "council" not in (path, path.parent):
                parts.setdefault(_part_of(path.relative_to(root)), []).append(path)
    return {part: _Watch(paths) for part, paths in parts.items()}


def _part_of(page: Path) -> str:
    if page.is_relative_to("skills"):
        return "skills"
    return page.as_posix() if page.parent == Path("connectors") else _COMMON


@cache
def _release() -> str:
    from importlib.metadata import version

    return version("questgate")
