"""Answering questions."""

import re
import unicodedata

from core.council import runs as council_runs
from core.errors import Refusal
from core.language import Phrase, join
from core.messaging import outbox
from core.messaging.messages import Kind
from core.numerals import parse_number
from core.quests import control, questions, quests
from core.quests.questions import APPROVALS, About, Question
from core.quests.quests import Mode, Quest, State
from gateway.commands import ending
from gateway.commands.call import Call, Command, Reply, notice

NOTED = Phrase("Noted: {answer}", "已收到：{answer}")
WHEN_YOU_SAY = Phrase("Tell me when to act on it.", "需要动手时，告诉我一声。")
NOTHING_ASKED = Phrase("No question is waiting for an answer.", "目前没有待回答的问题。")
NOTHING_TO_APPROVE = Phrase(
    "Nothing is waiting for approval. /done closes the quest.",
    "目前没有待批准的事项。/done 可结束任务。",
)
NEEDS_ANSWER = Phrase(
    "Give an option's number or your own words, as in: /answer 2",
    "请写上序号或你的回答，例如：/answer 2",
)

_APPROVABLE = APPROVALS | {About.COUNCIL}  # A council, too, puts its yes first.
_NAMED = re.compile(r"q(\d{1,9})\s+(.+)", re.DOTALL)  # As buttons send it.
_OPTION = re.compile(r"(?:option\s*|选择?|#)?\(?第?(.+?)[项个号]?\)?[.。、!]?")


def option_in(text: str) -> int | None:
    """Reads 2, ２, (2), 2., 二 and 选第二个."""
    if len(text) > 12:
        return None
    match = _OPTION.fullmatch(unicodedata.normalize("NFKC", text).strip().lower())
    return parse_number(match[1]) if match else None


def is_bare_answer(call: Call) -> bool:
    """Whether the message is only a number, and one that a question offered."""
    if call.message.attachments or (number := option_in(call.message.text)) is None:
        return False
    question = _meant(call)
    return question is not None and (not question.options or 1 <= number <= len(question.options))


def answer(call: Call) -> Reply:
    if named := _NAMED.fullmatch(call.argument):
        question, text = questions.get(call.tx, int(named[1])), named[2]
    else:
        question, text = _meant(call), call.argument
        question = question or (call.addressee and questions.latest(call.tx, call.addressee.id))
    if question is None:
        raise Refusal(NOTHING_ASKED)
    if not text:
        raise Refusal(NEEDS_ANSWER)
    number = option_in(text) if question.options else None
    return _close(call, question, text if number is None else number)


def approve(call: Call) -> Reply:
    question = None if call.argument else _meant(call)
    if question is None or question.kind not in _APPROVABLE:
        waiting = questions.open_in(call.tx, call.quest(call.argument).id)
        question = next((each for each in reversed(waiting) if each.kind in _APPROVABLE), None)
    if question is None:
        raise Refusal(NOTHING_TO_APPROVE)
    return _close(call, question, 1)


def _close(call: Call, question: Question, reply: int | str) -> Reply:
    quest = call.quest(str(question.quest_id))
    text = questions.answer(call.tx, question, reply)
    call.talk_to(quest)
    if (question.kind, reply) == (About.COMPLETION, 1):
        ending.complete(call, quest)
        return None
    if quest.state == State.PAUSED:
        return notice(quest, join([NOTED(answer=text), control.HELD]), control.resume_button(quest))
    waits = _leaves_the_agent_parked(call, quest, question, reply)
    return notice(quest, join([NOTED(answer=text), WHEN_YOU_SAY if waits else None]))


def _leaves_the_agent_parked(
    call: Call, quest: Quest, question: Question, reply: int | str
) -> bool:
    """A course chosen from the brief of a council that the person called wakes no copilot."""
    if question.kind != About.COUNCIL or quest.mode != Mode.COPILOT or isinstance(reply, str):
        return False
    run = council_runs.latest(call.tx, quest.id)
    is_course = reply <= len(question.options) - 2  # The last two send it back and reject it.
    return is_course and run is not None and not run.by_agent


def _meant(call: Call) -> Question | None:
    """The question that a person has in mind: the one replied to, just shown, or waiting."""
    tx = call.tx
    shown = call.answered or outbox.last_in(tx, call.chat.id)
    if shown and shown.question_id and (question := questions.get(tx, shown.question_id)):
        return question if quests.get(tx, question.quest_id).person_id == call.person.id else None
    for quest_id in filter(None, (shown and shown.quest_id, call.addressee and call.addressee.id)):
        if quests.get(tx, quest_id).person_id != call.person.id:
            continue
        if waiting := questions.open_in(tx, quest_id):
            return waiting[-1]
        # Until the agent has replied to them again, a number is a late answer to the last one.
        last, reply = questions.latest(tx, quest_id), outbox.latest(tx, quest_id, Kind.REPLY)
        if last and last.closed_at and (reply is None or reply.created_at < last.closed_at):
            return last
        if shown and shown.kind == Kind.REPLY:  # They are answering what this agent just said.
            break
    return None


ANSWER = Command(
    "answer",
    "N|TEXT",
    Phrase("Answer the open question", "回答待决问题"),
    answer,
    ("回答",),
    unslashed=r"[\s:：].+",
)
COMMANDS = [
    ANSWER,
    Command(
        "approve", "[N]", Phrase("Approve what is waiting", "批准待批事项"), approve, ("批准",)
    ),
]
