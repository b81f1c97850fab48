"""Setting aside a message that the model's provider refuses, so that the quest can go on."""

from core.acp.programs import BUILT_IN
from core.agents.conversation import Message
from core.errors import Refusal
from core.messaging.mailbox import Cause
from core.quests import control, quests
from core.quests.quests import Quest, QuestState, Reason
from core.text import headline
from core.text.language import Phrase
from core.turns import history, set_aside
from gateway.actions.actor import Actor, Reply, notice

NOT_REFUSED = Phrase(
    "The model has refused nothing here, so there is nothing to set aside.",
    "模型没有拒绝这个任务的任何内容，无需搁置。",
)
OUTSIDE = Phrase(
    "A coding agent keeps its own conversation, so nothing in it can be set aside. Try /new.",
    "编程智能体的对话由它自己保存，无法从中搁置内容。可以用 /new 新建任务。",
)
NOTHING_LEFT = Phrase(
    "The whole conversation is set aside already. The cause may be in the quest's files or "
    "memory: try /new, or another model.",
    "整段对话都已搁置。原因可能在任务的文件或记忆中，请试试 /new，或换一个模型。",
)
SET_ASIDE = Phrase(
    "Set aside: {what}. The model no longer sees it, and the quest carries on.",
    "已搁置：{what}。模型不会再看到它，任务继续。",
)
MESSAGE = Phrase("the message “{start}”", "消息“{start}”")
RESULT = Phrase("the result of the last step", "上一步的结果")
EARLIER = Phrase("the {count} entries before that", "再往前的 {count} 条记录")
SUMMARY = Phrase("the summary of the earlier conversation", "早先对话的摘要")
REPLY = Phrase("the reply that was stopped", "被拦截的回复")


def skip(actor: Actor, quest: Quest) -> Reply:
    tx = actor.tx
    if (quest.agent or actor.services.settings.agents.default) != BUILT_IN:
        raise Refusal(OUTSIDE)
    messages = history.load(tx, quest, only_turn=None)
    is_refused = quest.state == QuestState.PARKED and quest.reason == Reason.MODEL
    is_at_rest = quest.state not in (QuestState.WORKING, QuestState.DONE)
    if not (is_refused and actor.services.models) and not (
        is_at_rest and set_aside.was_filtered(messages)
    ):
        raise Refusal(NOT_REFUSED)
    if suspects := set_aside.suspects(messages):
        set_aside.replace(tx, quest, suspects)
    elif quest.summary:
        quests.change(tx, quest.id, summary="")
    else:
        raise Refusal(NOTHING_LEFT)
    actor.talk_to(quest)
    control.post(tx, quest, Cause.RESUME, set_aside.NOTE, key=set_aside.MAIL_KEY)
    return notice(quest, SET_ASIDE(what=_describe(suspects)))


def _describe(suspects: list[Message]) -> Phrase:
    heard = [each for each in suspects if each.role != "assistant"]
    if not suspects:
        return SUMMARY
    if any(each.role == "assistant" and not each.failure for each in suspects):
        return EARLIER(count=len(suspects))
    if not heard:
        return REPLY
    return RESULT if heard[0].role == "tool" else MESSAGE(start=headline(heard[0].text, 40))
