"""Reads a chat completion, streamed or whole, in each server's dialect."""

import json

from pydantic_core import from_json

from core.agents.conversation import Call, Ending, Message, Response, Usage
from core.agents.draft import Draft
from core.agents.models import openrouter
from core.agents.models.errors import classify
from core.agents.models.wire import (
    Json,
    check_count,
    ending_of,
    normalized_calls,
    tokens,
)
from core.bounds import keepable
from core.text import headline, storable

_REASONING = ("reasoning_content", "reasoning")
_SHOWN_PARTS = ("text", "output_text", "refusal")


class ChatReader:
    """Builds one response from a stream's events."""

    def __init__(self, source: str, draft: Draft | None = None) -> None:
        self.source, self._draft = source, draft
        self.complete = False  # A stream can end early without any error.
        self._texts: dict[str, list[str]] = {}
        self._calls: list[Json] = []
        self._details: list[Json] = []
        self._finish = ""
        self._usage: Json | None = None

    def feed(self, event: Json) -> None:
        choice = (event.get("choices") or [{}])[0]
        # MiniMax, vLLM and OpenRouter each have another place for an error under status 200.
        is_failure = (event.get("base_resp") or {}).get("status_code") or choice.get("error")
        if is_failure or event.get("object") == "error":
            raise classify(200, json.dumps(choice if choice.get("error") else event), {})
        self._usage = event.get("usage") or choice.get("usage") or self._usage
        if finish := choice.get("finish_reason"):
            self._finish, self.complete = headline(storable(str(finish)), 40), True
        delta = choice.get("delta") or {}
        for field in ("content", "refusal", *_REASONING):
            if (piece := delta.get(field)) is not None:
                self._texts.setdefault(field, []).append(_text_of(piece))
        if self._draft and any(map(delta.get, _REASONING)):
            self._draft.note_reasoning()
        if self._draft and delta.get("content"):
            self._draft.add(self._texts["content"][-1])
        for piece in delta.get(openrouter.DETAILS) or ():
            openrouter.extend_details(self._details, piece)
        for piece in delta.get("tool_calls") or ():
            self._extend_call(piece)

    def feed_whole(self, body: Json) -> None:
        if not body.get("choices"):
            raise classify(200, json.dumps(body), {})
        choice = body["choices"][0]
        message = choice["message"]
        calls = [call | {"index": n} for n, call in enumerate(message.get("tool_calls") or ())]
        self.feed(body | {"choices": [choice | {"delta": message | {"tool_calls": calls}}]})
        self.complete = True

    def response(self) -> Response:
        texts = {field: storable("".join(pieces)) for field, pieces in self._texts.items()}
        calls = [Call(c["id"], c["name"], "".join(c["arguments"]), c["extra"]) for c in self._calls]
        ending = ending_of(self._finish)
        extra: Json = {field: texts[field] for field in _REASONING if field in texts}
        if self._details:
            extra.pop("reasoning", None)  # The details hold the same text.
            if ending is Ending.COMPLETE:  # Otherwise a signature may be missing.
                extra[openrouter.DETAILS] = keepable(self._details)
        text = (texts.get("content") or texts.get("refusal") or "").strip()
        message = Message("assistant", text, calls=normalized_calls(calls), extra=extra)
        message.source = self.source if extra or calls else ""
        return Response(message, self._counted(), ending, self._finish)

    def _extend_call(self, piece: Json) -> None:
        function, index = piece.get("function") or {}, piece.get("index")
        name, call_id = function.get("name") or "", piece.get("id") or ""
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        # Gemini numbers nothing, and some servers give every call the same number.
        numbered = [call for call in self._calls if index in (None, call["index"])]
        same = [call for call in numbered if call["id"] == call_id] if call_id else []
        call = (same or numbered)[-1] if numbered else None
        is_unnumbered_start = index is None and name and not same
        if call is None or is_unnumbered_start or _opens_another(call, call_id, name, arguments):
            call = {"index": index, "id": "", "name": "", "arguments": [], "extra": None}
            self._calls.append(call)
            check_count(len(self._calls))
        call["arguments"].append(arguments)
        call["id"], call["name"] = call["id"] or call_id, call["name"] or name
        call["extra"] = piece.get("extra_content") or call["extra"]

    def _counted(self) -> Usage | None:
        if not (usage := self._usage):
            return None
        details = usage.get("prompt_tokens_details") or {}
        written = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")
        cached = tokens(
            details.get("cached_tokens")
            or usage.get("prompt_cache_hit_tokens")
            or usage.get("cached_tokens")
        )
        fresh = max(0, tokens(usage.get("prompt_tokens")) - cached)
        output = tokens(usage.get("completion_tokens"))
        return Usage("", fresh, cached, output, written=tokens(written))


def _text_of(content: object) -> str:
    """Content may be a list of typed parts, of which thoughts are not for the user."""
    if isinstance(content, list):
        return "".join(map(_text_of, content))
    if isinstance(content, dict) and content.get("type", "text") in _SHOWN_PARTS:
        shown = content.get("text") or content.get("refusal")
        return "" if content.get("thought") else _text_of(shown)
    return content if isinstance(content, str) else ""


def _opens_another(call: Json, call_id: str, name: str, arguments: str) -> bool:
    """No one sign is enough: some servers repeat the name, or change the id, in every piece."""
    other_id = bool(call_id and call["id"]) and call_id != call["id"]
    if name and call["name"] and (other_id or name != call["name"]):
        return True
    if not (name or other_id) or not arguments.lstrip().startswith("{"):
        return False
    try:
        from_json("".join(call["arguments"]))
    except ValueError:
        return False
    return True
