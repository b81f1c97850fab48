"""Which host a signal is work for. Every host hears it, and the others let it pass."""

from sqlalchemy import Select, bindparam, select

from core.council.tables import runs
from core.hosts.tables import holders, hosts
from core.signals import Topic
from core.store import Tx
from core.store.schema import chats, jobs, mail, quests

_KEY = bindparam("key", type_=quests.c.id.type)
_OF_QUEST = select(quests.c.host).where(quests.c.id == _KEY)
_HOSTS: dict[Topic, Select[str]] = {
    Topic.QUEST: _OF_QUEST,
    Topic.PATROL: _OF_QUEST,
    Topic.JOB: select(quests.c.host).join(jobs).where(jobs.c.id == _KEY),
    Topic.COUNCIL: select(quests.c.host).join(runs).where(runs.c.id == _KEY),
    Topic.MAIL: select(mail.c.host).where(mail.c.id == _KEY),
    Topic.CHAT: select(hosts.c.name)
    .join(holders, holders.c.run == hosts.c.run)
    .join(chats, chats.c.connector == holders.c.connector)
    .where(chats.c.id == _KEY),
}


def is_ours(tx: Tx, topic: Topic, key: int) -> bool:
    """Work on a row that is gone is anyone's, and so is work that needs only the database."""
    if tx.host is None or topic not in _HOSTS:
        return True
    host = tx.value(_HOSTS[topic], key=key)
    return host == tx.host or (host is None and topic != Topic.CHAT)
