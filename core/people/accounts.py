"""People, and the platform accounts that are theirs."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from core.language import Language
from core.people import OWNER
from core.store import Tx
from core.store.schema import accounts, follows, people, quests, records

GUEST = 0  # Stands for anyone who is not admitted.


class Source(StrEnum):
    """How an account got in. The first two last only while the configuration names it."""

    OWNER = auto()
    ALLOW = auto()
    CODE = auto()
    LINK = auto()  # This and the next last only while the person has one of the others.
    TOKEN = auto()


class Person(NamedTuple):
    id: int
    name: str
    language: Language | None
    language_chosen: bool  # By /lang, so that it no longer follows what they write.
    quiet: dict[str, Any] | None

    @property
    def is_owner(self) -> bool:
        return self.id == OWNER

    @property
    def is_guest(self) -> bool:
        return self.id == GUEST


class Account(NamedTuple):
    id: int
    connector: str
    key: str
    person_id: int
    source: Source
    admitted: bool


_PEOPLE = records(people, Person)
_GET = _PEOPLE.where(people.c.id == bindparam("id"))
_NAMED = _PEOPLE.where(people.c.name == bindparam("name"))
_ON = accounts.c.connector == bindparam("connector")
_KEYED = _ON & (accounts.c.key == bindparam("key"))
_ADMITTED = _PEOPLE.join(accounts).where(_KEYED, accounts.c.admitted)
_ACCOUNT = records(accounts, Account).where(_KEYED)
_ACCOUNTS = records(accounts, Account).where(_ON)
_OF_PERSON = records(accounts, Account).where(
    accounts.c.person_id == bindparam("person"), accounts.c.admitted
)
_EVERYONE = _PEOPLE.where(people.c.id.in_(select(accounts.c.person_id).where(accounts.c.admitted)))
_HAND_OVER = [
    table.update().where(table.c.person_id == bindparam("old"))
    for table in (accounts, quests, follows)
]


def add_person(tx: Tx, name: str) -> int:
    return tx.insert(people, name=name)


def person(tx: Tx, person_id: int) -> Person | None:
    return tx.one(Person, _GET, id=person_id)


def named(tx: Tx, name: str) -> Person | None:
    return tx.one(Person, _NAMED, name=name)


def change(tx: Tx, person_id: int, /, **fields: object) -> None:
    tx.update(people, person_id, **fields)


def identify(tx: Tx, connector: str, key: str) -> Person | None:
    """The person behind an account, or None for a stranger."""
    return tx.one(Person, _ADMITTED, connector=connector, key=key)


def on(tx: Tx, connector: str) -> list[Account]:
    return tx.all(Account, _ACCOUNTS, connector=connector)


def of_person(tx: Tx, person_id: int) -> list[Account]:
    """Those that are admitted."""
    return tx.all(Account, _OF_PERSON, person=person_id)


def admitted(tx: Tx) -> list[Person]:
    return sorted(tx.all(Person, _EVERYONE))


def revoke(tx: Tx, account: Account) -> None:
    tx.update(accounts, account.id, admitted=False)


def admit(tx: Tx, connector: str, key: str, person_id: int, source: Source) -> None:
    if account := tx.one(Account, _ACCOUNT, connector=connector, key=key):
        tx.update(accounts, account.id, person_id=person_id, source=source, admitted=True)
    else:
        tx.insert(accounts, connector=connector, key=key, person_id=person_id, source=source)


def merge(tx: Tx, old: int, new: int) -> None:
    """Two people turn out to be one: `new` gets the accounts and quests of `old`."""
    for statement in _HAND_OVER:
        tx.rows(statement, old=old, person_id=new)


def apply_settings(
    tx: Tx, connector: str, owner: str | None, allow: Sequence[str]
) -> list[Account]:
    """Make a connector's accounts agree with its settings. Returns those that lost their rights."""
    known = {account.key: account for account in on(tx, connector)}
    wanted = dict.fromkeys(allow, Source.ALLOW) | ({owner: Source.OWNER} if owner else {})
    revoked = [
        account
        for account in known.values()
        if account.admitted
        and (
            (account.source == Source.OWNER and account.key != owner)
            or (account.source == Source.ALLOW and account.key not in wanted)
        )
    ]
    for account in revoked:
        revoke(tx, account)
    for key, source in wanted.items():
        before = known.get(key)
        if source == Source.OWNER:
            if before and before.person_id != OWNER:
                merge(tx, before.person_id, OWNER)
            admit(tx, connector, key, OWNER, source)
        elif before is None or before.source == Source.OWNER:
            admit(tx, connector, key, add_person(tx, f"{connector}:{key}"), source)
        elif not before.admitted:
            admit(tx, connector, key, before.person_id, source)
    return revoked
