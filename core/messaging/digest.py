"""Several pushes that waited, written as one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from core.messaging import markdown
from core.messaging.messages import URGENT, Kind
from core.messaging.outbox import Push
from core.text.language import Phrase

if TYPE_CHECKING:
    from core.messaging.deliveries import Delivery

_ANSWERS = {Kind.REPLY, Kind.NOTICE, Kind.ANSWER_DIGEST}
_SCREENFUL = 1000  # Characters.


def of(batch: list["Delivery"], is_open: Callable[[int], bool]) -> tuple[Push, int | None]:
    """The digest, and its quest if it has only one. Its buttons answer each open question."""
    one_quest = len({row.quest_id for row in batch}) == 1
    rows, names, previous = _in_reading_order(batch), [], None
    for row in rows:  # A quest is named above each run of its pushes.
        names.append("" if one_quest or row.quest_id in (None, previous) else row.name)
        previous = row.quest_id
    text, is_markdown = _written(names, [(row.text, row.markdown) for row in rows])
    slashless = text
    if any(row.slashless for row in batch):
        slashless, _ = _written(names, [(row.slashless or row.text, row.markdown) for row in rows])
    asking = [row for row in batch if row.question_id]
    # A question may be here twice, with its reminder.
    asked = list(dict.fromkeys(question for row in asking for question in _questions(row)))
    waiting = [row for row in asking if any(map(is_open, _questions(row)))]
    push = Push(
        _kind(batch),
        Phrase(text, text, (slashless, slashless)),
        markdown=is_markdown,
        files=[file for row in batch for file in row.files or ()],
        buttons=_buttons(waiting or ([] if batch[-1].question_id else batch[-1:])),
        action=next((row.action for row in batch if row.action), None),
        question_id=asked[-1] if asked else None,
        question_ids=asked,
    )
    return push, batch[0].quest_id if one_quest else None


def _in_reading_order(batch: list["Delivery"]) -> list["Delivery"]:
    """A long digest has its news last, since its end may come much later, or only in a file."""
    if sum(len(row.text) for row in batch) <= _SCREENFUL:
        return batch
    return sorted(batch, key=lambda row: row.kind not in URGENT and row.kind not in _ANSWERS)


def _written(names: list[str], pieces: list[tuple[str, bool]]) -> tuple[str, bool]:
    # Names are passed only so that one that looks like markup makes the digest plain text.
    texts, is_markdown = markdown.blend(pieces + [(name, False) for name in names])
    sections = (f"{name}\n{text}".strip("\n") for name, text in zip(names, texts, strict=False))
    return "\n\n".join(filter(None, sections)), is_markdown


def _kind(batch: list["Delivery"]) -> Kind:
    """A push that was never held keeps its rights, such as the last send or another chat."""
    new = {row.kind for row in batch if row.reason is None}
    if new & URGENT:
        return Kind.ALERT_DIGEST
    return Kind.ANSWER_DIGEST if new & _ANSWERS else Kind.DIGEST


def _questions(row: "Delivery") -> list[int]:
    return row.question_ids or ([row.question_id] if row.question_id else [])


def _buttons(rows: list["Delivery"]) -> list[tuple[str, str]]:
    """Each once, and named after its quest if there are several."""
    several = len({row.quest_id for row in rows}) > 1
    labels: dict[str, str] = {}
    for row in rows:
        name = f"#{row.quest_id} " if several and row.quest_id else ""
        for label, command in row.buttons or ():
            labels.setdefault(command, name + label)
    return [(label, command) for command, label in labels.items()]
