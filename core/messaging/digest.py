"""Several pushes that waited, written as one."""

from typing import TYPE_CHECKING

from core.messaging import markdown
from core.messaging.messages import URGENT, Kind
from core.messaging.outbox import Push

if TYPE_CHECKING:
    from core.messaging.deliveries import Delivery


def of(batch: list["Delivery"]) -> tuple[Push, int | None]:
    """The digest, and its quest if it has only one. Its buttons answer its last question."""
    one_quest = len({row.quest_id for row in batch}) == 1
    names, previous = [], None
    for row in batch:  # A quest is named above each run of its pushes.
        names.append("" if one_quest or row.quest_id in (None, previous) else row.name)
        previous = row.quest_id
    pieces = [(row.text, row.markdown) for row in batch] + [(name, False) for name in names]
    # The names are blended only to have their say in the form. They are sent as they are.
    texts, is_markdown = markdown.blend(pieces)
    sections = (f"{name}\n{text}".strip("\n") for name, text in zip(names, texts, strict=False))
    asking = next((row for row in reversed(batch) if row.question_id), batch[-1])
    # What was never held has not been diverted, and must still be if the digest is refused.
    is_urgent = any(row.kind in URGENT and row.reason is None for row in batch)
    push = Push(
        Kind.ALERT if is_urgent else Kind.DIGEST,
        "\n\n".join(filter(None, sections)),
        markdown=is_markdown,
        files=[file for row in batch for file in row.files or ()],
        buttons=[(label, command) for label, command in asking.buttons or ()],
        action=next((row.action for row in batch if row.action), None),
        question_id=asking.question_id,
    )
    return push, batch[0].quest_id if one_quest else None
