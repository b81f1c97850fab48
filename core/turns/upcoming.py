"""How a quest's next turn would open, without opening it."""

from core.messaging import mailbox
from core.messaging.mailbox import Cause
from core.quests.quests import Mode, Quest, QuestState
from core.store import Tx
from core.turns import history, turns
from core.turns.turns import Opening, Turn


def opening(tx: Tx, quest: Quest) -> Opening:
    mail = mailbox.ready(tx, quest.id)
    if quest.turn_id is not None and (quest.retry_at or quest.state != QuestState.WORKING):
        turn = turns.get(tx, quest.turn_id)  # It was interrupted, and will go on.
    else:
        likely = Cause.CONTINUE if quest.mode == Mode.AUTONOMOUS else Cause.MESSAGE
        cause = turns.weightiest([item.kind for item in mail] or [likely])
        quest, turn = quest._replace(turn_id=None), Turn(-1, cause, 0, None, tx.now)
    messages = turns.load_history(tx, quest, turn)
    return Opening(quest, turn, mail, [*messages, history.as_message(mail)] if mail else messages)
