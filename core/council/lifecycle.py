"""Asking for a run, holding it and ending it, and telling its person and its quest's agent."""

from collections.abc import Sequence
from dataclasses import asdict

from core.council import runs, tables
from core.council.runs import NodeState, Run, RunState
from core.errors import Refusal
from core.jobs import jobs
from core.messaging import mailbox, outbox
from core.messaging.mailbox import Cause, MailState
from core.messaging.messages import Attachment, Kind
from core.messaging.outbox import Push
from core.quests import control, questions, quests
from core.quests.quests import Quest
from core.secrets import scrub
from core.store import Tx
from core.store.signals import Topic
from core.text import storable
from core.text.language import Phrase, Text, say

AT_WORK = Phrase(
    "Council {id} is still at work in this quest. Wait for its brief, or end it with "
    "/council cancel.",
    "智囊团 {id} 仍在本任务中工作。请等它给出简报，或用 /council 取消 结束它。",
)
NO_MODEL = Phrase(
    "A council needs a model. Run questgate setup, and then restart the gateway.",
    "智囊团需要模型。请运行 questgate setup，然后重启网关。",
)


def request(tx: Tx, quest: Quest, question: str, council: str, *, by_agent: bool = False) -> int:
    """Record a run, which is convened after the commit. It replaces one that was left held."""
    for older in runs.unfinished(tx, quest.id):
        if older.state == RunState.RUNNING:
            raise Refusal(AT_WORK(id=older.id))
        if older.state in runs.HELD:
            end(tx, older, RunState.CANCELLED, None)
    is_paused = quest.state == quests.QuestState.PAUSED
    run_id = tx.insert(
        tables.runs,
        quest_id=quest.id,
        person_id=quest.person_id,
        council=storable(council),
        question=scrub(question),
        by_agent=by_agent,
        state=RunState.STOPPED if is_paused else RunState.RUNNING,
        created_at=tx.now,
    )
    if not is_paused:
        runs.reopen(tx, quest)
        tx.signal(Topic.COUNCIL, run_id)
    return run_id


def enclose(
    tx: Tx, run_id: int, quest: Quest, chat_id: int, files: Sequence[Attachment], quote: str | None
) -> None:
    """Keep what came with the question as mail, which fetches the files and wakes no agent."""
    mail_id = mailbox.add(
        tx,
        Cause.COUNCIL,
        MailState.PREPARING if files else MailState.WAITING,
        f"[The user gave this to council {run_id} with their question.]",
        quest_id=quest.id,
        chat_id=chat_id,
        run_id=run_id,
        quote=quote and scrub(quote),
        attachments=[asdict(file) | {"in_album": False} for file in files] or None,
    )
    tx.signal(Topic.MAIL, mail_id)


def hold(tx: Tx, run: Run, state: RunState, notice: Text) -> None:
    """Wait for /resume, and say why."""
    runs.change(tx, run.id, state=state, error=as_stored(tx, run, notice))
    runs.update_reason(tx, run.quest_id)
    buttons = [control.resume_button(quests.get(tx, run.quest_id))]
    outbox.publish(tx, run.quest_id, Push(Kind.ALERT, notice, buttons=buttons))


def cancel(tx: Tx, run: Run) -> None:
    end(tx, run, RunState.CANCELLED, "It was cancelled, and decided nothing.")


def end(tx: Tx, run: Run, state: RunState, news: str | None) -> None:
    runs.change(tx, run.id, state=state, ended_at=tx.now)
    if run.state in runs.HELD:
        runs.change(tx, run.id, error=None)  # It told how to carry on.
    runs.update_reason(tx, run.quest_id)
    kill_commands(tx, run)
    for node in runs.nodes_of(tx, run.id):
        withdraw_question(tx, node.question_id)
        if not node.is_over:
            runs.change_node(tx, node.id, state=NodeState.SKIPPED, ended_at=tx.now)
    tx.signal(Topic.COUNCIL, run.id)
    if news:
        inform(tx, run, news)


def tell(tx: Tx, run: Run, kind: Kind, text: Text) -> None:
    """Push to the person."""
    outbox.publish(tx, run.quest_id, Push(kind, text))


def inform(tx: Tx, run: Run, news: str) -> None:
    """Mail the agent."""
    quest, text = quests.get(tx, run.quest_id), f"[Council {run.id}: {news}]"
    if run.wakes_agent(quest):
        control.post(tx, quest, Cause.COUNCIL, text)
    else:
        mailbox.add(tx, Cause.COUNCIL, MailState.WAITING, text, quest_id=quest.id)


def kill_commands(tx: Tx, run: Run) -> None:
    for job in jobs.live(tx, run.quest_id):
        if job.council_run == run.id:
            jobs.kill(tx, job.id)


def withdraw_question(tx: Tx, question_id: int | None) -> None:
    if question_id and (question := questions.get(tx, question_id)) and question.state == "open":
        questions.withdraw(tx, question)


def as_stored(tx: Tx, run: Run, text: Text) -> str:
    """In the language of the run's person, and without secrets."""
    return scrub(say(text, outbox.language_of(tx, run.quest_id)))
