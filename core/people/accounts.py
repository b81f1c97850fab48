"""People, and the platform accounts that are theirs."""

from enum import StrEnum, auto
from typing import Any, NamedTuple, TypedDict, Unpack

from sqlalchemy import bindparam, select

from core.people import OWNER
from core.store import Tx, connector_state, finder
from core.store.schema import accounts, declare, follows, people, quests, records, schedules
from core.store.signals import Topic
from core.text.language import Language

GUEST = 0  # Stands for anyone who is not admitted.
FIRST_SERIAL = "first_token_serial"  # A restore sets it, since numbers may then come round again.


class Source(StrEnum):
    """How an account got in. The first two last only while the configuration names it."""

    OWNER = auto()
    ALLOW = auto()
    CODE = auto()
    LINK = auto()  # It goes when the configuration drops the person's last other account.
    TOKEN = auto()  # The web chat's, which lets nobody in.


class Person(NamedTuple):
    id: int
    name: str  # Only a label. Several people may have the same.
    language: Language | None
    language_chosen: bool  # By /lang, so that it no longer follows what they write.
    quiet: dict[str, Any] | None
    zone: str | None = None  # None: this machine's.

    @property
    def is_owner(self) -> bool:
        return self.id == OWNER

    @property
    def is_guest(self) -> bool:
        return self.id == GUEST


class DaySpend(NamedTuple):
    """What a person spent on one date, over all their quests."""

    day: str
    tokens: float = 0
    money: float = 0


class Changes(TypedDict, total=False):
    language: Language | None
    language_chosen: bool
    quiet: dict[str, Any] | None
    zone: str | None
    token_serial: int
    signed_out_at: float
    spend: DaySpend


class Account(NamedTuple):
    id: int
    connector: str
    key: str
    person_id: int
    source: Source
    admitted: bool
    listed_as: Source | None  # What the configuration said of it when last read.

    @property
    def handle(self) -> str:
        return f"{self.connector}:{self.key}"

    @property
    def lets_in(self) -> bool:
        return self.admitted and self.source != Source.TOKEN


declare(people, Changes)
_PEOPLE = records(people, Person)
_ON = accounts.c.connector == bindparam("connector")
_KEYED = _ON & (accounts.c.key == bindparam("key"))
_ADMITTED = _PEOPLE.join(accounts).where(_KEYED, accounts.c.admitted)
_ACCOUNT = records(accounts, Account).where(_KEYED)
_ACCOUNTS = records(accounts, Account).where(_ON)
_OF_PERSON = records(accounts, Account).where(
    accounts.c.person_id == bindparam("person"), accounts.c.admitted
)
_EVER_PAIRED = select(accounts.c.id).where(
    (accounts.c.source == Source.CODE)
    | ((accounts.c.person_id == OWNER) & (accounts.c.source != Source.TOKEN))
)
_HAND_OVER = [
    table.update().where(table.c.person_id == bindparam("old"))
    for table in (quests, follows, schedules)
]
person = finder(Person, _PEOPLE)


def add_person(tx: Tx, name: str) -> int:
    serial = connector_state.load(tx, "").get(FIRST_SERIAL)
    return tx.insert(people, name=name, token_serial=serial)


def change(tx: Tx, person_id: int, /, **fields: Unpack[Changes]) -> None:
    tx.update(people, person_id, **fields)


def identify(tx: Tx, connector: str, key: str) -> Person | None:
    """The person behind an account, or None for a stranger."""
    return tx.one(Person, _ADMITTED, connector=connector, key=key)


def on(tx: Tx, connector: str) -> list[Account]:
    return tx.all(Account, _ACCOUNTS, connector=connector)


def of_person(tx: Tx, person_id: int) -> list[Account]:
    """Those that are admitted."""
    return tx.all(Account, _OF_PERSON, person=person_id)


def ways_in(tx: Tx, person_id: int) -> list[Account]:
    return [account for account in of_person(tx, person_id) if account.lets_in]


def is_admitted(tx: Tx, person_id: int) -> bool:
    return person_id == OWNER or bool(ways_in(tx, person_id))


def everyone(tx: Tx) -> list[Person]:
    """With those who were removed."""
    return sorted(tx.all(Person, _PEOPLE))


def admitted(tx: Tx) -> list[Person]:
    return [each for each in everyone(tx) if is_admitted(tx, each.id)]


def find(tx: Tx, connector: str, key: str) -> Account | None:
    return tx.one(Account, _ACCOUNT, connector=connector, key=key)


def former_person(tx: Tx, connector: str, key: str) -> Person | None:
    """Who had this account, if they were removed whole. A lost phone leads back to nobody."""
    account = find(tx, connector, key)
    if account is None or is_admitted(tx, account.person_id):
        return None
    return person(tx, account.person_id)


def were_ever_paired(tx: Tx) -> bool:
    """Whether any account was paired, or was the owner's."""
    return tx.value(_EVER_PAIRED) is not None


def revoke(tx: Tx, account: Account) -> None:
    tx.update(accounts, account.id, admitted=False)
    tx.signal(Topic.ACCESS, 0)


def admit(tx: Tx, connector: str, key: str, person_id: int, source: Source) -> None:
    if account := find(tx, connector, key):
        tx.update(accounts, account.id, person_id=person_id, source=source, admitted=True)
    else:
        tx.insert(accounts, connector=connector, key=key, person_id=person_id, source=source)
    if source != Source.TOKEN:
        tx.signal(Topic.ACCESS, 0)


def list_as(tx: Tx, connector: str, key: str, role: Source | None) -> None:
    if account := find(tx, connector, key):
        tx.update(accounts, account.id, listed_as=role)


def hand_over_quests(tx: Tx, old: int, new: int) -> None:
    for statement in _HAND_OVER:
        tx.rows(statement, old=old, person_id=new)
