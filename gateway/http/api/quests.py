"""Quests: listing, starting, reading and steering them."""

import sys
from pathlib import Path
from typing import Literal

from pydantic import Field

from core import bounds
from core.errors import Missing, Refusal
from core.hosts import leases
from core.jobs import jobs
from core.language import Phrase
from core.messaging import mailbox, outbox
from core.messaging.messages import Inbound, Kind
from core.people import chats
from core.quests import questions, quests
from core.quests.quests import Mode, Quest, Reason, State
from core.store import Tx
from core.text import headline
from core.tools.tool import Arguments
from core.views import quests as views
from gateway.commands import status
from gateway.http.api.jobs import JobView, job_view
from gateway.http.routing import Caller, route
from gateway.http.shapes import Limit, Page, Time, Uploads, View, Words, page
from gateway.http.speaking import Once, chat_of, compose, speak

COMMANDS = {
    "resume": "/resume",
    "stop": "/stop",
    "pause": "/pause",
    "done": "/done",
    "approve": "/approve",
    "copilot": "/mode copilot",
    "autonomous": "/mode auto",
}
MOST_JOBS = 10

NO_QUESTION = Phrase("This quest has no question {id}.", "这个任务没有问题 {id}。")
ID_TAKEN = Phrase(
    "That id was used before, and not for a quest that still exists.",
    "该 id 已被使用，且没有对应的任务。",
)
START_THERE = Phrase(
    "Only that host can set this quest up. Start it there, or from a chat.",
    "只有那台主机能创建这个任务。请在那台主机上或在聊天中新建。",
)
QUOTED_FOLDER = Phrase("The folder's name cannot hold quotes.", "目录名不能包含引号。")


class QuestionView(View):
    id: int
    kind: questions.About
    text: str
    options: list[str]
    default: int | None = Field(description="The option, from 1, that applies at `default_at`")
    default_at: Time | None


class QuestView(View):
    id: int
    title: str
    goal: str
    mode: Mode
    state: State
    reason: Reason | None = Field(description="Why it is parked")
    status: str = Field(description="Its state and reason, in words")
    workdir: str | None
    host: str | None = Field(description="Where it runs. Null unless there are several hosts")
    agent: str | None
    stage: str | None = Field(description="Null unless it is a research quest")
    updated_at: Time
    latest: str = Field(description="The start of what it said last")
    questions: list[QuestionView] = Field(description="Those that are open")
    jobs: list[JobView] = Field(description="Those that are running")


class Outcome(View):
    quest: QuestView | None = Field(description="As it is now. Null once it is deleted")
    replies: list[str] = Field(description="What the gateway said at once")


class Search(Arguments):
    before: str | None = Field(None, pattern=r"^[0-9]{1,12}(\.[0-9]+)?_[0-9]{1,9}$")
    limit: Limit = 50
    state: State | None = None
    search: Words = Field("", max_length=200, description="Words in the goal")


class Start(Once):
    goal: str = Field("", max_length=bounds.LONGEST_TEXT)
    mode: Mode = Mode.COPILOT
    dir: str | None = Field(None, description="The folder to work in")
    on: str | None = Field(None, pattern=r"^[^\"'”’]+$", description="The host to run on")
    files: Uploads = ()
    follow: bool = Field(True, description="Its pushes also go to your chats on other platforms")


class Control(Once):
    action: Literal["resume", "stop", "pause", "done", "approve", "copilot", "autonomous"]


class Answer(Once):
    text: str = Field(min_length=1, description="An option's number, or your own words")


def quest_view(tx: Tx, caller: Caller, quest: Quest) -> QuestView:
    said = outbox.latest(tx, quest.id, Kind.REPLY, Kind.MILESTONE, Kind.PROGRESS, Kind.ALERT)
    words = status.REASONS[quest.reason] if quest.reason else status.STATES[quest.state]
    running = [job for job in jobs.live(tx, quest.id) if job.origin != jobs.Origin.CALL]
    return QuestView(
        **quest._asdict() | {"host": quest.host if len(leases.every(tx)) > 1 else None},
        status=caller.say(words),
        latest=headline(said.text, 200) if said else "",
        questions=[QuestionView.model_validate(each) for each in questions.open_in(tx, quest.id)],
        jobs=[job_view(caller, job, tx.now) for job in running[:MOST_JOBS]],
    )


def look(tx: Tx, caller: Caller, quest_id: int) -> QuestView | None:
    quest = quests.find(tx, quest_id)
    return quest_view(tx, caller, quest) if quest and quest.person_id == caller.id else None


