"""Quests: listing, starting, reading and steering them."""

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from connectors.web import WebChat
from core import bounds
from core.errors import Missing, Refusal
from core.hosts import leases
from core.jobs import jobs
from core.messaging import chats, outbox
from core.messaging.messages import Kind
from core.quests import answers, questions, quests
from core.quests.quests import Mode, Quest, QuestState, Reason
from core.store import Tx
from core.text import headline
from core.text.language import Phrase
from core.tools.tool import Arguments
from core.views import quests as views
from gateway.actions import answering, ending, environment, skipping, starting, steering
from gateway.actions import jobs as job_actions
from gateway.actions.actor import Actor, Labelled, Reply
from gateway.actions.starting import NewQuest
from gateway.commands import status
from gateway.http.api.jobs import JobView, job_view, own_job
from gateway.http.routing import Caller, route
from gateway.http.shapes import Limit, Page, Time, Uploads, View, Words, page
from gateway.http.web_chat import ActionResult, Idempotent, act_once, compose

CONTROLS: dict[str, Callable[[Actor, Quest], Reply]] = {
    "resume": steering.resume,
    "stop": partial(steering.halt, state=QuestState.STOPPED),
    "pause": partial(steering.halt, state=QuestState.PAUSED),
    "skip": skipping.skip,
    "done": ending.close,
    "approve": answering.approve,
    "copilot": partial(steering.set_mode, mode=Mode.COPILOT),
    "autonomous": partial(steering.set_mode, mode=Mode.AUTONOMOUS),
}
MOST_JOBS = 10
SEARCHED_AT_ONCE = 500  # Other work gets the database in between.

NO_QUESTION = Phrase("This quest has no question {id}.", "这个任务没有问题 {id}。")
ID_TAKEN = Phrase(
    "That id was used before, and not for a quest that still exists.",
    "该 id 已被使用，且没有对应的任务。",
)
ONE_ANSWER = Phrase(
    "Give exactly one of option, words and text.", "option、words 和 text 必须且只能给出一个。"
)
OPTION_OR_WORDS = Phrase(
    "“{number}” could be option {number} or that number itself. Give it as option, or as words.",
    "“{number}”可能指第 {number} 项，也可能指这个数本身。请改用 option 或 words 给出。",
)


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
    state: QuestState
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
    state: QuestState | None = None
    search: Words = Field("", max_length=200, description="Words in the goal, or `#5`")


class Start(Idempotent):
    goal: str = Field("", max_length=bounds.LONGEST_TEXT)
    mode: Mode = Mode.COPILOT
    dir: Words | None = Field(None, description="The folder to work in")
    on: Words | None = Field(None, description="The host to run on")
    env: dict[str, str] = Field({}, description="Your shell's PATH and the like, for `dir` to keep")
    files: Uploads = ()
    follow: bool = Field(True, description="Its pushes also go to your chats on other platforms")


class Once(Idempotent):
    pass  # A body with nothing but its id.


class Control(Idempotent):
    action: Literal["resume", "stop", "pause", "skip", "done", "approve", "copilot", "autonomous"]


class Answer(Idempotent):
    option: int | None = Field(None, description="The option to choose, counting from 1")
    words: Words = Field(
        "", max_length=bounds.LONGEST_TEXT, description="Your own answer, never read as an option"
    )
    text: Words = Field(
        "", max_length=bounds.LONGEST_TEXT, description="Either. It is refused if it could be both"
    )

    @model_validator(mode="after")
    def _gives_one(self) -> Self:
        if (self.option is not None) + bool(self.words.strip()) + bool(self.text.strip()) != 1:
            raise Refusal(ONE_ANSWER)
        return self

    def reply_to(self, question: questions.Question) -> int | str:
        if self.option is not None:
            return self.option
        reply = self.words.strip() or answers.read(self.text.strip(), question.options)
        if isinstance(reply, answers.Ambiguous):
            raise Refusal(OPTION_OR_WORDS(number=reply.number))
        return reply


def quest_view(tx: Tx, caller: Caller, quest: Quest) -> QuestView:
    said = outbox.latest(tx, quest.id, Kind.REPLY, Kind.MILESTONE, Kind.PROGRESS, Kind.ALERT)
    running = [job for job in jobs.live(tx, quest.id) if job.origin != jobs.Origin.CALL]
    waiting = questions.open_in(tx, quest.id)
    return QuestView(
        **quest._asdict() | {"host": quest.host if len(leases.every(tx)) > 1 else None},
        status=caller.say(status.standing(quest, tx.now, running, asks=bool(waiting))),
        latest=headline(said.text, 200) if said else "",
        questions=[QuestionView.model_validate(each) for each in waiting],
        jobs=[job_view(caller, job, tx.now) for job in running[:MOST_JOBS]],
    )


def find_view(tx: Tx, caller: Caller, quest_id: int) -> QuestView | None:
    quest = quests.find(tx, quest_id)
    return quest_view(tx, caller, quest) if quest and quest.person_id == caller.id else None


