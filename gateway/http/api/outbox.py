"""The outbox: what became of each push, and why."""

from typing import Literal

from pydantic import Field

from connectors.web import WebChat
from core.errors import Missing, Refusal
from core.messaging import chats, deliveries
from core.messaging.chats import Chat
from core.messaging.deliveries import DeliveryState
from core.messaging.messages import Kind
from core.store import Tx
from core.text.language import Phrase
from core.views import outbox as views
from core.views.outbox import OutboxEntry
from gateway.http.routing import Caller, route
from gateway.http.shapes import Page, Paging, Time, View, page

UNSENT = (
    DeliveryState.PENDING,
    DeliveryState.HELD,
    DeliveryState.UNCONFIRMED,
    DeliveryState.FAILED,
)

NO_DELIVERY = Phrase("You have no delivery {id}.", "你没有投递记录 {id}。")
BEHIND = Phrase(
    "It waits behind an earlier message: {reason}", "正在等待更早的一条消息发出：{reason}"
)
NO_NEED = Phrase(
    "It was sent, or replaced by a later push, so there is nothing to retry.",
    "这条消息已发出或已被后续推送取代，无需重试。",
)


class Filter(Paging):
    state: Literal["unsent", "all"] | DeliveryState = Field(
        "unsent", description="`unsent` is pending, held, unconfirmed or failed"
    )


class DeliveryView(View):
    id: int
    connector: str
    chat: str
    is_group: bool
    quest_id: int | None
    kind: Kind
    text: str = Field(description="Its start")
    files: list[str]
    state: DeliveryState
    reason: str | None
    attempts: int = Field(description="Failed tries at its next part")
    due_at: Time | None = Field(description="When it will be tried by itself")
    created_at: Time


class TroubleView(View):
    connector: str
    state: DeliveryState
    reason: str
    pushes: int


class Troubles(View):
    items: list[TroubleView]


@route("GET", "/outbox")
def every(tx: Tx, caller: Caller, query: Filter) -> Page[DeliveryView]:
    """List the pushes to your chats on the platforms, newest first, each with its fate."""
    named = {"unsent": UNSENT, "all": tuple(DeliveryState)}
    states = named.get(query.state) or (DeliveryState(query.state),)
    within = [each for each in views.chats_of(tx, caller.id) if each.connector != WebChat.name]
    found = views.page(tx, caller.id, within, states, *query.window)
    return page([_view(tx, caller, *each) for each in found], query.limit)


@route("GET", "/outbox/troubles")
def troubles(tx: Tx, caller: Caller) -> Troubles:
    """Count, by reason, what is stuck for your chats and what went wrong in the last day."""
    found = [t for chat in chats.direct(tx, caller.id) for t in deliveries.troubles(tx, chat.id)]
    return Troubles(items=[TroubleView.model_validate(each) for each in found])


@route("POST", "/outbox/{delivery}/retry", status=202)
def retry(tx: Tx, caller: Caller, delivery: int) -> DeliveryView:
    """Try a delivery again now. One that is unconfirmed may then arrive twice."""

    def find() -> tuple[OutboxEntry, Chat]:
        if (found := views.find(tx, caller.id, delivery)) is None:
            raise Missing(NO_DELIVERY(id=delivery))
        return found

    line, chat = find()
    if line.state not in UNSENT or not (row := deliveries.get(tx, chat.id, line.id)):
        raise Refusal(NO_NEED)
    deliveries.retry(tx, chat, row)
    return _view(tx, caller, *find())


def _view(tx: Tx, caller: Caller, line: OutboxEntry, chat: Chat) -> DeliveryView:
    fields = line._asdict() | {"files": [file.rpartition("/")[2] for file in line.files or ()]}
    if line.state == DeliveryState.PENDING and not (line.reason and line.attempts):
        ahead = views.obstacle(tx, chat.id)
        fields["reason"] = caller.say(BEHIND(reason=ahead)) if ahead else line.reason
    return DeliveryView(**fields, connector=chat.connector, chat=chat.key, is_group=chat.is_group)
