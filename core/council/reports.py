from core.language import Phrase
from core.store import Tx


def status(tx: Tx, quest_id: int) -> list[Phrase]:
    """Lines for /status."""
    return []