async def tell(caller: Caller, quest: Quest, key: str, text: str, files: Uploads = ()) -> Outcome:
    message = await compose(caller, key, text, files, quest=quest.id)

    def act(tx: Tx) -> Outcome:
        replies = speak(tx, caller, message).replies
        return Outcome(quest=look(tx, caller, quest.id), replies=replies)

    return await caller.store.run(act)


async def opening(caller: Caller, asked: Start) -> Inbound:
    if asked.dir and any(sign in asked.dir for sign in "\"'”’"):
        raise Refusal(QUOTED_FOLDER)
    words = ["/auto" if asked.mode == Mode.AUTONOMOUS else "/new"]
    words += [f'--dir "{asked.dir}"'] if asked.dir else []
    words += [f'--on "{asked.on}"'] if asked.on else []
    return await compose(caller, asked.id, " ".join([*words, asked.goal]), asked.files)


def start(tx: Tx, caller: Caller, message: Inbound, *, follow: bool) -> Quest:
    before = quests.current(tx, chat_of(tx, caller.id).id, caller.id)
    heard = speak(tx, caller, message)
    if heard.mail_id:
        new = quests.current(tx, heard.chat.id, caller.id)
        if new is None or (before and before.id == new.id):  # It was left to another host.
            raise Refusal(START_THERE)
        mailbox.change(tx, heard.mail_id, quest_id=new.id)  # So that a retry finds it.
        others = [chat for chat in chats.direct(tx, caller.id) if chat.id != heard.chat.id]
        if follow and others:
            follow_everywhere(tx, new)
            # Replies are shaped for the platform that was used last.
            quests.change(tx, new.id, chat_id=max(others, key=lambda chat: chat.heard_at).id)
    if (quest := views.of_mail(tx, heard.chat.id, message.id)) is None:
        raise Refusal(ID_TAKEN)
    return quest


def named_or_new(
    tx: Tx, caller: Caller, quest_id: int | None, goal: str, workdir: Path | None = None
) -> Quest:
    """A home for a job or a council. Unlike /new, it wakes no agent and changes no chat's quest."""
    if quest_id is not None:
        return caller.own_quest(tx, quest_id)
    quest = quests.create(tx, caller.id, goal, Mode.COPILOT, caller.services.host, workdir)
    follow_everywhere(tx, quest)
    return quest


def follow_everywhere(tx: Tx, quest: Quest) -> None:
    """Its person's chats get its pushes. What is typed there still goes where it went before."""
    for chat in chats.direct(tx, quest.person_id):
        chats.follow(tx, chat.id, quest.id, steers=True)


@route("GET", "/quests")
async def every(caller: Caller, query: Search) -> Page[QuestView]:
    """List your quests, the most recently active first."""
    moment, _, number = (query.before or f"{sys.maxsize}_0").partition("_")
    before = float(moment), int(number)

    def read(tx: Tx) -> Page[QuestView]:
        rows = views.of_person(tx, caller.id, before, query.limit + 1, query.state, query.search)
        found = [quest_view(tx, caller, quest) for quest in rows]
        return page(found, query.limit, lambda last: f"{last.updated_at!r}_{last.id}")

    return await caller.store.run(read)


@route("POST", "/quests", status=201)
async def create(caller: Caller, body: Start) -> QuestView:
    """Start a quest, as /new or /auto would."""
    message = await opening(caller, body)
    return await caller.store.run(
        lambda tx: quest_view(tx, caller, start(tx, caller, message, follow=body.follow))
    )


@route("GET", "/quests/{quest}")
async def read(caller: Caller, quest: Quest) -> QuestView:
    """Read a quest, with its open questions and running jobs."""
    return await caller.store.run(quest_view, caller, quest)


@route("POST", "/quests/{quest}/control")
async def control(caller: Caller, quest: Quest, body: Control) -> Outcome:
    """Resume, stop, pause, close or approve a quest, or set its mode."""
    return await tell(caller, quest, body.id, COMMANDS[body.action])


@route("DELETE", "/quests/{quest}")
async def delete(caller: Caller, quest: Quest) -> Outcome:
    """Delete a quest, with its conversation and its own folder."""
    return await tell(caller, quest, Once().id, f"/delete {quest.id} yes")


@route("POST", "/quests/{quest}/questions/{question}")
async def answer(caller: Caller, quest: Quest, question: int, body: Answer) -> Outcome:
    """Answer one of a quest's questions."""
    asked = await caller.store.run(questions.get, question)
    if asked is None or asked.quest_id != quest.id:
        raise Missing(NO_QUESTION(id=question))
    return await tell(caller, quest, body.id, f"/answer q{question} {body.text}")
