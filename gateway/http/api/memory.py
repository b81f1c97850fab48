"""Memory cards: a quest's own, and its person's global ones."""

from pydantic import Field

from core.errors import Missing, Refusal
from core.memory import Kind, Scope
from core.memory.memory import Memory
from core.quests.quests import Quest
from core.tools.tool import Arguments
from gateway.http.routing import Caller, route
from gateway.http.shapes import Limit, Page, View, Words, as_html


class Recall(Arguments):
    search: Words = Field("", max_length=500, description="Left out: the newest come first")
    scope: Scope | None = None
    kind: Kind | None = None
    before: int = Field(0, ge=0, le=100_000, description="The `next` of the page before")
    limit: Limit = 50


class Which(Arguments):
    name: Words = Field(description="A card's id, path or title")
    scope: Scope | None = None


class CardGist(View):
    id: str
    scope: Scope
    kind: str
    title: str
    gist: str


class CardView(View):
    id: str
    scope: Scope
    kind: str
    title: str
    tags: list[str]
    text: str
    html: str


@route("GET", "/quests/{quest}/memory")
def cards(caller: Caller, quest: Quest, query: Recall) -> Page[CardGist]:
    """List or search the cards that a quest can remember."""
    memory, end = Memory(caller.services.home, quest), query.before + query.limit
    wanted = query.scope, query.kind, end + 1
    found = memory.search(query.search, *wanted) if query.search else memory.recent(*wanted)
    items = [
        CardGist(**each._asdict() | {"scope": each.box.scope}) for each in found[query.before : end]
    ]
    return Page[CardGist](items=items, next=str(end) if len(found) > end else None)


@route("GET", "/quests/{quest}/memory/card")
def card(caller: Caller, quest: Quest, query: Which) -> CardView:
    """Read a memory card."""
    try:
        found = Memory(caller.services.home, quest).read(query.name, query.scope)
    except Refusal as refusal:
        raise Missing(refusal.text) from None
    return CardView(
        id=found.id,
        scope=found.box.scope,
        kind=found.kind,
        title=found.title,
        tags=list(found.tags),
        text=found.body,
        html=as_html(found.body),
    )
