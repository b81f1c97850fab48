"""Taking a person's rights away. Their quests are kept, in case they come back."""

from collections.abc import Sequence

from core.errors import Refusal
from core.people import OWNER, accounts, chats
from core.people.accounts import Source
from core.quests import control, quests
from core.quests.quests import State
from core.store import Tx


def apply_settings(tx: Tx, connector: str, owner: str | None, allow: Sequence[str]) -> None:
    """Make a connector's accounts agree with its settings."""
    for revoked in accounts.apply_settings(tx, connector, owner, allow):
        chats.cut_off(tx, connector, revoked.key)
        left = accounts.of_person(tx, revoked.person_id)
        is_still_in = any(account.source not in (Source.LINK, Source.TOKEN) for account in left)
        if revoked.person_id != OWNER and not is_still_in:
            _dismiss(tx, revoked.person_id)


def unpair(tx: Tx, name: str) -> str:
    person = accounts.named(tx, name)
    if person is None or person.is_owner:
        names = ", ".join(each.name for each in accounts.admitted(tx) if not each.is_owner)
        raise Refusal(f"Nobody else is named {name}. Those admitted are: {names or 'only you'}.")
    for account in accounts.of_person(tx, person.id):
        if account.source == Source.ALLOW:
            raise Refusal(
                f"Remove {account.key} from connectors.{account.connector}.allow instead."
            )
    _dismiss(tx, person.id)
    return f"{name} is shut out, and their quests are paused. Their running jobs go on."


def _dismiss(tx: Tx, person_id: int) -> None:
    for account in accounts.of_person(tx, person_id):
        accounts.revoke(tx, account)
        chats.cut_off(tx, account.connector, account.key)
    for quest in quests.of_person(tx, person_id, quests.count(tx, person_id)):
        if quest.state != State.DONE:
            control.halt(tx, quest, State.PAUSED)
