"""What an agent does in answer to one prompt, pieced together from its updates."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable

from core.acp import Json, failures, permissions
from core.acp.permissions import Permission
from core.acp.programs import Program
from core.agents.conversation import Usage, estimate
from core.agents.draft import Draft
from core.text import abridge

Ask = Callable[[Permission], Awaitable[str | None]]

SETTLE_SECONDS = 0.5  # Codex forgets a call's result if it is cancelled just as the call ends.
# An agent that is silent so long after it met a limit is waiting for the reset.
LIMITED_SECONDS = 5.0
SMALLEST_WINDOW = 10_000  # Tokens. An agent's own prompt and tools take about that many.
_LONGEST_RESULT = 50_000  # Characters. Agents cut what is longer, or it is an image.


class Exchange:
    def __init__(
        self,
        program: Program,
        ask: Ask,
        on_activity: Callable[[], None],
        context: int = 0,
        draft: Draft | None = None,
    ) -> None:
        self._draft = draft or Draft()
        self._draft.begin_reply()
        self._program, self._ask, self._on_activity = program, ask, on_activity
        self._reported_failure = False
        self.limit_met = ""  # Its warning of a plan's limit, until it gets any further.
        self._passages: list[list[str]] = [[]]  # What it said between tool calls.
        self._calls: dict[str, Json] = {}  # Those under way.
        self._stepped = asyncio.Event()
        self._heard_at = time.monotonic()

        self.done: list[str] = []  # The title and result of each finished call, in brief.
        self.steps = 0  # Finished tool calls.
        self.requests = 1  # To its model: one more whenever its calls have all finished.
        self.context = 0  # Tokens in its window, if it has said.
        self._window = context or SMALLEST_WINDOW  # The same, estimated between its reports.
        self.total_cost: float | None = None  # Of the whole session.

        self._questions: set[asyncio.Future[str | None]] = set()
        self._one_question = asyncio.Lock()  # So that a bare "1" can mean only one thing.
        self._allowed: set[tuple[str, str]] = set()  # Calls, with the question about each.
        self._over = False

    @property
    def reply(self) -> str:
        """The last text that the agent wrote. Earlier ones only narrate its tool calls."""
        passages = ("".join(chunks).strip() for chunks in reversed(self._passages))
        return next(filter(None, passages), "")

    @property
    def failed(self) -> bool:
        """Whether its reply is an error."""
        return self._reported_failure or failures.is_limit_notice(self.reply)

    def hear(self, update: Json) -> None:
        self._heard_at = time.monotonic()
        self._on_activity()
        self.limit_met = ""
        match update.get("sessionUpdate"):
            case "notice":
                self.hear_warning(f"{update.get('title')}: {update.get('description')}")
            case "agent_message_chunk":
                self._passages[-1].append(update["content"].get("text", ""))
                self._draft.add(self._passages[-1][-1])
            case "tool_call" | "tool_call_update" as kind:
                self._follow_call(update, is_new=kind == "tool_call")
            case "usage_update":
                if used := update.get("used"):
                    self.context = self._window = used
                self.total_cost = (update.get("cost") or {}).get("amount", self.total_cost)
            case "session_info_update":  # Codex ends a failed turn as if all were well.
                thread = ((update.get("_meta") or {}).get("codex") or {}).get("threadStatus") or {}
                self._reported_failure |= thread.get("type") == "systemError"

    def hear_warning(self, text: str) -> None:
        if not self._calls and failures.is_waiting_for_limit(text):
            self.limit_met = text.rpartition("error.error=")[2]  # Without a log line's fields.

    async def permit(self, request: Json) -> str | None:
        """The id of the option that was chosen, if any was."""
        call = self._calls.get(request["toolCall"]["toolCallId"], {}) | _given(request["toolCall"])
        permission = permissions.read(self._program, request, call)
        if self._over:
            return None
        subject = (call["toolCallId"], repr(permission.text))
        is_repeat = self._program.asks_twice and subject in self._allowed
        if permission.once and (permission.is_ours or is_repeat):
            return permission.once
        question = asyncio.ensure_future(self._ask_one_at_a_time(permission))
        self._questions.add(question)
        self._stepped.set()
        try:
            await asyncio.wait([question])
        finally:
            question.cancel()
            self._questions.discard(question)
            self._heard_at = time.monotonic()
        chosen = None if question.cancelled() or question.exception() else question.result()
        if chosen in permission.allowing:
            self._allowed.add(subject)
        return chosen

    def end(self) -> None:
        """From now on nothing is permitted."""
        self._over = True
        for question in self._questions:
            question.cancel()

    async def next_step(self) -> None:
        """Wait until a call has ended with none under way, or the agent asks for permission."""
        self._stepped.clear()
        await self._stepped.wait()

    async def safe_to_interrupt(self) -> None:
        """Wait until an interruption would cut no work short."""
        while not self._questions:
            await self.next_step()
            await asyncio.sleep(SETTLE_SECONDS)
            if not self._calls:
                return

    async def silence(self, seconds: float) -> None:
        """Wait until it has said nothing for so long, not counting waits for a person."""
        while True:
            quiet_for = 0 if self._questions else time.monotonic() - self._heard_at
            if quiet_for >= (LIMITED_SECONDS if self.limit_met else seconds):
                return
            await asyncio.sleep(min(LIMITED_SECONDS, seconds - quiet_for))

    @property
    def tokens_read(self) -> int:
        """An estimate: each request reads the whole window."""
        return self.requests * self._window

    def usage(self, reported: Json | None, prompt_tokens: int, cost_before: float) -> Usage:
        """What the agent reports, and an estimate of whatever it does not."""
        total = cost_before if self.total_cost is None else self.total_cost
        cost = total - cost_before if total >= cost_before else total  # It counts afresh.
        name, counts = self._program.name, _given(reported or {})
        written = counts.get("cachedWriteTokens", 0)
        fresh = counts.get("inputTokens", 0) + written
        cached = counts.get("cachedReadTokens", 0)
        output = max(counts.get("outputTokens", 0), counts.get("totalTokens", 0) - fresh - cached)
        if not fresh + cached + output:
            return Usage(name, prompt_tokens, self.tokens_read, estimate(self.reply), cost)
        times = self.requests if self._program.counts_last_request else 1
        return Usage(name, fresh * times, cached * times, output * times, cost, written * times)

    async def _ask_one_at_a_time(self, permission: Permission) -> str | None:
        async with self._one_question:
            return await self._ask(permission)

    def _follow_call(self, update: Json, *, is_new: bool) -> None:
        key = update["toolCallId"]
        if is_new:
            self._calls[key] = {}
            self._passages.append([])
            self._draft.begin_step("")
        if key not in self._calls:
            return
        self._calls[key] |= _given(update)
        if title := update.get("title"):
            self._draft.describe_step(str(title))
        if update.get("status") in ("completed", "failed"):
            call = self._calls.pop(key)
            result = json.dumps(call.get("content", ""), ensure_ascii=False)[:_LONGEST_RESULT]
            self._window += estimate(result)
            self.done.append(f"{abridge(call.get('title', '?'), 500)}: {abridge(result, 500)}")
            self.steps += 1
            if not self._calls:
                self.requests += 1
                self._stepped.set()


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def with_steps(note: str, forgotten: list[str]) -> str:
    """Remind an agent of the steps that it took before a pause, so that it repeats none."""
    if not forgotten:
        return note
    steps = abridge("\n".join(f"- {step}" for step in forgotten), 12_000)
    return f"{note}\n\n[The gateway paused you. You had already taken these steps:\n{steps}]"
