"""Asking a council, and what follows from answering its brief."""

from collections.abc import Sequence

from core.council import runs
from core.council.reports import WHEN_YOU_SAY
from core.council.runs import Run, RunState
from core.errors import Refusal
from core.messaging.messages import Attachment
from core.quests.questions import About, Question
from core.quests.quests import Quest
from core.store import Tx
from core.text.language import Phrase
from gateway.actions.actor import Actor

IS_OVER = Phrase("Council {id} has already ended.", "智囊团 {id} 已经结束。")
GOES_ON = {
    RunState.RUNNING: Phrase(
        "Council {id} is at work, and its brief will come by itself. Write to talk to the agent.",
        "智囊团 {id} 正在讨论，简报会自动发来。想找智能体，直接发消息即可。",
    ),
    RunState.WAITING: Phrase(
        "Council {id} is waiting for your answer. Write to talk to the agent.",
        "智囊团 {id} 正在等你回答。想找智能体，直接发消息即可。",
    ),
}


def ask(
    actor: Actor,
    quest: Quest,
    question: str,
    council: str,
    files: Sequence[Attachment] = (),
    quote: str | None = None,
) -> int:
    """Returns the run's id. The brief goes to the chats that follow the quest."""
    from core.council import lifecycle  # A gateway that only chats never needs it.

    if not actor.services.models:
        raise Refusal(lifecycle.NO_MODEL)
    run_id = lifecycle.request(actor.tx, quest, question, council)
    if actor.chat and (files or quote):
        lifecycle.enclose(actor.tx, run_id, quest, actor.chat.id, files, quote)
    return run_id


def cancel(tx: Tx, run: Run) -> None:
    from core.council import lifecycle

    if run.ended_at:
        raise Refusal(IS_OVER(id=run.id))
    lifecycle.cancel(tx, run)


def resume(tx: Tx, quest: Quest, resumed: Phrase) -> Phrase | None:
    """Carry held councils on. Returns the reply, or None if the agent is to resume as well."""
    live = runs.unfinished(tx, quest.id)
    if not runs.resume(tx, quest):
        return None
    if any(run.state in runs.HELD for run in live):
        return resumed
    run = max(live, key=lambda run: run.id)
    return GOES_ON[run.state](id=run.id)


def after_answer(tx: Tx, quest: Quest, question: Question, reply: int | str) -> Phrase | None:
    """A copilot is not woken by an option chosen from a council that the person asked for."""
    if question.kind != About.COUNCIL or isinstance(reply, str):
        return None
    run = runs.latest(tx, quest.id)
    is_course = reply <= len(question.options) - 2  # The last two send it back and reject it.
    return WHEN_YOU_SAY if is_course and run and not run.wakes_agent(quest) else None
