"""Questions to a quest's person. They wait in the database for as long as it takes."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from core.errors import Refusal
from core.messaging import outbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import control, quests
from core.secrets import scrub
from core.store import Tx, finder, updater
from core.store.schema import questions, records
from core.store.schema import quests as quest_table
from core.store.signals import Topic
from core.text import headline
from core.text.language import Phrase, Text, duration, join, say

REMINDER_AFTER = 2 * 3600

HOW_TO_CHOOSE = Phrase(
    "Reply with a number, or /answer in your own words.", "请回复序号，或用 /answer 写下你的回答。"
)
HOW_TO_ANSWER = Phrase("Reply with /answer and your answer.", "请用 /answer 加上你的回答。")
HOW_TO_APPROVE = Phrase("Reply with a number.", "请回复序号。")
DEFAULT = Phrase(
    "With no answer in {wait}, option {number} applies.", "{wait}内未回复，将采用第 {number} 项。"
)
REMINDER = Phrase("Still waiting for your answer.", "仍在等你的回答。")
DEFAULTED = Phrase(
    "No answer came, so the stated default applies: {option}",
    "未收到回复，按事先说明采用默认项：{option}",
)
NO_SUCH_OPTION = Phrase("Choose a number from 1 to {count}.", "请在 1 到 {count} 之间选择。")
ALLOW, DENY = Phrase("Allow", "允许"), Phrase("Do not allow", "不允许")


class QuestionState(StrEnum):
    OPEN = auto()
    ANSWERED = auto()
    DEFAULTED = auto()
    WITHDRAWN = auto()


CLOSED = {
    QuestionState.ANSWERED: Phrase(
        "That question was already answered: {answer}", "该问题已回答：{answer}"
    ),
    QuestionState.DEFAULTED: Phrase(
        "That question timed out, and its default applied: {answer}",
        "该问题已超时，采用了默认项：{answer}",
    ),
    QuestionState.WITHDRAWN: Phrase(
        "That question was withdrawn or replaced, so nothing changed.",
        "该问题已撤回或被新问题取代，本次回答未生效。",
    ),
}


class About(StrEnum):
    DECISION = auto()
    COMPLETION = auto()
    SHELL = auto()
    REMOTE = auto()
    PERMISSION = auto()  # An outside agent waits for it within its turn.
    ACCESS = auto()  # To a folder or a credential.
    COUNCIL = auto()  # A council's run waits for it.


# Option 1 says yes.
APPROVALS = frozenset({About.COMPLETION, About.SHELL, About.REMOTE, About.PERMISSION, About.ACCESS})
_FOR_THE_MAILBOX = frozenset({About.DECISION, About.COMPLETION, About.SHELL, About.REMOTE})


class Question(NamedTuple):
    id: int
    quest_id: int
    kind: About
    text: str
    options: list[str]
    default: int | None  # Options count from 1.
    default_at: float | None
    remind_at: float | None
    state: QuestionState
    choice: int | None
    answer: str | None
    closed_at: float | None


_change = updater(questions, Question._replace)
_QUESTIONS = records(questions, Question).order_by(questions.c.id)
_OF_QUEST = questions.c.quest_id == bindparam("quest")
_ALL_OPEN = _QUESTIONS.where(questions.c.state == "open")
_OPEN = _ALL_OPEN.where(_OF_QUEST)
_ALARMED = _ALL_OPEN.where(questions.c.remind_at.is_not(None) | questions.c.default_at.is_not(None))
_ASKING = (
    select(questions.c.quest_id)
    .join(quest_table)
    .where(questions.c.state == "open", quest_table.c.person_id + 0 == bindparam("person"))
    .group_by(questions.c.quest_id)
    .order_by(func.min(questions.c.id))
    .limit(bindparam("most"))
)
_LATEST = records(questions, Question).where(_OF_QUEST).order_by(questions.c.id.desc()).limit(1)
_OF_KIND = _LATEST.where(questions.c.kind == bindparam("kind"))
get = finder(Question, _QUESTIONS)


def open_in(tx: Tx, quest_id: int) -> list[Question]:
    return tx.all(Question, _OPEN, quest=quest_id)


def alarmed(tx: Tx) -> list[Question]:
    """The open ones that have a reminder or a default still to come."""
    return tx.all(Question, _ALARMED)


def asking(tx: Tx, person_id: int, most: int) -> list[int]:
    """The person's quests that have an open question, the longest waiting first."""
    return tx.all(int, _ASKING, person=person_id, most=most)


def latest(tx: Tx, quest_id: int) -> Question | None:
    return tx.one(Question, _LATEST, quest=quest_id)


def was_asked(tx: Tx, quest_id: int, kind: About) -> bool:
    return tx.one(Question, _OF_KIND, quest=quest_id, kind=kind) is not None


