"""Answering a question, and approving what waits."""

from core.errors import Refusal
from core.quests import control, questions
from core.quests.questions import APPROVALS, About, Question
from core.quests.quests import Quest, QuestState
from core.text import headline
from core.text.language import Phrase, join
from gateway.actions import allowing, ending
from gateway.actions.actor import Actor, Reply, notice
from gateway.councils import actions as councils

APPROVABLE = APPROVALS | {About.COUNCIL}  # A council, too, puts its yes first.

NOTED = Phrase("Noted: {answer}", "已收到：{answer}")
NOTHING_TO_APPROVE = Phrase(
    "Nothing is waiting for approval. /done closes the quest.",
    "目前没有待批准的事项。/done 可结束任务。",
)
SEVERAL_WAIT = Phrase(
    "Several things wait for approval, so nothing was approved. Answer the one that you mean:",
    "有多个事项等待批准，因此没有批准任何一项。请回答你想批准的那一项：",
)


def answer(actor: Actor, quest: Quest, question: Question, reply: int | str) -> Reply:
    """An `int` chooses an option, counting from 1. A `str` is the person's own words."""
    text = questions.answer(actor.tx, question, reply)
    actor.talk_to(quest)
    if (question.kind, reply) == (About.COMPLETION, 1):
        ending.close(actor, quest)
        return None
    if question.kind == About.ACCESS:
        return allowing.answer(actor, question, is_yes=reply == 1)
    if quest.state == QuestState.PAUSED:
        return notice(quest, join([NOTED(answer=text), control.HELD]), control.resume_button(quest))
    what_next = councils.after_answer(actor.tx, quest, question, reply)
    return notice(quest, join([NOTED(answer=text), what_next]))


def approve(actor: Actor, quest: Quest) -> Reply:
    """Say yes to the one thing that waits for approval in this quest."""
    waiting = [each for each in questions.open_in(actor.tx, quest.id) if each.kind in APPROVABLE]
    if not waiting:
        raise Refusal(NOTHING_TO_APPROVE)
    if len(waiting) > 1:
        ways = (f"{headline(q.text, 80)}\n{questions.command(q.id, 1)}" for q in waiting)
        raise Refusal(join([SEVERAL_WAIT, *ways], "\n\n"))
    return answer(actor, quest, waiting[0], 1)
