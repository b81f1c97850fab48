"""`artifact_interact` and `artifact_complete_quest`: the agent's line to its person."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from core.errors import Refusal
from core.messaging import deliveries, outbox
from core.messaging.deliveries import DeliveryState
from core.messaging.markdown import plain
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import questions, quotas
from core.quests.questions import About
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase, join
from core.tools.tool import Result, Tool, ToolContext

DELIVERY_WAIT_SECONDS = 2
QUEUED = "Queued, not delivered yet. The gateway keeps trying, so do not send it again."
DECIDE = (
    "Not sent: the user asked you to make decisions yourself. Choose, record why, and go on. If "
    "only they can settle it (credentials, a large cost, private data), ask without options."
)
_KINDS = {"progress": Kind.PROGRESS, "answer": Kind.REPLY, "milestone": Kind.MILESTONE}

MAY_I_CLOSE = Phrase("May I close this quest?", "可以结束这个任务吗？")
CLOSE, GO_ON = Phrase("Approve and close", "批准并结束"), Phrase("Not yet", "还不行")


class Interact(Tool):
    """Message the user now, without ending the turn, and get any mail that is waiting. A
    decision_request asks them to choose among `options` (best first) and ends the turn."""

    name = "artifact_interact"
    atomic = True

    kind: Literal["progress", "answer", "milestone", "decision_request"] = "progress"
    message: str = Field(min_length=1)
    options: list[str] = Field([], max_length=8)
    default_after_minutes: float | None = Field(
        None, ge=1, description="If unanswered this long, option 1 applies"
    )
    attachments: list[str] = Field([], max_length=10, description="File paths")
    action: str | None = Field(None, description="A device action that the surface lists")

    async def run(self, context: ToolContext) -> Result:
        policy = (context.quest.contract or {}).get("decision_policy")
        if self.kind == "decision_request" and self.options and policy == "autonomous":
            return Result(DECIDE)
        files, problems = await asyncio.to_thread(spooled, context, self.attachments)
        push_id: int | None = None
        images: Sequence[str] = ()

        def send(tx: Tx) -> str:
            nonlocal push_id, images
            if self.kind in ("answer", "milestone") or (self.kind == "progress" and files):
                quotas.check_pushes(tx, context.quest.person_id, context.services.limits)
            push_id = self._push(tx, context.quest.id, files)
            lines = [QUEUED if push_id else "Not sent: it repeats your last update.", *problems]
            if mail := context.take_mail(tx):
                lines.append(f"New mail, to be answered first:\n{mail.text}")
                images = mail.images
            if self.kind == "decision_request":
                lines.insert(
                    1, context.how_to_await("the answer") if mail else context.await_answer()
                )
            return "\n".join(lines)

        text = await context.conclude(send)
        if push_id:
            text = text.replace(QUEUED, await _delivery_outcome(context, push_id), 1)
        return Result(text, images=images)

    def _push(self, tx: Tx, quest_id: int, files: list[str]) -> int | None:
        if self.kind == "decision_request":
            minutes = self.default_after_minutes if self.options else None
            default = (1, minutes * 60) if minutes else None
            _, push_id = questions.ask(
                tx,
                quest_id,
                About.DECISION,
                plain(self.message),  # A question is sent as plain text.
                [plain(option) for option in self.options],
                default=default,
                files=files,
            )
            return push_id
        push = Push(
            _KINDS[self.kind],
            self.message,
            markdown=True,
            files=files,
            action=self.action,
            supersedes="progress" if self.kind == "progress" and not files else None,
        )
        return None if outbox.repeats(tx, quest_id, push) else outbox.publish(tx, quest_id, push)


class CompleteQuest(Tool):
    """Ask the user to approve closing the quest, once its whole goal is met. Ends the turn."""

    name = "artifact_complete_quest"
    atomic = True

    summary: str = Field(min_length=1, description="The results, and the files that hold them")

    async def run(self, context: ToolContext) -> str:
        def ask(tx: Tx) -> str:
            text = join([plain(self.summary), MAY_I_CLOSE], "\n\n")
            questions.ask(tx, context.quest.id, About.COMPLETION, text, [CLOSE, GO_ON])
            wait = context.await_answer()
            return f"Approval was requested. The quest stays open until it is given. {wait}"

        return await context.conclude(ask)


def spooled(context: ToolContext, paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """Copy files for a push. One that cannot go fails alone, with its reason."""
    files, problems = [], []
    for path in paths:
        try:
            with context.boundary.open(path) as file:
                files.append(context.services.spool.add(Path(path).name, file))
        except (Refusal, OSError) as error:
            problems.append(f"Attachment left out: {error}")
    return files, problems


async def _delivery_outcome(context: ToolContext, push_id: int) -> str:
    async def settled() -> bool:
        return all(
            state != DeliveryState.PENDING
            for state, _ in await context.run(deliveries.fate, push_id)
        )

    signals = context.services.store.signals
    await signals.until(settled, (Topic.DELIVERED, push_id), timeout=DELIVERY_WAIT_SECONDS)
    outcomes = dict(await context.run(deliveries.fate, push_id))
    if DeliveryState.SENT in outcomes:
        return "Sent."
    if DeliveryState.HELD in outcomes:
        reason = outcomes[DeliveryState.HELD]
        return f"Queued, not delivered: {reason}. It goes out when the chat reopens."
    if flaws := [
        f"{state}: {reason}" for state, reason in outcomes.items() if state != DeliveryState.PENDING
    ]:
        return f"Not confirmed as delivered ({'; '.join(flaws)})."
    return QUEUED if outcomes else "Not delivered: no chat follows this quest."
