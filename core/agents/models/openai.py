"""Chat completions, as OpenAI and the many servers that imitate it speak them."""

import hashlib
from collections.abc import Sequence
from functools import partial

import aiohttp
from pydantic_core import to_json

from core.agents.conversation import Message, Request, Response, ToolSpec
from core.agents.draft import Draft
from core.agents.models import openrouter, transport
from core.agents.models.causes import is_about_call_ids, read_complaint
from core.agents.models.chat_reader import ChatReader
from core.agents.models.errors import Overflow, classify
from core.agents.models.settings import ModelSettings
from core.agents.models.wire import (
    Json,
    arguments_of,
    wants_responses,
)

_FOREIGN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def _with_results_answered(messages: list[Json]) -> list[Json]:
    """Mistral's models take no user message straight after a tool's result."""
    answered: list[Json] = []
    for message in messages:
        if message["role"] == "user" and answered and answered[-1]["role"] == "tool":
            answered.append({"role": "assistant", "content": "(no reply)"})
        answered.append(message)
    return answered


class ChatCompletions:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.source = f"{settings.name}@{settings.address}"
        self.workarounds: set[str] = set()  # For the errors that this server has given.
        self._last_tools: tuple[Sequence[ToolSpec], bytes] = (), b""

    def body(self, request: Request) -> bytes:
        body: Json = {"model": self.settings.name, "stream": True}
        if "no_stream_options" not in self.workarounds:
            body["stream_options"] = {"include_usage": True}
        if limit := self.settings.max_output_tokens:
            key = "max_completion_tokens" if "new_limit" in self.workarounds else "max_tokens"
            body[key] = limit
        body["messages"] = [{"role": "system", "content": request.system}, *self._messages(request)]
        if openrouter.is_claude(self.settings) and "no_cache_marks" not in self.workarounds:
            openrouter.mark_for_cache(body["messages"])
        body |= self.settings.extra_body | {"model": self.settings.name}
        if not request.tools or "tools" in body:
            return to_json(body)
        return b'{"tools":%b,%b' % (self._tools(request.tools), to_json(body)[1:])

    def _tools(self, tools: Sequence[ToolSpec]) -> bytes:
        """They are most of a short request, and are nearly always those of the one before."""
        if tools != self._last_tools[0]:
            functions = [{"type": "function", "function": tool._asdict()} for tool in tools]
            self._last_tools = tools, to_json(functions)
        return self._last_tools[1]

    def workaround_for(self, complaint: str) -> str | None:
        """The name of a change to our requests that would answer a server's 400."""
        read = read_complaint(400, complaint)
        complaint = read.labels + read.wording
        if is_about_call_ids(complaint):
            return "short_ids"
        if "role 'user' after role 'tool'" in complaint:
            return "answered_results"
        if "cache_control" in complaint:
            return "no_cache_marks"
        if "stream_options" in complaint or "include_usage" in complaint:
            return "no_stream_options"
        if "max_tokens" in complaint or "max_completion_tokens" in complaint:
            return "new_limit"
        if "reasoning" in complaint:
            wanted = "missing" in complaint or "passed back" in complaint
            return "always_reasoning" if wanted else "no_reasoning"
        if "thought_signature" in complaint:
            return "signatures"
        return None

    def _messages(self, request: Request) -> list[Json]:
        wire: list[Json] = []
        shown: list[Json] = []  # A tool message cannot hold a picture, so one follows the batch.
        for message in request.messages:
            if shown and message.role != "tool":
                wire.append({"role": "user", "content": shown})
                shown = []
            pictures = self._pictures(message) if message.pictures else []
            if message.role == "assistant":
                wire.append(self._assistant(message))
            elif message.role == "tool":
                call_id = self._id(message.call_id)
                wire.append({"role": "tool", "tool_call_id": call_id, "content": message.text})
                shown += pictures
            elif pictures:
                text = {"type": "text", "text": message.text}
                wire.append({"role": "user", "content": [text, *pictures]})
            else:
                wire.append({"role": "user", "content": message.text})
        if shown:
            wire.append({"role": "user", "content": shown})
        return _with_results_answered(wire) if "answered_results" in self.workarounds else wire

    def _id(self, call_id: str) -> str:
        """A history may hold another provider's ids. Nine alphanumerics suit every server."""
        if "short_ids" not in self.workarounds:
            return call_id
        return hashlib.sha256(call_id.encode()).hexdigest()[:9]

    def _pictures(self, message: Message) -> list[Json]:
        urls = (f"data:{kind};base64,{data}" for kind, data in message.pictures)
        return [{"type": "image_url", "image_url": {"url": url}} for url in urls]

    def _assistant(self, message: Message) -> Json:
        own = message.source == self.source
        wire: Json = {"role": "assistant", "content": message.text or "(no reply)"}
        if "always_reasoning" in self.workarounds:
            wire["reasoning_content"] = "."
        if own and isinstance(message.extra, dict) and "no_reasoning" not in self.workarounds:
            wire |= {field: text or wire.get(field, "") for field, text in message.extra.items()}
        if not message.calls:
            return wire
        calls: list[Json] = []
        for call in message.calls:
            function = {"name": call.name or "unnamed", "arguments": arguments_of(call)}
            calls.append({"id": self._id(call.id), "type": "function", "function": function})
            if own and call.extra:
                calls[-1]["extra_content"] = call.extra
        if "signatures" in self.workarounds:
            calls[0].setdefault("extra_content", _FOREIGN_SIGNATURE)
        return wire | {"content": message.text or None, "tool_calls": calls}


class ChatClient:
    def __init__(self, settings: ModelSettings, endpoint: transport.Endpoint) -> None:
        self.settings = settings
        self._wire = ChatCompletions(settings)
        self._endpoint = endpoint

    async def respond(self, request: Request) -> Response:
        while True:
            read = partial(self._read, tried=set(self._wire.workarounds), draft=request.draft)
            body = self._wire.body(request)
            if response := await self._endpoint.post("/chat/completions", body, read):
                return response

    async def _read(
        self, reply: aiohttp.ClientResponse, tried: set[str], draft: Draft | None
    ) -> Response | None:
        """None means that the server's error has a workaround, to be tried at once."""
        if reply.status != 200:
            complaint = await transport.complaint_in(reply)
            error = classify(reply.status, complaint, reply.headers)
            fixable = reply.status in (400, 422) and not wants_responses(complaint)
            workaround = self._wire.workaround_for(complaint.lower())
            if not fixable or isinstance(error, Overflow) or not workaround or workaround in tried:
                raise error
            self._wire.workarounds.add(workaround)
            return None
        reader = ChatReader(self._wire.source, draft)
        if reply.content_type == "application/json":
            reader.feed_whole(await transport.whole(reply))
        else:
            async for event in transport.events(reply):
                if event is None:
                    reader.complete = True
                else:
                    reader.feed(event)
        if not reader.complete:
            raise transport.unfinished(reply)
        return reader.response()
