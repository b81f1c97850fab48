"""A full-text index of one person's cards. The files are the truth: this is a cache in memory.

A large index is also saved to a file, so that a start need not read every card again.
"""

import contextlib
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from core import secrets
from core.files.boundary import Boundary
from core.memory import cards
from core.memory.cards import CardFolder, CardSummary, Stamp, Stamps
from core.text import storable

MOST_FOLDERS = 16
MOST_TERMS = 64
MOST_UNSAVED = 100  # Reading so many cards takes about as long as saving a large index.
FORMAT = 1  # Part of the file's name. Raise it with any change to what is indexed, or how.

_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_SCHEMA = """
CREATE TABLE cards (number INTEGER PRIMARY KEY, box, path, id, kind, title, gist,
                    changed, touched, size, UNIQUE (box, path));
CREATE VIRTUAL TABLE words USING fts5(title, tags, body, tokenize = 'porter unicode61');
"""
_COLUMNS = "box, path, id, kind, cards.title, gist"
_WANTED = "box IN (:first, :last) AND (:kind IS NULL OR kind = :kind)"
_SEARCH = f"""SELECT {_COLUMNS} FROM words CROSS JOIN cards ON number = words.rowid
WHERE words MATCH :query AND {_WANTED} ORDER BY bm25(words, 5, 3, 1), changed DESC LIMIT :limit"""
_NAMED = f"""SELECT {_COLUMNS} FROM cards WHERE {_WANTED} AND :name IN (id, path, title)
ORDER BY box = :last LIMIT 1"""

_TEXTS = """SELECT box, path, whole FROM cards JOIN
(SELECT rowid AS number, title || ' ' || tags || ' ' || body AS whole FROM words) USING (number)"""