async def act_on(
    caller: Caller, quest: Quest, key: str, action: Callable[[Actor, Quest], Reply]
) -> Outcome:
    """Run an action on a quest, once for each `key`. What it says is kept in the web chat too."""
    request = await compose(caller, key, "")

    def run(actor: Actor) -> ActionResult:
        actor.asked_in = quest.id
        actor.reply(action(actor, caller.own_quest(actor.tx, quest.id)))
        return ActionResult(quest.id)

    def act(tx: Tx) -> Outcome:
        _, replies = act_once(tx, caller, request, run)
        return Outcome(quest=find_view(tx, caller, quest.id), replies=replies)

    return await caller.store.run(act)


async def start(
    caller: Caller,
    asked: Start,
    begin: Callable[[Actor, NewQuest], Labelled],
    *,
    tell_followers: bool,
) -> Quest:
    request = await compose(caller, asked.id, asked.goal.strip(), asked.files)

    def run(actor: Actor) -> ActionResult:
        new = NewQuest(request.text, asked.mode, asked.dir, asked.on, request.attachments)
        tx, announcement = actor.tx, begin(actor, new)
        quest = quests.get(tx, announcement.quest_id)
        if quest.workdir:
            environment.remember(tx, quest, asked.env)
        others = [chat for chat in chats.direct(tx, caller.id) if chat.connector != WebChat.name]
        if asked.follow and others:
            starting.follow_everywhere(tx, quest)
            # Replies are shaped for the platform that was used last.
            quests.change(tx, quest.id, chat_id=max(others, key=lambda chat: chat.heard_at).id)
        if tell_followers:
            outbox.publish(tx, quest.id, announcement.push)
        else:
            actor.reply(announcement)
        return ActionResult(quest.id)

    def act(tx: Tx) -> Quest:
        done, _ = act_once(tx, caller, request, run)
        if done.quest_id is None:
            raise Refusal(ID_TAKEN)
        return quests.get(tx, done.quest_id)

    return await caller.store.run(act)


def named_or_new(
    tx: Tx, caller: Caller, quest_id: int | None, goal: str, workdir: Path | None = None
) -> Quest:
    """The quest for a job or a council. A new one wakes no agent, and is no chat's current."""
    if quest_id is not None:
        return caller.own_quest(tx, quest_id)
    return starting.create_followed(caller.actor(tx), goal, workdir)


@route("GET", "/quests")
async def every(caller: Caller, query: Search) -> Page[QuestView]:
    """List your quests, the most recently active first."""
    moment, _, number = (query.before or f"{sys.maxsize}_0").partition("_")
    before, rows = (float(moment), int(number)), list[views.Heading]()
    most = SEARCHED_AT_ONCE if query.search else query.limit + 1
    while len(rows) <= query.limit:
        some = await caller.store.run(views.of_person, caller.id, before, most, query.state)
        rows += (
            await asyncio.to_thread(views.matching, some, query.search) if query.search else some
        )
        if len(some) < most:
            break
        before = some[-1].updated_at, some[-1].id

    def read(tx: Tx) -> Page[QuestView]:
        whole = (quests.find(tx, row.id) for row in rows[: query.limit + 1])
        found = [quest_view(tx, caller, quest) for quest in whole if quest]
        return page(found, query.limit, lambda last: f"{last.updated_at!r}_{last.id}")

    return await caller.store.run(read)


@route("POST", "/quests", status=201)
async def create(caller: Caller, body: Start) -> QuestView:
    """Start a quest, as /new or /auto would."""
    quest = await start(caller, body, starting.start, tell_followers=False)
    return await caller.store.run(quest_view, caller, quest)


@route("GET", "/quests/{quest}")
async def read(caller: Caller, quest: Quest) -> QuestView:
    """Read a quest, with its open questions and running jobs."""
    return await caller.store.run(quest_view, caller, quest)


@route("POST", "/quests/{quest}/control")
async def control(caller: Caller, quest: Quest, body: Control) -> Outcome:
    """Resume, stop, pause, close or approve a quest, set its mode, or skip a refused message."""
    return await act_on(caller, quest, body.id, CONTROLS[body.action])


@route("POST", "/jobs/{job}/kill")
async def kill(caller: Caller, job: str, body: Once) -> Outcome:
    """Kill a running job."""
    found, quest = await caller.store.run(own_job, caller, job)
    return await act_on(caller, quest, body.id, partial(job_actions.kill, job_id=found.id))


@route("DELETE", "/quests/{quest}")
async def delete(caller: Caller, quest: Quest) -> Outcome:
    """Delete a quest, with its conversation and its own folder."""
    return await act_on(caller, quest, Once().id, ending.delete)


@route("POST", "/quests/{quest}/questions/{question}")
async def answer(caller: Caller, quest: Quest, question: int, body: Answer) -> Outcome:
    """Answer one of a quest's questions."""

    def give(actor: Actor, quest: Quest) -> Reply:
        asked = questions.get(actor.tx, question)
        if asked is None or asked.quest_id != quest.id:
            raise Missing(NO_QUESTION(id=question))
        return answering.answer(actor, quest, asked, body.reply_to(asked))

    return await act_on(caller, quest, body.id, give)
