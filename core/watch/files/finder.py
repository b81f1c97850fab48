"""Finds the metric files of one job on this machine, and opens no file that the job could not."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from core.files.boundary import Boundary
from core.watch.files import formats, mlflow, text
from core.watch.files.formats import UNREADABLE, Format
from core.watch.files.ownership import SLACK, Candidate, Writer
from core.watch.files.search import SKIPPED, Search, born_at
from core.watch.files.writers import Writers

SEARCH_SECONDS, LAST_SEARCH_SECONDS = 0.005, 0.3
MOST_MENTIONS, MOST_POLLED, MOST_REMEMBERED = 100, 200, 5000
LOG_BYTES = 16 << 10  # Read in one search, for the paths that it names.

_PATH = re.compile(r"[\w~./@+-]{1,300}")
_SPEAKS_OF_OUTPUT = re.compile(r"log|sav|out|writ|result|run|dir|tensorboard", re.IGNORECASE)
SETTINGS = ("hparams.yaml", "args.yaml", "config.yaml", "config.json", ".hydra/overrides.yaml")


def mentions(words: str, cwd: str) -> Iterator[str]:
    """Whatever could be a path. A script's own `--out runs/a` may not exist yet."""
    for word in _PATH.findall(words.replace("sqlite:///", " ").replace("file://", " ")):
        path = os.path.normpath(os.path.join(cwd, word.rstrip(".")))  # noqa: PTH118
        is_library = any(name in path for name in SKIPPED) or path.endswith((".py", "/bin"))
        is_name = re.search(r"[^\W\d]", word) and word[0] != "-"
        if is_name and path.count("/") > 1 and not is_library:
            yield path


def mentions_in_log(data: bytes, cwd: str) -> set[str]:
    lines = (line for line in data.decode(errors="replace").splitlines() if "/" in line)
    words = (w for line in lines if _SPEAKS_OF_OUTPUT.search(line) for w in line[:500].split())
    paths = (path for word in words if "/" in word for path in mentions(word, cwd))
    return set(islice(paths, MOST_MENTIONS))


