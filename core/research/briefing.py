from typing import NamedTuple

from core.files import Boundary
from core.quests.quests import Quest


class Snapshot(NamedTuple):
    """Prompt text, each part empty where there is nothing to say."""

    recent_state: str = ""
    delivery_policy: str = ""
    paper: str = ""
    last_run: str = ""


def snapshot(quest: Quest, boundary: Boundary) -> Snapshot:
    """Blocks, so it is called in a thread."""
    return Snapshot()
