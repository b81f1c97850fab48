"""The transactions that open a turn and close it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypedDict, Unpack

from sqlalchemy import bindparam

from core.agents.conversation import Message
from core.agents.models import Transient
from core.errors import Superseded
from core.jobs import jobs, sweeps
from core.messaging import mailbox, outbox
from core.messaging.mailbox import FROM_PEOPLE, Cause, Mail, MailState
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import control, policy, questions, quests
from core.quests.quests import Quest, QuestState, Reason
from core.quests.spending import Limits
from core.store import Tx, updater
from core.store.schema import records, turns
from core.store.signals import Topic
from core.text.language import Phrase, Text, duration
from core.turns import history
from core.watch import timers

TELL_OF_FAILURES_AFTER = 30  # Seconds. A shorter hiccup is not worth a message.
SHORT_LINE_BYTES = 200

SAID_NOTHING = Phrase("The agent finished without a reply.", "智能体已结束本轮，但没有给出回复。")
RETRYING = Phrase(
    "The model is not answering.\n{cause}\nNothing is lost. The next try is in {wait}.",
    "模型暂时没有响应。\n{cause}\n消息不会丢失，{wait}后再试。",
)
GAVE_UP = Phrase(
    "Parked: the model has failed for hours ({cause}). Your messages are kept; /resume retries.",
    "已挂起：模型已连续数小时出错（{cause}）。消息已保留，发送 /resume 重试。",
)
PARKED = {
    Reason.STALLED: Phrase(
        "Parked: three turns in a row changed nothing. Tell me what to do next, or /resume.",
        "已挂起：连续三轮没有任何进展。请告诉我下一步，或发送 /resume。",
    ),
    Reason.TURN_LIMIT: Phrase(
        "Parked at the limit of automatic turns (limits.automatic_turns). /resume carries on.",
        "已挂起：达到自动轮次上限（limits.automatic_turns）。发送 /resume 继续。",
    ),
}


class DelegatedWork(Protocol):
    """Work that goes on for a quest outside its turns, which today means councils."""

    def is_awaited(self, tx: Tx, quest_id: int) -> bool: ...

    def is_working(self, tx: Tx, quest_id: int) -> bool: ...

    def stop(self, tx: Tx, quest: Quest) -> None: ...


class Turn(NamedTuple):
    id: int
    cause: Cause  # The weightiest of its mail.
    model_calls: int
    fingerprint: str | None  # Of the workspace at its start, if the quest is autonomous.
    started_at: float
    ended_at: float | None = None


class Counters(TypedDict, total=False):
    """What the end of a turn resets or counts on its quest."""

    turn_id: None
    retry_at: None
    failures: int
    stalls: int
    auto_turns: int


class Obstacle(NamedTuple):
    """What keeps a turn from going on until a person acts."""

    reason: Reason
    notice: Text
    key: str  # The same whenever this obstacle is met again, in any language.
    offers_skip: bool = False


class Opening(NamedTuple):
    quest: Quest
    turn: Turn
    mail: list[Mail]  # Empty when an interrupted turn goes on.
    messages: list[Message]

    @property
    def causes(self) -> list[Cause]:
        return [item.kind for item in self.mail] or [self.turn.cause]


_GET = records(turns, Turn).where(turns.c.id == bindparam("id"))
_BY_WEIGHT = list(Cause)


def begin(tx: Tx, quest_id: int) -> Opening | None:
    """Start a turn on the waiting mail, or go on with the open one. None if nothing is due."""
    quest = quests.find(tx, quest_id)
    if quest is None or quest.state != QuestState.WORKING:
        return None
    if quest.agent == quests.MCP_CLIENT:
        park(tx, quest, Reason.FINISHED, None)
        return None
    if quest.retry_at and quest.retry_at > tx.now:
        tx.signal(Topic.QUEST, quest.id, quest.retry_at)
        return None
    mail = mailbox.ready(tx, quest.id)
    if quest.turn_id is not None:
        turn = get(tx, quest.turn_id)
    elif mail:
        cause = weightiest([item.kind for item in mail])
        turn_id = tx.insert(turns, quest_id=quest.id, cause=cause, started_at=tx.now)
        turn = Turn(turn_id, cause, 0, None, tx.now)
    else:
        if not mailbox.unread(tx, quest.id):
            quests.change(tx, quest.id, state=QuestState.PARKED, reason=Reason.FINISHED)
        return None
    quest = quest._replace(turn_id=turn.id, epoch=quest.epoch + 1)
    quests.change(tx, quest.id, turn_id=turn.id, epoch=quest.epoch, retry_at=None)
    if mail:
        turn = take(tx, quest, turn, mail)
        history.append(tx, quest.id, turn.id, history.as_message(mail))
    return Opening(quest, turn, mail, load_history(tx, quest, turn))


def get(tx: Tx, turn_id: int) -> Turn:
    (turn,) = tx.all(Turn, _GET, id=turn_id)
    return turn


change = updater(turns, Turn._replace)


def load_history(tx: Tx, quest: Quest, turn: Turn) -> list[Message]:
    return history.load(tx, quest, only_turn=turn.id if turn.cause == Cause.REVIEW else None)


def weightiest(causes: Sequence[Cause]) -> Cause:
    return min(causes, key=_BY_WEIGHT.index)


def take(tx: Tx, quest: Quest, turn: Turn, mail: list[Mail]) -> Turn:
    """Hand the ready mail to a turn, which now owes it an answer."""
    mailbox.move(tx, quest.id, MailState.WAITING, MailState.TAKEN)
    cause = weightiest([turn.cause, *(item.kind for item in mail)])
    if cause != turn.cause:
        change(tx, turn.id, cause=cause)
    return turn._replace(cause=cause)


def guard(tx: Tx, quest: Quest) -> Quest:
    """The quest as it is now, provided that this turn is still its turn."""
    now = quests.find(tx, quest.id)
    if now is None or now.epoch != quest.epoch:
        raise Superseded
    return now


def finish(
    tx: Tx,
    quest: Quest,
    turn: Turn,
    reply: Text,
    changed_files: bool,
    limits: Limits,
    delegated: DelegatedWork,
) -> None:
    """End a turn: mail answered, reply queued, next state chosen."""
    change(tx, turn.id, ended_at=tx.now)
    mailbox.move(tx, quest.id, MailState.TAKEN, MailState.DONE)
    running = any(job.origin == jobs.Origin.AGENT for job in jobs.live(tx, quest.id))
    is_autonomous = quest.mode == quests.Mode.AUTONOMOUS
    running = running or (is_autonomous and sweeps.is_awaited(tx, quest.id))
    stalls = auto_turns = 0
    if not running and (is_autonomous or turn.cause not in FROM_PEOPLE):
        ran_a_job = turn.cause == Cause.JOB or jobs.detached_since(tx, quest.id, turn.started_at)
        auto_turns = 0 if ran_a_job or turn.cause in FROM_PEOPLE else quest.auto_turns + 1
        # It waits for the time that it set as it would for a job.
        running = is_autonomous and timers.get(tx, quest.id) is not None
        if is_autonomous and not (running or changed_files or ran_a_job):
            stalls = quest.stalls + 1
    turns_left = limits.automatic_turns - auto_turns
    unread = {item.kind for item in mailbox.unread(tx, quest.id)}
    after = policy.after_turn(
        quest.mode,
        unread=bool(unread if turns_left > 0 else unread - policy.SELF_MADE),
        asked=bool(questions.open_in(tx, quest.id)),
        job_running=running,
        stalls=stalls,
        turns_left=turns_left,
    )
    if (after in ("continue", Reason.STALLED) and delegated.is_awaited(tx, quest.id)) or (
        after == Reason.FINISHED and delegated.is_working(tx, quest.id)
    ):
        after = Reason.COUNCIL
    _reply(tx, quest, turn, reply, offer_resume=after == Reason.FINISHED)
    ended = Counters(turn_id=None, failures=0, stalls=stalls, auto_turns=auto_turns)
    if isinstance(after, Reason):
        park(tx, quest, after, PARKED.get(after), **ended)
        return
    quests.change(tx, quest.id, **ended)
    if after == "continue":
        control.post(tx, quest, Cause.CONTINUE, "[Nobody has written. Carry on toward the goal.]")
    tx.signal(Topic.QUEST, quest.id)


def halt(tx: Tx, quest: Quest, state: QuestState, delegated: DelegatedWork) -> None:
    """End the turn and the command that it awaits. Its history is valid wherever it is cut."""
    for job in jobs.live(tx, quest.id):
        if job.origin == jobs.Origin.CALL:
            jobs.kill(tx, job.id)
    delegated.stop(tx, quest)
    if quest.turn_id is not None:
        change(tx, quest.turn_id, ended_at=tx.now)
        mailbox.move(tx, quest.id, MailState.TAKEN, MailState.DONE)
    cleared = Counters(turn_id=None, retry_at=None, failures=0)
    quests.change(tx, quest.id, state=state, reason=None, epoch=quest.epoch + 1, **cleared)
    tx.signal(Topic.INTERRUPT, quest.id)


def park(
    tx: Tx, quest: Quest, reason: Reason, notice: Text | None, **changes: Unpack[Counters]
) -> None:
    quests.change(tx, quest.id, state=QuestState.PARKED, reason=reason, **changes)
    if notice:
        buttons = [control.resume_button(quest)]
        outbox.publish(tx, quest.id, Push(Kind.ALERT, notice, buttons=buttons))


def suspend(tx: Tx, quest: Quest, turn: Turn, obstacle: Obstacle, configured_at: float = 0) -> None:
    """Park with the turn still open, so that its mail is answered once the obstacle is gone.

    A restart or a job's end meets the same obstacle again. That is news only to someone who has
    written since, or has changed the settings.
    """
    change(tx, turn.id, model_calls=0)
    park(tx, quest, obstacle.reason, None, failures=0)
    skip = [(control.SKIP, f"/skip {quest.id}")] if obstacle.offers_skip else []
    buttons = [*skip, control.resume_button(quest)]
    push = Push(Kind.ALERT, obstacle.notice, buttons=buttons, subject=obstacle.key)
    if not outbox.told(tx, quest.id, push, max(configured_at, asked_at(tx, quest, turn))):
        outbox.publish(tx, quest.id, push)


def retry(tx: Tx, quest: Quest, turn: Turn, error: Transient, tried_at: float) -> None:
    """Set the time of the next try after a passing failure, and tell the person if it drags on."""
    wait = policy.retry_delay(quest.failures, error.after)
    if wait is None:
        suspend(tx, quest, turn, Obstacle(Reason.MODEL, GAVE_UP(cause=error), "model_down"))
        return
    quests.change(tx, quest.id, failures=quest.failures + 1, retry_at=tx.now + wait)
    tx.signal(Topic.QUEST, quest.id, tx.now + wait)
    if tx.now + wait - tried_at < TELL_OF_FAILURES_AFTER:
        return
    notice = RETRYING(cause=error, wait=duration(max(1, wait)))
    push = Push(Kind.NOTICE, notice, subject="retrying")
    is_known = outbox.told(tx, quest.id, push, asked_at(tx, quest, turn))
    if not is_known or wait > policy.LONGEST_BACKOFF:
        outbox.publish(tx, quest.id, push)


def asked_at(tx: Tx, quest: Quest, turn: Turn) -> float:
    """When the turn began, or its person last wrote if that is later."""
    written = filter(None, (mailbox.latest(tx, quest.id, cause) for cause in FROM_PEOPLE))
    return max([turn.started_at, *(item.created_at for item in written)])


def _found_nothing(tx: Tx, quest: Quest, turn: Turn, reply: Text) -> bool:
    """A review reports trouble with a tool, and otherwise ends in one short line.

    One that says more than that, or has started or killed a job, is heard all the same.
    """
    recent = jobs.recent(tx, quest.id, 20, only_detached=True)
    killed = any(job.kill_asked and (job.ended_at or tx.now) >= turn.started_at for job in recent)
    if killed or jobs.detached_since(tx, quest.id, turn.started_at):
        return False
    line = reply.strip() if isinstance(reply, str) else None  # A phrase is the gateway's notice.
    return line is not None and "\n" not in line and len(line.encode()) <= SHORT_LINE_BYTES


def _reply(tx: Tx, quest: Quest, turn: Turn, reply: Text, *, offer_resume: bool) -> None:
    if turn.cause == Cause.REVIEW and _found_nothing(tx, quest, turn, reply):
        return
    buttons = [control.resume_button(quest)] if offer_resume else []
    if turn.cause in (Cause.REVIEW, Cause.CONTINUE):
        push = Push(Kind.PROGRESS, reply, markdown=True, supersedes="progress")
    else:
        kind = Kind.REPLY if turn.cause in FROM_PEOPLE else Kind.MILESTONE
        push = Push(kind, reply, markdown=True, buttons=buttons)
    if reply:
        if not outbox.repeats(tx, quest.id, push):
            outbox.publish(tx, quest.id, push)
    elif turn.cause in FROM_PEOPLE:
        last = outbox.latest(tx, quest.id, Kind.REPLY, Kind.MILESTONE, Kind.QUESTION, Kind.PROGRESS)
        if last is None or last.created_at < asked_at(tx, quest, turn):
            outbox.publish(tx, quest.id, Push(Kind.NOTICE, SAID_NOTHING, buttons=buttons))