class Index:
    """Methods block, and take one box or two. Each first looks for edits made by hand."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._stamps: dict[str, Stamps] = {}  # By folder, the longest unused first.
        self._secrets: tuple[str, ...] | None = None  # Those masked. None until it is loaded.
        self._unsaved = 0
        self._is_prepared = False
        self._has_dropped = False  # Whether the file may hold words that should be gone.
        self._lock = threading.Lock()

    def search(
        self, boxes: Sequence[CardFolder], query: str, kind: str | None, limit: int
    ) -> list[CardSummary]:
        terms = list(dict.fromkeys(re.findall(r"[^\W_]+", _spaced(query, singles=False))))
        if not terms:
            return []
        whole = " OR ".join(f'"{term}"' for term in terms[:MOST_TERMS])
        prefixes = " OR ".join(f'"{term}"*' for term in terms[:MOST_TERMS])
        with self._lock:
            self._refresh(boxes)
            found = self._select(_SEARCH, boxes, query=whole, kind=kind, limit=limit)
            # If no whole word matches, "resnet" may mean "resnet50".
            return found or self._select(_SEARCH, boxes, query=prefixes, kind=kind, limit=limit)

    def find(self, boxes: Sequence[CardFolder], name: str) -> CardSummary | None:
        with self._lock:
            self._refresh(boxes)
            return next(iter(self._select(_NAMED, boxes, name=name, kind=None)), None)

    def prepare(self, boxes: Sequence[CardFolder]) -> None:
        """Start a thread that loads or builds the index, ahead of the first search."""
        if not self._is_prepared:
            threading.Thread(target=self._build, args=[boxes], name="index", daemon=True).start()
        self._is_prepared = True

    def _build(self, boxes: Sequence[CardFolder]) -> None:
        with self._lock:
            if self._secrets is None:
                self._refresh(boxes)

    def _unload(self) -> None:
        self._database.close()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._stamps, self._secrets = {}, None

    def forget(self, folder: Path) -> None:
        """Leave nothing of a deleted quest's cards."""
        with self._lock:
            if self._file.exists():
                was_loaded = self._secrets is not None
                self._refresh([CardFolder("quest", folder)])
                if not was_loaded:
                    self._unload()

    def _select(
        self, statement: str, boxes: Sequence[CardFolder], **values: object
    ) -> list[CardSummary]:
        known = {str(box.folder): box for box in boxes}
        values |= {"first": str(boxes[0].folder), "last": str(boxes[-1].folder)}
        rows = self._database.execute(statement, values)
        return [CardSummary(known[box], *rest) for box, *rest in rows]

    def _refresh(self, boxes: Sequence[CardFolder]) -> None:
        if self._secrets is None:
            self._load()
        if self._secrets != (guarded := secrets.guarded()):
            self._drop_cards_with(guarded)
            self._secrets = guarded
        for box in boxes:
            self._update(box, {path: stamp[:3] for path, stamp in cards.scan(box).items()})
        while len(self._stamps) > MOST_FOLDERS:
            self._update(CardFolder("quest", Path(oldest := next(iter(self._stamps)))), {})
            del self._stamps[oldest]
        if self._unsaved > MOST_UNSAVED or (self._has_dropped and self._file.exists()):
            self._save()
        self._has_dropped = False

    def _load(self) -> None:
        try:
            address = f"{self._file.absolute().as_uri()}?mode=ro&immutable=1"
            with contextlib.closing(sqlite3.connect(address, uri=True)) as saved:
                saved.backup(self._database)
            rows = self._database.execute("SELECT box, path, changed, touched, size FROM cards")
            for row in rows:
                self._stamps.setdefault(row[0], {})[row[1]] = row[2:]
        except sqlite3.Error:  # There is none, or it is damaged.
            self._unload()
            self._database.executescript(_SCHEMA)
        self._database.execute("PRAGMA secure_delete = ON")

    def _save(self) -> None:
        if self._has_dropped:
            with self._database:  # Deleted words stay in the index until it is merged.
                self._database.execute("INSERT INTO words (words) VALUES ('optimize')")
        self._unsaved = 0
        with contextlib.suppress(OSError):  # On a full disk, searches still work.
            self._file.unlink(missing_ok=True)
            Boundary(self._file.parent).write(self._file.name, self._database.serialize())

    def _drop_cards_with(self, guarded: tuple[str, ...]) -> None:
        """Only these are masked anew, since some platforms renew their token every few hours."""
        new = [secret for secret in guarded if secret not in (self._secrets or ())]
        # Indexing rewrites other scripts, so their longest ASCII part stands for such a secret.
        parts = [max(re.split(r"[^ -~]", secret), key=len) for secret in new]
        stale = []
        for folder, path, text in self._database.execute(_TEXTS):
            if any(map(text.__contains__, parts)):
                self._has_dropped = True
            elif secrets.MASK not in text:
                continue
            stale.append((folder, path))
        with self._database:
            for folder, path in stale:
                self._remove(folder, path)
            for folder, stamps in self._stamps.items():
                gone = {path for box, path in stale if box == folder}
                for path in [path for path in stamps if storable(path) in gone] if gone else ():
                    del stamps[path]

    def _update(self, box: CardFolder, now: Stamps) -> None:
        folder = str(box.folder)
        if (before := self._stamps.get(folder, {})) != now:
            with self._database:
                for path, _ in before.items() - now.items():
                    self._remove(folder, path)
                    self._has_dropped |= path not in now
                for path, stamp in now.items() - before.items():
                    self._add(box, path, stamp)
        self._stamps.pop(folder, None)
        self._stamps[folder] = now

    def _remove(self, folder: str, path: str) -> None:
        which, values = "FROM cards WHERE box = ? AND path = ?", (folder, storable(path))
        self._database.execute(f"DELETE FROM words WHERE rowid = (SELECT number {which})", values)
        self._database.execute(f"DELETE {which}", values)

    def _add(self, box: CardFolder, path: str, stamp: Stamp) -> None:
        card = cards.read_anyway(box, path)
        self._unsaved += 1
        row = self._database.execute(
            "INSERT OR REPLACE INTO cards VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (str(box.folder), *cards.entry_of(card)[1:], *stamp),
        )
        texts = (card.title, " ".join(card.tags), card.body)
        self._database.execute(
            "INSERT OR REPLACE INTO words (rowid, title, tags, body) VALUES (?, ?, ?, ?)",
            (row.lastrowid, *(_spaced(storable(text), singles=True) for text in texts)),
        )


def _spaced(text: str, *, singles: bool) -> str:
    """Chinese has no spaces between words, so each pair of characters counts as a word."""

    def pairs(match: re.Match[str]) -> str:
        run = match[0]
        words = [run[at : at + 2] for at in range(len(run) - 1)]
        return f" {' '.join([*words, *run] if singles or not words else words)} "

    return text if text.isascii() else _UNSPACED.sub(pairs, unicodedata.normalize("NFKC", text))
