"""Sends each schedule's command or message when it is due, as its person would have."""

from core.errors import Refusal
from core.messaging import chats, mailbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Inbound
from core.people import accounts
from core.quests import control, quests, schedules
from core.quests.quests import QuestState
from core.quests.schedules import Schedule
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase
from gateway import commands
from gateway.commands.call import Call
from gateway.inbound import router
from gateway.worker import Worker

AT_REST = Phrase(
    "Quest {id} is closed or paused. /resume {id} lets messages through again.",
    "任务 {id} 已结束或暂停。发送 /resume {id} 后才会继续发送。",
)
UNREAD = Phrase("Quest {id} has yet to read the last one.", "任务 {id} 还没有读取上一条。")


class Scheduler(Worker):
    async def start(self) -> None:
        self._on(Topic.SCHEDULE, lambda n: self._store.run(self._attend, n))
        for each in await self._store.run(schedules.every):
            self._store.signals.send(Topic.SCHEDULE, each.id, each.due_at)

    def _attend(self, tx: Tx, number: int) -> None:
        """It acts and sets its next time in one transaction, so each time comes exactly once."""
        if (schedule := schedules.get(tx, number)) is None:
            return
        if schedule.due_at > tx.now:
            tx.signal(Topic.SCHEDULE, number, schedule.due_at)
            return
        person, chat = accounts.person(tx, schedule.person_id), chats.get(tx, schedule.chat_id)
        if person is None or not chats.is_open_to(tx, chat.id, person.id):
            schedules.end(tx, schedule.person_id, number)
            return
        schedules.advance(tx, schedule, person.zone)
        if mailbox.has_seen(tx, chat.id, schedule.key):  # The clock was set back.
            return
        message = Inbound(schedule.key, chat.address, "", schedule.text)
        call = Call(tx, self._services, person, chat, message, is_pinned=bool(schedule.quest_id))
        if schedule.quest_id:
            call.addressee = quests.get(tx, schedule.quest_id)
        else:
            call.addressee = quests.current(tx, chat.id, person.id)
        is_command = commands.parse(schedule.text) is not None
        router.act_unasked(
            call, router.run_command if is_command else lambda c: _write(c, schedule)
        )


def _write(call: Call, schedule: Schedule) -> None:
    quest = call.quest()
    if quest.state in (QuestState.DONE, QuestState.PAUSED):
        raise Refusal(AT_REST(id=quest.id))
    if schedule.id in (schedules.named_by(mail.key) for mail in mailbox.unread(call.tx, quest.id)):
        raise Refusal(UNREAD(id=quest.id))
    if not quest.goal:
        quests.set_goal(call.tx, quest.id, schedule.text)
    call.talk_to(quest)
    text = f"[The user has this sent {schedule.recurrence.text.en}.]\n{schedule.text}"
    sender = mailbox.Sender(key=schedule.key, chat_id=call.chat.id, person_id=call.person.id)
    control.post(call.tx, quest, Cause.MESSAGE, text, **sender)
