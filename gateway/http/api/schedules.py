"""Schedules, and the time zone that they go by."""

from pydantic import Field

from connectors.web import WebChat
from core import bounds
from core.messaging import chats
from core.people import zones
from core.quests import recurrence, schedules
from core.quests.schedules import Schedule
from core.store import Tx
from core.tools.tool import Arguments
from gateway.actions import scheduling
from gateway.actions.actor import Actor
from gateway.commands import name_in
from gateway.http.routing import Caller, route
from gateway.http.shapes import Time, View
from gateway.http.web_chat import chat_of


class ScheduleView(View):
    id: int
    quest_id: int | None
    when: str
    text: str
    due_at: Time
    summary: str = Field(description="All of it, in words")


class Schedules(View):
    schedules: list[ScheduleView]


class NewSchedule(Arguments):
    line: str = Field(max_length=bounds.LONGEST_TEXT, description="As after /every: `2h /status`")
    quest: int | None = Field(None, ge=1, lt=2**31, description="A message needs one")


class ZoneChoice(Arguments):
    zone: str | None = Field(max_length=80, description="A name, city or offset; null for none")


class Zone(View):
    zone: str | None = Field(description="Null while the machine's is used")
    summary: str


@route("GET", "/schedules")
def listing(tx: Tx, caller: Caller) -> Schedules:
    """List your schedules."""
    actor, own = caller.actor(tx), schedules.of_person(tx, caller.id)
    return Schedules(schedules=[_view(caller, actor, each) for each in own])


@route("POST", "/schedules")
def add(tx: Tx, caller: Caller, body: NewSchedule) -> ScheduleView:
    """Schedule a command or a message. It is answered in the direct chat that you used last."""
    actor = caller.actor(tx)
    quest = caller.own_quest(tx, body.quest) if body.quest else None
    phones = [chat for chat in chats.direct(tx, caller.id) if chat.connector != WebChat.name]
    chat = max(phones, key=lambda chat: chat.heard_at) if phones else chat_of(tx, caller.id)
    when, text = recurrence.parse(body.line)
    return _view(caller, actor, scheduling.add(actor, chat, quest, when, text, name_in(text)))


@route("DELETE", "/schedules/{schedule}")
def end(tx: Tx, caller: Caller, schedule: int) -> Schedules:
    """End a schedule, and list those that are left."""
    scheduling.end(caller.actor(tx), schedule)
    return listing(tx, caller)


@route("GET", "/zone")
def read_zone(tx: Tx, caller: Caller) -> Zone:
    """Read your time zone."""
    actor = caller.actor(tx)
    return Zone(zone=actor.person.zone, summary=caller.say(scheduling.describe_zone(actor)))


@route("PUT", "/zone")
def set_zone(tx: Tx, caller: Caller, body: ZoneChoice) -> Zone:
    """Set your time zone."""
    scheduling.set_zone(caller.actor(tx), zones.parse(body.zone) if body.zone else None)
    return read_zone(tx, caller)


def _view(caller: Caller, actor: Actor, schedule: Schedule) -> ScheduleView:
    when, summary = schedule.recurrence.text, scheduling.describe(schedule, actor.person.zone)
    return ScheduleView(**schedule._asdict(), when=caller.say(when), summary=caller.say(summary))
