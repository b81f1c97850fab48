"""Requests to allow a project a folder or a credential. Each is decided once."""

from enum import StrEnum, auto
from typing import NamedTuple

from sqlalchemy import bindparam

from core.errors import Refusal
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people import OWNER, accounts
from core.quests import questions
from core.quests.questions import ALLOW, DENY, About
from core.quests.quests import Quest
from core.store import Tx, finder, updater
from core.store.schema import access_requests, records
from core.text import headline
from core.text.language import Phrase, advised, join

MOST_WAITING = 5

FOLDER = Phrase("write to {subject}", "写入 {subject}")
CREDENTIAL = Phrase("use the credential {subject}", "使用凭据 {subject}")
AGENT_ASKS = Phrase("May this project's commands {what}?", "允许本项目的命令{what} 吗？")
PERSON_ASKS = Phrase(
    "{name} asks that the commands of quest {quest} may {what}.\nTo allow it, send: {command}",
    "{name} 请求允许任务 {quest} 的命令{what}。\n同意请发送：{command}",
)
REASON = Phrase("The agent's reason: {reason}", "智能体的理由：{reason}")
REFUSED = Phrase(
    "It was not allowed to write to {folder}. To allow that and run it again, send: {command}",
    "它无权写入 {folder}。如要放行并重新运行，请发送：{command}",
)
RUN_REFUSED = Phrase(
    "It was not allowed to write to {folder}. To allow that for later runs, send: {command}",
    "它无权写入 {folder}。如要为之后的运行放行，请发送：{command}",
)
REFUSED_SOMEWHERE = Phrase(
    "It tried to write outside this project's folders. /allow FOLDER lets it write to another.",
    "它试图写入本项目目录之外的位置。用 /allow 目录 可放行其他目录。",
)
ALLOW_AND_RERUN = Phrase("Allow and rerun", "放行并重跑")
ASK_OWNER = Phrase("Ask the owner", "请求主人放行")
TOO_MANY = Phrase(
    "The owner has yet to answer this quest's earlier requests.", "主人还没有答复本任务之前的请求。"
)


class RequestState(StrEnum):
    OFFERED = auto()  # With the news of a failed job.
    ASKED = auto()
    CLOSED = auto()


class Request(NamedTuple):
    id: int
    quest_id: int
    subject: str  # A folder's real path, or a credential's name.
    state: RequestState
    job_id: int | None  # It failed for want of this, and runs again if it is allowed.
    question_id: int | None
    by_agent: bool

    @property
    def command(self) -> str:
        return f"/allow request {self.id}"


change = updater(access_requests, Request._replace)
_ALL = records(access_requests, Request)
_OPEN = _ALL.where(access_requests.c.quest_id == bindparam("quest"))
_OPEN = _OPEN.where(access_requests.c.state != RequestState.CLOSED)
get = finder(Request, _ALL)


def is_folder(subject: str) -> bool:
    return subject.startswith("/")


def describe(subject: str) -> Phrase:
    return (FOLDER if is_folder(subject) else CREDENTIAL)(subject=subject)


def open_in(tx: Tx, quest_id: int) -> list[Request]:
    return tx.all(Request, _OPEN, quest=quest_id)


def offer(
    tx: Tx, quest_id: int, subject: str, job_id: int | None = None, *, by_agent: bool = False
) -> Request:
    state = RequestState.OFFERED
    fields = {"subject": subject, "state": state, "job_id": job_id, "by_agent": by_agent}
    number = tx.insert(access_requests, quest_id=quest_id, **fields)
    return Request(number, quest_id, subject, state, job_id, None, by_agent)


def offer_folder(tx: Tx, quest: Quest, folder: str, rerun: int | None = None) -> Push:
    """For the news of a job that was refused this folder, or one unknown.

    `rerun` is the job to repeat once it is allowed. One run of a sweep is not repeated alone.
    """
    if not folder:
        return Push(Kind.ALERT, REFUSED_SOMEWHERE)
    command = offer(tx, quest.id, folder, rerun).command
    phrase, allow = (REFUSED, ALLOW_AND_RERUN) if rerun else (RUN_REFUSED, ALLOW)
    label = allow if quest.person_id == OWNER else ASK_OWNER
    return Push(Kind.ALERT, phrase(folder=folder, command=command), buttons=[(label, command)])


def ask(tx: Tx, quest: Quest, request: Request, reason: str = "") -> bool:
    """Put it to the owner, unless it is before them. Returns whether the quest shows a question."""
    waiting = [each for each in open_in(tx, quest.id) if _is_waiting(tx, each)]
    if same := next((each for each in waiting if each.subject == request.subject), None):
        if same.id != request.id:
            close(tx, request)
            job_id, by_agent = request.job_id or same.job_id, request.by_agent or same.by_agent
            change(tx, same.id, job_id=job_id, by_agent=by_agent)
        return False
    if len(waiting) >= MOST_WAITING:
        raise Refusal(TOO_MANY)
    what, question_id = describe(request.subject), None
    why = REASON(reason=headline(reason, 300)) if reason else None
    if quest.person_id == OWNER:
        text = join([AGENT_ASKS(what=what), why])
        question_id, _ = questions.ask(tx, quest.id, About.ACCESS, text, [ALLOW, DENY])
    else:
        person = accounts.person(tx, quest.person_id)
        name = f"{person.name if person else ''} (#{quest.person_id})"
        text = PERSON_ASKS(name=name, quest=quest.id, what=what, command=advised(request.command))
        buttons = [(ALLOW, request.command), (DENY, f"{request.command} off")]
        outbox.tell(tx, OWNER, Push(Kind.ALERT, join([text, why]), buttons=buttons))
    change(tx, request.id, state=RequestState.ASKED, question_id=question_id)
    return question_id is not None


def close(tx: Tx, request: Request) -> None:
    change(tx, request.id, state=RequestState.CLOSED)
    if question := _open_question(tx, request):
        questions.withdraw(tx, question)


def _is_waiting(tx: Tx, request: Request) -> bool:
    """Closing a quest withdraws its questions."""
    is_withdrawn = request.question_id and not _open_question(tx, request)
    return request.state == RequestState.ASKED and not is_withdrawn


def _open_question(tx: Tx, request: Request) -> questions.Question | None:
    question = questions.get(tx, request.question_id) if request.question_id else None
    return question if question and question.state == questions.QuestionState.OPEN else None
