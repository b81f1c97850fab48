"""`request_access`: the agent asks for a folder or a credential."""

import asyncio

from pydantic import Field

from core.jobs import access_requests, grants
from core.quests import quests
from core.store import Tx
from core.tools.tool import Tool, ToolContext


class RequestAccess(Tool):
    """Ask the owner to let this project write a folder, or use a credential. Ends the turn."""

    name = "request_access"
    atomic = True

    what: str = Field(
        min_length=1, description="A folder; or wandb, huggingface, kaggle, aws or a VARIABLE_NAME"
    )
    reason: str = ""

    async def run(self, context: ToolContext) -> str:
        shell, home = context.services.shell, context.services.home
        quest = await context.run(quests.get, context.quest.id)
        subject = await asyncio.to_thread(grants.subject, self.what, context.boundary.cwd)
        if grants.has(subject, quest, shell, home):
            return "This project has that already. Go ahead."
        taken = await context.run(quests.workdirs_of_others, quest.person_id)
        await asyncio.to_thread(grants.check, subject, quest, shell, home, taken)

        def ask(tx: Tx) -> str:
            request = access_requests.offer(tx, quest.id, subject, by_agent=True)
            is_shown = access_requests.ask(tx, quest, request, self.reason)
            # A person who has been shown no question is still owed a reply.
            wait = context.await_answer() if is_shown else context.how_to_await("the answer")
            return f"The owner has been asked for {subject}. {wait}"

        return await context.conclude(ask)