def ask(
    tx: Tx,
    quest_id: int,
    kind: About,
    text: Text,
    options: Sequence[Text],
    *,
    default: tuple[int, float] | None = None,
    files: Sequence[str] = (),
) -> tuple[int, int]:
    """Ask, and return the ids of the question and its push. `default` is (option, seconds)."""
    for older in open_in(tx, quest_id):
        if older.kind == kind and kind in _FOR_THE_MAILBOX:
            withdraw(tx, older)
    language = outbox.language_of(tx, quest_id)
    question_id = tx.insert(
        questions,
        quest_id=quest_id,
        kind=kind,
        text=scrub(say(text, language)),
        options=[scrub(say(option, language)) for option in options],
        default=default and default[0],
        default_at=default and tx.now + default[1],
        remind_at=tx.now + min(REMINDER_AFTER, default[1] / 2 if default else REMINDER_AFTER),
    )
    question = get(tx, question_id)
    assert question
    tx.signal(Topic.QUESTION, question.id, question.remind_at)
    return question.id, _show(tx, question, None, files)


def answer(
    tx: Tx, question: Question, reply: int | str, state: QuestionState = QuestionState.ANSWERED
) -> str:
    """Close a question with an option's number or free text, act on it, and return the answer."""
    if question.state != "open":
        raise Refusal(CLOSED[question.state](answer=question.answer))
    if isinstance(reply, int) and not question.options:
        reply = str(reply)
    if isinstance(reply, str) and question.kind not in APPROVALS:
        choice, text = None, scrub(reply)
    elif isinstance(reply, int) and 1 <= reply <= len(question.options):
        choice, text = reply, question.options[reply - 1]
    else:
        raise Refusal(NO_SUCH_OPTION(count=len(question.options)))
    _change(tx, question.id, state=state, choice=choice, answer=text, closed_at=tx.now)
    tx.signal(Topic.QUESTION, question.id)
    if question.kind == About.SHELL and choice == 1:
        quests.change(tx, question.quest_id, shell_approved=True)
    if question.kind == About.REMOTE and choice == 1:
        quests.change(tx, question.quest_id, remotes_approved=True)
    if question.kind in _FOR_THE_MAILBOX and (question.kind, choice) != (About.COMPLETION, 1):
        # A default is nobody's word, so it must not restart a quest that was stopped.
        is_answered = state == QuestionState.ANSWERED
        cause, who = (Cause.ANSWER, "The user") if is_answered else (Cause.TIMER, "Default")
        news = f'[{who} answered your question "{headline(question.text, 200)}"] {text}'
        control.post(tx, quests.get(tx, question.quest_id), cause, news)
    return text


def command(question_id: int, reply: int | str) -> str:
    """What a button sends to give this very question an option or some words, from any chat."""
    return f"/answer q{question_id} " + (f'"{reply}"' if isinstance(reply, str) else str(reply))


def withdraw(tx: Tx, question: Question) -> None:
    _change(tx, question.id, state=QuestionState.WITHDRAWN, closed_at=tx.now)
    tx.signal(Topic.QUESTION, question.id)


def remind_or_default(tx: Tx, question_id: int) -> None:
    """Send the one reminder or apply the default, whichever is due, and set the next alarm."""
    question = get(tx, question_id)
    if question is None or question.state != "open":
        return
    if question.default and question.default_at and question.default_at <= tx.now:
        option = answer(tx, question, question.default, QuestionState.DEFAULTED)
        outbox.publish(tx, question.quest_id, Push(Kind.MILESTONE, DEFAULTED(option=option)))
        return
    due = question.remind_at
    if due and due <= tx.now:
        _show(tx, question, REMINDER)
        _change(tx, question.id, remind_at=None)
        due = None
    if due := due or question.default_at:
        tx.signal(Topic.QUESTION, question.id, due)


def _show(tx: Tx, question: Question, lead: Phrase | None, files: Sequence[str] = ()) -> int:
    numbered = list(enumerate(question.options, 1))
    hint = HOW_TO_APPROVE if question.kind in APPROVALS else HOW_TO_CHOOSE
    lines = [lead, question.text, *(f"{number}. {option}" for number, option in numbered)]
    lines.append(hint if numbered else HOW_TO_ANSWER)
    if question.default_at:
        lines.append(DEFAULT(wait=duration(question.default_at - tx.now), number=question.default))
    buttons = [(f"{n}. {headline(text, 28)}", command(question.id, n)) for n, text in numbered]
    push = Push(Kind.QUESTION, join(lines), files=files, buttons=buttons, question_id=question.id)
    return outbox.publish(tx, question.quest_id, push)