class Finder:
    """Its methods block."""

    def __init__(self, writer: Writer, boundary: Boundary, writers: Writers) -> None:
        """`boundary` holds what the job may read."""
        self.boundary, self._writers, self._since = boundary, writers, writer.started_at - SLACK
        self.writer = writer
        self.cwd = next(iter(self.writer.folders))
        self._search = Search(self._since)
        self._polled: dict[str, tuple[int, int] | None] = {}  # Each one's state when last judged.
        self._settled: set[str] = set()
        self._old: dict[str, dict[str, Any]] = {}  # Where an earlier run's lines end.
        self._named: set[str] = set()
        self._log_offset, self._inspect_at = 0, 0.0

    def name(self, typed: str) -> None:
        """A file or folder that is the job's because someone says so. Raises if it is barred."""
        path = str(self.boundary.resolve(Path(self.cwd, os.path.expanduser(typed))))  # noqa: PTH111
        self._named.add(path)
        self._settled.clear()
        self._polled = dict.fromkeys([*self._polled, path])
        self.writer.mentions.add(path)
        self._search = Search(self._since)

    def read_log(self, descriptor: int) -> None:
        size = os.fstat(descriptor).st_size
        start = max(self._log_offset, size - LOG_BYTES if self._log_offset else 0)
        data = os.pread(descriptor, LOG_BYTES, start)
        self._log_offset = start + data.rfind(b"\n") + 1
        for path in mentions_in_log(data, self.cwd):
            with contextlib.suppress(*UNREADABLE):
                real = self.boundary.resolve(path)
                if len(self.writer.mentions) < MOST_MENTIONS and real.exists():
                    self.writer.mentions.add(str(real))

    def find(self, *, is_last: bool) -> Iterator[tuple[Candidate, dict[str, Any]]]:
        """The job's files that have not been given yet, each with the place at which to begin."""
        writer, now = self.writer, time.monotonic()
        if now >= self._inspect_at:  # Listing processes is dear, and most files open early.
            gap = min(30, max(1, (time.time() - self._since) / 10))
            self._writers.inspect(writer, 0 if is_last or gap == 1 else gap)
            self._inspect_at = now + gap
        for place in [*self._named, *writer.folders, *writer.mentions]:
            with contextlib.suppress(*UNREADABLE):
                real = self.boundary.resolve(place)  # A sandbox's /tmp is somewhere else.
                if place in writer.mentions:
                    writer.mentions.add(str(real))
                if real.is_dir():
                    self._search.add(str(real))
        paths = [*self._polled, *writer.open_files, *writer.mentions]
        paths += self._search.files(LAST_SEARCH_SECONDS if is_last else SEARCH_SECONDS)
        found: dict[str, Candidate] = {}
        for path in set(paths) - self._settled:
            with contextlib.suppress(*UNREADABLE):
                found |= {file.key: file for file in self._candidates(path)}
        for file in sorted(found.values(), key=lambda file: file.born_at):
            is_named = not file.run and any(map(Path(file.path).is_relative_to, self._named))
            is_ours = is_named or self._writers.owns(writer, file, is_last_chance=is_last)
            if is_ours is None:
                if file.key not in writer.tied:  # A tied one is judged again when it grows.
                    self._polled[file.path] = None
                continue
            self._settled.add(file.key)
            if not file.run:
                self._polled.pop(file.path, None)
            if is_ours:
                writer.owned[file.key] = file
                yield file, self._old.pop(file.path, {})

    def _candidates(self, path: str) -> list[Candidate]:
        is_named = path in self._named
        is_database = path in self.writer.mentions and path.endswith((".db", ".sqlite"))
        if not (kind := formats.of(path, is_named=is_named or is_database)):
            return []
        if (real := str(self.boundary.resolve(path))) != path:  # As through W&B's `latest-run`.
            return [] if real in self._settled else self._candidates(real)
        stat = Path(path).stat()
        state, is_fresh = (stat.st_size, stat.st_mtime_ns), stat.st_mtime >= self._since
        is_shared = kind == Format.MLFLOW_DATABASE
        if self._polled.get(path) == state and not is_shared:
            return []
        is_table = kind in (Format.CSV, Format.JSON_LINES)
        if is_shared or ((is_fresh or is_table) and len(self._polled) < MOST_POLLED):
            self._polled[path] = state
        if is_shared:
            return self._runs(path)
        if not is_fresh and not is_named:
            if is_table and path not in self._old and len(self._old) < MOST_POLLED:
                with self.boundary.open(path) as file:
                    self._old[path] = text.position(file, stat.st_size)
            return []
        if not is_named and not formats.holds_metrics(kind, self.boundary, Path(path)):
            if stat.st_size > LOG_BYTES and len(self._settled) < MOST_REMEMBERED:
                self._settled.add(path)
                self._polled.pop(path, None)
            return []
        if self._old.get(path, {}).get("offset") == stat.st_size:
            del self._old[path]  # It has not grown, so it was written anew.
        found = Candidate(path, kind, born_at(path, stat), written_at=stat.st_mtime)
        return [found._replace(settings=self._settings(found))]

    def _runs(self, path: str) -> list[Candidate]:
        with closing(mlflow.Database(self.boundary, Path(path))) as database:
            runs = database.runs(self._since) or []
        kind = Format.MLFLOW_DATABASE
        found = (Candidate(path, kind, start, run, settings) for run, start, settings in runs)
        return [each for each in found if each.key not in self._settled]

    def _settings(self, file: Candidate) -> str:
        folder, words = Path(file.folder), []
        is_mlflow = file.kind == Format.MLFLOW_METRIC
        for path in islice(folder.glob("params/*"), 100) if is_mlflow else SETTINGS:
            with contextlib.suppress(*UNREADABLE), self.boundary.open(folder / path) as opened:
                words += [Path(path).stem, opened.read(LOG_BYTES).decode(errors="replace")]
        return " ".join(words)
