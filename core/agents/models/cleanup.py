"""Mends what models and their servers get wrong in any wire format."""

import hashlib
import re
from dataclasses import replace

from core.agents.conversation import Ending, Message, Request, Response
from core.agents.models import written_calls
from core.agents.models.errors import Rejected, Transient
from core.agents.models.reasoning_tags import without_reasoning
from core.agents.models.wire import normalized_calls


def cleaned(response: Response, request: Request) -> Response:
    """The response with only its answer as text, and with the calls that it wrote as text."""
    message, ending = response.message, response.ending
    text = without_reasoning(message.text, is_complete=ending is Ending.COMPLETE)
    calls = message.calls
    if request.tools and not calls:
        text, written = written_calls.split(text, request)
        try:
            calls = normalized_calls(written)
        except ValueError as error:
            raise Transient(f"its reply could not be read ({error})") from error
    if ending in (Ending.FILTERED, Ending.OTHER):
        # Its calls are dropped, so that the turn ends and the user is told.
        return response._replace(message=Message("assistant", text, failure=ending.value))
    if text == message.text and not calls:
        return response
    return response._replace(message=replace(message, text=text, calls=calls))


def with_unique_ids(request: Request) -> Request:
    """Some servers number calls anew in each response, yet refuse an id that occurs twice.

    A new id depends only on the messages before it, so it is the same in every later request.
    """
    seen: set[str] = set()
    renamed: dict[str, str] = {}  # Of the latest response.
    messages = []
    for at, message in enumerate(request.messages):
        if message.calls:
            repeated = (call.id for call in message.calls if call.id in seen)
            renamed = {id: hashlib.sha256(f"{at} {id}".encode()).hexdigest()[:9] for id in repeated}
            seen.update(call.id for call in message.calls)
        if renamed and message.calls:
            calls = [call._replace(id=renamed.get(call.id, call.id)) for call in message.calls]
            messages.append(replace(message, calls=calls))
        elif message.call_id in renamed:
            messages.append(replace(message, call_id=renamed[message.call_id]))
        else:
            messages.append(message)
    return replace(request, messages=messages)


_ABOUT_THINKING = re.compile("thinking|signature|encrypted|reasoning|item with id", re.IGNORECASE)


def is_about_stale_thinking(error: Rejected, request: Request) -> bool:
    """Claude binds each thought to all before it, which a compaction or an upgrade changes, and
    OpenAI's reasoning opens only under the account that made it. Thinking may be left out from the
    front, so the request goes again with none, and its response is marked as the new front.
    """
    has_thinking = any(message.extra for message in request.messages)
    return type(error) is Rejected and has_thinking and bool(_ABOUT_THINKING.search(error.cause))


def without_stale_thinking(request: Request) -> Request:
    marks = [n for n, message in enumerate(request.messages) if message.restarts_thinking]
    return _left_out(request, marks[-1]) if marks else request


def without_thinking(request: Request) -> Request:
    return _left_out(request, len(request.messages))


def _left_out(request: Request, before: int) -> Request:
    earlier = (
        replace(m, source="", extra=None) if m.source else m for m in request.messages[:before]
    )
    return replace(request, messages=[*earlier, *request.messages[before:]])
