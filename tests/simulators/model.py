"""A scripted model that speaks both wire formats, and refuses a malformed history as they do."""

import asyncio
import inspect
import itertools
import json
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.simulators.server import Server, until

KEY = "dummy-model-key"


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # Each is (name, arguments as a dict or raw text).
    cut_off: bool = False


def call(tool, /, **arguments):
    return Reply(calls=[(tool, arguments)])


def batch(*replies):
    return Reply(calls=[each for reply in replies for each in reply.calls])


def failure(status, message, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


def stream(*events):
    """A response of exactly these events, for a provider's quirks."""
    data = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return web.Response(
        text="".join(f"data: {d}\n\n" for d in data), content_type="text/event-stream"
    )


class Gate:
    """A step that the model holds back until the test opens it."""

    def __init__(self, step):
        self._step, self._opened, self.is_reached = step, asyncio.Event(), False

    async def __call__(self, request):
        self.is_reached = True
        await self._opened.wait()
        return self._step

    async def reached(self):
        await until(lambda: self.is_reached)

    def open(self):
        self._opened.set()


class Request:
    """A request in either format, with its messages flattened to (role, text)."""

    def __init__(self, raw):
        self.raw, self.body = raw, json.loads(raw)
        self.tools = [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]
        self.messages, self.problem, owed = [], None, []
        self.system = _text(self.body.get("system"))
        for message in self.body["messages"]:
            content = message["content"]
            blocks = content if isinstance(content, list) else []
            results = [block for block in blocks if block["type"] == "tool_result"]
            if message["role"] == "tool":
                results = [{"tool_use_id": message["tool_call_id"], "content": content}]
            for result in results:
                self.messages.append(("tool", _text(result["content"])))
                if not owed or owed.pop(0) != result["tool_use_id"]:
                    self.problem = "a tool result follows no call"
            if message["role"] == "system":
                self.system = content
            elif message["role"] != "tool" and (_text(content) or not results):
                self.problem = "a call has no result" if owed else self.problem
                self.messages.append((message["role"], _text(content)))
                calls = message.get("tool_calls") or [b for b in blocks if b["type"] == "tool_use"]
                owed = [each["id"] for each in calls]
        self.problem = "a call has no result" if owed else self.problem

    @property
    def last(self):
        return self.messages[-1][1]

    @property
    def results(self):
        return [text for role, text in self.messages if role == "tool"]

    @property
    def text(self):
        return "\n".join([self.system, *(text for _, text in self.messages)])


def _text(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block["type"] == "text")
    return content or ""


class Model(Server):
    """A step is text, a `Reply`, a ready response, or a function from the request to a step."""

    def __init__(self):
        self.script = deque()
        self.otherwise = lambda request: f"Heard: {request.last.splitlines()[-1]}"
        self.requests = []
        self.malformed = []
        self._ids = itertools.count(1)

    def will(self, *steps):
        self.script.extend(steps)

    def holds(self, step):
        self.script.append(gate := Gate(step))
        return gate

    def settings(self, provider="openai"):
        return {"provider": provider, "base_url": f"{self.url}/v1", "api_key": KEY, "name": "sim"}

    def routes(self):
        return [web.post(path, self._answer) for path in ("/v1/chat/completions", "/v1/messages")]

    async def _answer(self, http):
        if KEY not in http.headers.get("Authorization", "") + http.headers.get("x-api-key", ""):
            return failure(401, "Incorrect API key provided")
        self.requests.append(request := Request(await http.read()))
        if request.problem:
            self.malformed.append(request.problem)
            return failure(400, request.problem)
        step = self.script.popleft() if self.script else self.otherwise
        while not isinstance(step, str | Reply | web.StreamResponse):
            step = await step if inspect.isawaitable(step) else step(request)
        if isinstance(step, web.StreamResponse):
            return step
        reply = Reply(step) if isinstance(step, str) else step
        calls = [
            (
                f"call_{next(self._ids)}",
                name,
                given if isinstance(given, str) else json.dumps(given),
            )
            for name, given in reply.calls
        ]
        answer = messages_stream if http.path.endswith("/messages") else chat_stream
        return answer(reply, calls, len(request.raw) // 4, len(reply.text) // 4 + 1)


def chat_stream(reply, calls, used, made):
    deltas = [{"role": "assistant"}]
    deltas += [{"content": reply.text[at : at + 400]} for at in range(0, len(reply.text), 400)]
    for index, (id, name, arguments) in enumerate(calls):
        opening = {
            "id": id,
            "type": "function",
            "function": {"name": name, "arguments": arguments[:1]},
        }
        for piece in (opening, {"function": {"arguments": arguments[1:]}}):
            deltas.append({"tool_calls": [piece | {"index": index}]})
    finish = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": "sim"}
    usage = {"prompt_tokens": used, "completion_tokens": made, "total_tokens": used + made}
    chunks = [head | {"choices": [choice]} for choice in choices]
    return stream(*chunks, head | {"choices": [], "usage": usage}, "[DONE]")


def messages_stream(reply, calls, used, made):
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})]
    blocks = blocks if reply.text else []
    for id, name, arguments in calls:
        delta = {"type": "input_json_delta", "partial_json": arguments}
        blocks.append(({"type": "tool_use", "id": id, "name": name, "input": {}}, delta))
    opening = {"id": "msg_1", "type": "message", "role": "assistant", "model": "sim", "content": []}
    usage = {"input_tokens": used, "output_tokens": 1}
    events = [{"type": "message_start", "message": opening | {"usage": usage}}]
    for index, (block, delta) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "max_tokens" if reply.cut_off else "tool_use" if calls else "end_turn"}
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": made}})
    events.append({"type": "message_stop"})
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return web.Response(text=text, content_type="text/event-stream")
