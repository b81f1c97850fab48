"""Making, listing and ending schedules, and setting the time zone that they go by."""

from core.errors import Refusal
from core.messaging import chats, deliveries
from core.messaging.chats import Chat
from core.people import accounts, zones
from core.quests import schedules
from core.quests.quests import Quest
from core.quests.recurrence import DAYS, Recurrence
from core.quests.schedules import Schedule
from core.text import headline
from core.text.language import Phrase, join
from gateway.actions.actor import Actor

LINE = Phrase(
    "{id}. {when}{quest}: {text}\n    next: {next}", "{id}. {when}{quest}：{text}\n    下次：{next}"
)
MADE = Phrase(
    "Scheduled.\n{line}\n/every {id} off ends it.", "已设定。\n{line}\n/every {id} 关闭 可取消。"
)
ENDED = Phrase("Schedule {id} has ended: {text}", "定时任务 {id} 已取消：{text}")
NOT_NESTED = Phrase("A schedule cannot make or end schedules.", "定时任务不能再设置定时任务。")
NEEDS_QUEST = Phrase("Say which quest the message is for.", "请指明消息发给哪个任务。")
ZONE_IS = Phrase(
    "Your time zone is {zone}, where it is {now}.", "你的时区是 {zone}，现在是 {now}。"
)
NO_ZONE = Phrase(
    "Times are this machine's ({zone}, where it is {now}). To set your own: /zone Berlin",
    "目前使用本机时区（{zone}，现在是 {now}）。如需更改：/zone 北京",
)
_OF_NO_QUEST = ("report", "list", "gpus", "new", "auto", "research")  # These outlive any quest.


def add(
    actor: Actor, chat: Chat, quest: Quest | None, when: Recurrence, text: str, command: str | None
) -> Schedule:
    """`command` names the one that the text gives, if any."""
    if command == "every":
        raise Refusal(NOT_NESTED)
    if command:
        quest = None if command in _OF_NO_QUEST else quest
    elif quest is None:
        raise Refusal(NEEDS_QUEST)
    if quest:
        chats.follow(actor.tx, chat.id, quest.id, steers=True)
    return schedules.add(actor.tx, actor.person, chat.id, quest.id if quest else None, when, text)


def end(actor: Actor, number: int) -> Phrase:
    ended = schedules.end(actor.tx, actor.person.id, number)
    return ENDED(id=number, text=headline(ended.text, 80))


def confirmation(actor: Actor, schedule: Schedule) -> Phrase:
    made = MADE(line=describe(schedule, actor.person.zone), id=schedule.id)
    return join([made, describe_zone(actor) if schedule.recurrence.clock else None])


def describe(schedule: Schedule, zone: str | None) -> Phrase:
    due = zones.local(schedule.due_at, zone)
    return LINE(
        id=schedule.id,
        when=schedule.recurrence.text,
        quest=f" · #{schedule.quest_id}" if schedule.quest_id else "",
        text=headline(schedule.text, 80),
        next=join([DAYS[due.weekday()], f"{due:%m-%d %H:%M}"], " "),
    )


def set_zone(actor: Actor, zone: str | None) -> None:
    """`zone` is as `zones.parse` gives it, or None for the machine's."""
    tx = actor.tx
    accounts.change(tx, actor.person.id, zone=zone)
    actor.person = actor.person._replace(zone=zone)
    for schedule in schedules.of_person(tx, actor.person.id):
        if schedule.recurrence.clock and schedule.due_at > tx.now:
            schedules.advance(tx, schedule, zone)
    for chat in chats.direct(tx, actor.person.id):  # Quiet hours have moved too.
        deliveries.reopen(tx, chat, heard=False)


def describe_zone(actor: Actor) -> Phrase:
    zone, now = actor.person.zone, actor.tx.now
    phrase = ZONE_IS if zone else NO_ZONE
    return phrase(zone=zones.label(zone, now), now=f"{zones.local(now, zone):%H:%M}")
