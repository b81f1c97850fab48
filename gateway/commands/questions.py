"""/answer, /approve and bare numbers: which question they mean, and which answer."""

import re

from core.errors import Refusal
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import answers, assent, questions, quests
from core.quests.answers import Ambiguous
from core.quests.questions import APPROVALS, About, Question
from core.store import Tx
from core.text import headline
from core.text.language import Phrase, Text, advised, join
from gateway.actions import answering
from gateway.commands.call import Call, Labelled, Reply, command

NOTHING_ASKED = Phrase("No question is waiting for an answer.", "目前没有待回答的问题。")
NEEDS_ANSWER = Phrase(
    "Give an option's number or your own words, as in: /answer 2",
    "请写上序号或你的回答，例如：/answer 2",
)
OPTION_OR_VALUE = Phrase(
    "Do you mean option {number}, which is “{option}”, or {number} itself? Send one of:\n"
    "/answer option {number}\n/answer value {number}",
    "你是指第 {number} 项“{option}”，还是数值 {number} 本身？请发送其一：\n"
    "/answer 选项 {number}\n/answer 数值 {number}",
)
THE_OPTION = Phrase("Option {number}: {option}", "第{number}项：{option}")
THE_VALUE = Phrase("Just {number}", "数值 {number}")
WHICH_QUESTION = Phrase(
    "That could answer more than one question, so nothing changed. Send the line under the one "
    "that you mean, or go to its quest with /use and answer there.",
    "这可能是在回答不同的问题，因此没有生效。"
    "请发送对应问题下面的那一行，或用 /use 切换到该任务后再回答。",
)
TAP_TO_CONFIRM = Phrase(
    "Nothing is decided yet. If that answers the council, send {number}: {option}",
    "尚未做出决定。如果这是给智囊团的回答，请回复 {number}：{option}",
)

# As `questions.command` writes it. "q3 results are in" is somebody's own words.
_NAMED = re.compile(r"q(\d{1,9})\s+(?:(\d{1,2})|[\"“](.+)[\"”])", re.DOTALL)


def is_bare_answer(call: Call) -> bool:
    """Whether the message is only a number that a question offered, or a word to a council."""
    text = call.message.text
    if call.message.attachments:
        return False
    if not answers.is_only_a_number(text):
        return _council_in_view(call) is not None
    return any(answers.is_offered(text, question.options) for question in _meant(call))


def label_of(tx: Tx, text: str, person_id: int) -> str | None:
    """The answer that a question's button gives, if `text` is what such a button sends."""
    if not (named := _NAMED.fullmatch(text.removeprefix("/answer "))):
        return None
    question = questions.get(tx, int(named[1]))
    if question is None or quests.get(tx, question.quest_id).person_id != person_id:
        return None
    return named[3] or dict(enumerate(question.options, 1)).get(int(named[2]))


@command("/answer N|TEXT", Phrase("Answer the open question", "回答待决问题"), "回答")
def answer(call: Call) -> Reply:
    if named := _NAMED.fullmatch(call.argument):
        return _close(call, questions.get(call.tx, int(named[1])), named[3] or int(named[2]))
    if not call.answered and (in_view := _council_in_view(call)):
        return _confirm(in_view, is_yes=bool(assent.read(call.argument)))
    meant = _meant(call)
    if not meant and call.addressee:
        quest = call.quest()
        latest = questions.latest(call.tx, quest.id)
        meant = questions.open_in(call.tx, quest.id) or ([latest] if latest else [])
    if not meant:
        raise Refusal(NOTHING_ASKED)
    if not call.argument:
        raise Refusal(NEEDS_ANSWER)
    if not answers.is_only_a_number(call.argument):  # An approval takes no words.
        meant = [each for each in meant if each.kind not in APPROVALS] or meant[-1:]
    question = meant[-1]
    if len(meant) > 1 and (waiting := [each for each in meant if each.state == "open"]):
        return _which_question(call, waiting, call.argument)
    reply = answers.read(call.argument, question.options)
    if not isinstance(reply, Ambiguous):
        return _close(call, question, reply)
    if question.state == "open" and question.kind not in APPROVALS:
        return _option_or_value(question, reply.number)
    return _close(call, question, reply.number)


