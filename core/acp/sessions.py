"""The conversation that an outside agent keeps for a quest, and how much it has been told."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from core.acp.tables import agent_sessions
from core.store import Tx
from core.store.schema import records, steps


class Session(NamedTuple):
    quest_id: int
    agent: str
    key: str  # The agent's own id for it.
    heard: int = 0  # The last step of the quest's history that it knows.
    blocks: Mapping[str, int] = {}  # A checksum of each block of the prompt that it knows.
    context: int = 0  # Tokens in its window. A fall means that it has compacted.
    cost: float = 0.0  # As it last reported.


_OF_QUEST = agent_sessions.c.quest_id == bindparam("quest")
_THIS = _OF_QUEST & (agent_sessions.c.agent == bindparam("name"))
_GET = records(agent_sessions, Session).where(_THIS)
_FORGET = agent_sessions.delete().where(_THIS)
_LAST_STEP = select(func.max(steps.c.id)).where(steps.c.quest_id == bindparam("quest"))


def get(tx: Tx, quest_id: int, agent: str) -> Session | None:
    return tx.one(Session, _GET, quest=quest_id, name=agent)


def save(tx: Tx, session: Session) -> None:
    tx.rows(_FORGET, quest=session.quest_id, name=session.agent)
    tx.insert(agent_sessions, **session._asdict())


def last_step(tx: Tx, quest_id: int) -> int:
    return tx.value(_LAST_STEP, quest=quest_id) or 0
