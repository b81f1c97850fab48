"""What one quest can remember: its own cards, and its person's global ones."""

import itertools
import threading
from collections.abc import Mapping
from functools import lru_cache

from core.errors import Refusal
from core.files.home import Home
from core.memory import REQUIREMENTS, Kind, Scope, cards
from core.memory.cards import Card, CardFolder, CardSummary
from core.memory.index import FORMAT, Index
from core.quests.quests import Quest
from core.secrets import redact
from core.text.language import Phrase

NO_CARD = Phrase(
    "There is no card {name!r}. memory_search shows the ids.", "没有记忆卡片“{name}”。"
)
MANY_CARDS = 500  # Indexing more would keep a search waiting for over 100 ms.
PRIORITIES: dict[str | None, tuple[Kind, ...]] = {
    "scout": ("papers", "knowledge", "decisions"),
    "baseline": ("papers", "decisions", "episodes", "knowledge"),
    "idea": ("papers", "ideas", "decisions", "knowledge"),
    "experiment": ("ideas", "decisions", "episodes", "knowledge"),
    "analysis-campaign": ("ideas", "decisions", "episodes", "knowledge"),
    "write": ("papers", "decisions", "knowledge", "templates"),
    None: ("decisions", "knowledge", "episodes"),  # And every other stage.
}

_writing = threading.Lock()  # Calls run side by side, and two may choose one file name.


class Memory:
    """Methods block. A scope of None means both."""

    def __init__(self, home: Home, quest: Quest) -> None:
        self._home, self._quest = home, quest
        self._own = CardFolder("quest", home.quest(quest.id))
        self._global = CardFolder("global", home.person(quest.person_id))

    @property
    def _index(self) -> Index:
        return _index_of(self._home, self._quest.person_id)

    def write(
        self,
        scope: Scope,
        kind: str,
        title: str,
        body: str,
        extra: Mapping[str, object],
        *,
        append: bool = False,
    ) -> tuple[Card, bool]:
        """Returns the card, and whether there was one of this kind and title already."""
        title = " ".join(redact(title).split())
        with _writing:
            old = cards.place(self._boxes(scope)[0], kind, title)
            body = f"{old.body}\n\n{body}" if append else body
            new = cards.write(old, title, body, {**extra, "quest_id": str(self._quest.id)})
        return new, bool(old.fields or old.body)

    def read(self, name: str, scope: Scope | None = None) -> Card:
        """By id, path or title. The quest's own card wins over a global one."""
        name = name.strip().removeprefix(f"{self._own.folder}/")
        for form in dict.fromkeys((name, redact(name))):
            if entry := self._index.find(self._boxes(scope), form):
                return cards.read(entry.box, entry.path)
        raise Refusal(NO_CARD(name=name))

    def search(
        self, query: str, scope: Scope | None, kind: Kind | None, limit: int
    ) -> list[CardSummary]:
        return self._index.search(self._boxes(scope), query, kind, limit)

    def recent(self, scope: Scope | None, kind: Kind | None, limit: int) -> list[CardSummary]:
        return cards.newest(cards.listing(self._boxes(scope)), [kind], limit)[0]

    def promote(self, name: str) -> Card:
        """Copy a card to global memory, where it replaces only an earlier copy of itself."""
        card = self.read(name, "quest")
        origin = f"quest {self._quest.id}, {card.id}"
        with _writing:
            there = cards.place(self._global, card.kind, card.title)
            if there.body and there.fields.get("promoted_from") != origin:
                if there.path == REQUIREMENTS:  # Under another title it would not apply.
                    return cards.write(there, card.title, f"{there.body}\n\n{card.body}", {})
                title = f"{card.title} (quest {self._quest.id})"
                there = cards.place(self._global, card.kind, title)
            else:
                title = card.title
            return cards.write(there, title, card.body, card.fields | {"promoted_from": origin})

    def priority(self, most: int) -> list[CardSummary]:
        """The newest cards of the kinds that the stage favours, taking from each kind in turn."""
        kinds = PRIORITIES.get(self._quest.stage, PRIORITIES[None])
        found = cards.listing(boxes := self._boxes(None))
        if len(found) > MANY_CARDS:
            self._index.prepare(boxes)
        rounds = itertools.zip_longest(*cards.newest(found, kinds, most + 2))
        entries = (entry for entries in rounds for entry in entries)
        return [entry for entry in entries if entry and entry.path != REQUIREMENTS][:most]

    def requirements(self) -> list[Card]:
        found = []
        for box in (self._global, self._own):
            if (box.folder / REQUIREMENTS).exists():
                try:
                    found.append(cards.read(box, REQUIREMENTS))
                except (Refusal, OSError) as error:
                    found.append(Card(box, REQUIREMENTS, {}, f"{REQUIREMENTS}: {error}"))
        return found

    def _boxes(self, scope: Scope | None) -> list[CardFolder]:
        return [box for box in (self._own, self._global) if scope in (None, box.scope)]


def forget(home: Home, person_id: int, quest_id: int) -> None:
    """Take a quest's cards out of the index, once its folder is deleted. It blocks."""
    _index_of(home, person_id).forget(home.quest(quest_id))


@lru_cache(maxsize=8)
def _index_of(home: Home, person_id: int) -> Index:
    return Index(home.run / "memory" / f"{person_id}.v{FORMAT}.db")