@command("/approve [N]", Phrase("Approve what is waiting", "批准待批事项"), "批准")
def approve(call: Call) -> Reply:
    meant = [] if call.argument else _meant(call)
    approvable = [each for each in meant if each.kind in answering.APPROVABLE]
    if len(approvable) == 1:
        return _close(call, approvable[0], 1)
    if waiting := [each for each in approvable if each.state == "open"]:
        return _which_question(call, waiting, "option 1")
    # The quest whose question is in view is meant, even if that question is no approval.
    in_view = str(meant[-1].quest_id) if meant and meant[-1].state == "open" else ""
    return answering.approve(call, call.quest(call.argument or in_view))


def _close(call: Call, question: Question | None, reply: int | str) -> Reply:
    if question is None:
        raise Refusal(NOTHING_ASKED)
    return answering.answer(call, call.quest(str(question.quest_id)), question, reply)


def _council_in_view(call: Call) -> Question | None:
    """The council's question under which a bare yes or no was sent. No agent could answer it."""
    if assent.read(call.message.text) is None:
        return None
    shown = call.answered or outbox.last_in(call.tx, call.chat.id)
    asked = [each for each in _meant(call) if shown and each.id in shown.questions]
    is_open = len(asked) == 1 and (asked[0].kind, asked[0].state) == (About.COUNCIL, "open")
    return asked[0] if is_open else None


def _confirm(question: Question, *, is_yes: bool) -> Reply:
    """An "ok" that replies to nothing may only say that the brief has come."""
    number = 1 if is_yes else len(question.options)
    option = question.options[number - 1]
    label = THE_OPTION(number=number, option=headline(option, 28))
    push = Push(
        Kind.NOTICE,
        TAP_TO_CONFIRM(number=number, option=option),
        buttons=[(label, questions.command(question.id, number))],
        question_id=question.id,
    )
    return Labelled(question.quest_id, push)


def _option_or_value(question: Question, number: int) -> Reply:
    values = {"number": number, "option": headline(question.options[number - 1], 28)}
    buttons = [
        (THE_OPTION(**values), questions.command(question.id, number)),
        (THE_VALUE(**values), questions.command(question.id, str(number))),
    ]
    push = Push(Kind.NOTICE, OPTION_OR_VALUE(**values), buttons=buttons, question_id=question.id)
    return Labelled(question.quest_id, push)


def _which_question(call: Call, waiting: list[Question], typed: str) -> Reply:
    """Of no one quest, so that the same words again are asked about again."""
    sections, buttons = list[Text]([WHICH_QUESTION]), []
    for question in waiting:
        reply = answers.read(typed, question.options)
        reply = reply.number if isinstance(reply, Ambiguous) else reply
        if isinstance(reply, int) and reply not in range(1, len(question.options) + 1):
            continue
        said = headline(reply if isinstance(reply, str) else question.options[reply - 1], 28)
        name, command = f"#{question.quest_id}", questions.command(question.id, reply)
        sections.append(join([f"{name} {headline(question.text, 80)} → {said}", advised(command)]))
        if isinstance(reply, int):  # A button has no room for words.
            buttons.append((f"{name} {said}", command))
    return Push(Kind.NOTICE, join(sections, "\n\n"), buttons=buttons[: outbox.MOST_BUTTONS])


def _meant(call: Call) -> list[Question]:
    """The questions that a person may have in mind: those replied to, just shown, or waiting."""
    tx, addressee = call.tx, call.addressee

    def is_own(quest_id: int) -> bool:
        return quests.get(tx, quest_id).person_id == call.person.id

    # On a quest's own page, what the chat showed last is out of sight.
    is_elsewhere = call.is_pinned or call.is_unclear
    shown = call.answered or (None if is_elsewhere else outbox.last_in(tx, call.chat.id))
    if shown and (asked := [q for id in shown.questions if (q := questions.get(tx, id))]):
        return [question for question in asked if is_own(question.quest_id)]
    current = addressee.id if addressee and not call.is_unclear else None
    for quest_id in filter(None, (shown and shown.quest_id, current)):
        if not is_own(quest_id):
            continue
        if waiting := questions.open_in(tx, quest_id):
            return waiting
        # Until the agent has replied to them again, a number is a late answer to the last one.
        last, reply = questions.latest(tx, quest_id), outbox.latest(tx, quest_id, Kind.REPLY)
        if last and last.closed_at and (reply is None or reply.created_at < last.closed_at):
            return [last]
        if shown and shown.kind == Kind.REPLY:  # They are answering what this agent just said.
            break
    return []
