"""Takes out of a quest's history what the model's provider refuses to read."""

from sqlalchemy import bindparam, select

from core.agents.conversation import Ending, Message
from core.messaging.mailbox import Cause
from core.quests import quests
from core.quests.quests import Quest
from core.secrets import scrub
from core.store import Tx
from core.store.schema import mail
from core.turns import history

NOTE, MAIL_KEY = "[The user sent /skip.]", "skip"

_PLACEHOLDERS = {
    "user": "[The user set a message aside here, since the model's provider refused it.]",
    "tool": "[The user set this result aside, since the model's provider refused it. The call did "
    "run. Go on without fetching the same text again.]",
    "assistant": "[Set aside.]",
}
_NO_BRIEFING = "[A note from the gateway was here.]"
_NOTE_SINCE = (
    select(mail.c.id)
    .where(mail.c.quest_id == bindparam("quest"), mail.c.kind == Cause.RESUME.value)
    .where(mail.c.id > bindparam("since"), mail.c.key == MAIL_KEY)
    .limit(1)
)


def happened_since(tx: Tx, quest_id: int, mail_id: int) -> bool:
    return bool(tx.rows(_NOTE_SINCE, quest=quest_id, since=mail_id))


def was_filtered(messages: list[Message]) -> bool:
    """Whether the model's last response was stopped by a filter."""
    last = next((each for each in reversed(messages) if each.role == "assistant"), None)
    return last is not None and last.failure == Ending.FILTERED and not last.is_set_aside


def suspects(messages: list[Message]) -> list[Message]:
    """What to set aside next. A provider does not say which message it refuses.

    It is likeliest the first thing that came after the last good response, and later messages
    still deserve their answer. Failing that it is older, and each try reaches twice as far back.
    """
    answered = [
        at
        for at, each in enumerate(messages)
        if each.role == "assistant" and each.failure != Ending.FILTERED
    ]
    start = answered[-1] + 1 if answered else 0
    fresh = [each for each in messages[start:] if _is_left(each)]
    filtered = [each for each in fresh if each.role == "assistant"]
    if results := [each for each in fresh if each.role == "tool"]:
        return results + filtered
    if fresh:
        return [each for each in fresh if each.role == "user"][:1] + filtered
    older = [each for each in messages[:start] if _is_left(each)]
    since = messages.index(older[-1]) if older else 0
    return older[-max(2, sum(each.is_set_aside for each in messages[since:])) :]


def replace(tx: Tx, quest: Quest, messages: list[Message]) -> None:
    """Put a note in each message's place. Calls keep their ids, so results stay paired."""
    for message in messages:
        calls = [call._replace(arguments="{}") for call in message.calls]
        note = Message(message.role, _PLACEHOLDERS[message.role], calls=calls, id=message.id)
        note.call_id, note.failure, note.is_set_aside = message.call_id, message.failure, True
        history.rewrite(tx, note)
    # Briefings quote the goal and the last message, so the agent is briefed afresh.
    for each in history.load(tx, quest, only_turn=None):
        if each.told:
            each.briefing, each.system, each.told = "" if each.text else _NO_BRIEFING, "", {}
            history.rewrite(tx, each)
    # The goal is quoted in every prompt. The user's next message becomes the new one.
    if _states_goal(quest, messages):
        earlier = history.between(tx, quest.id, 0, 0, messages[0].id - 1)
        if not _states_goal(quest, earlier):
            quests.change(tx, quest.id, goal="")


def _states_goal(quest: Quest, messages: list[Message]) -> bool:
    said = (scrub(each.text) for each in messages if each.role == "user")
    return bool(quest.goal) and any(quest.goal in text for text in said)


def _is_left(message: Message) -> bool:
    is_ours = message.is_note or (message.briefing and not message.text)
    return not (is_ours or message.is_set_aside)
