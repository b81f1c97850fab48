"""The agent loop: ask the model, run the tools it calls, and repeat until it answers."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Protocol

from core.agents import compaction, pictures
from core.agents.conversation import (
    Call,
    Ending,
    History,
    Message,
    Picture,
    Request,
    Response,
    ToolSpec,
    estimate,
)
from core.agents.models import Model, ModelError, Overflow
from core.agents.models.registry import ModelChain
from core.errors import Refusal
from core.text import headline
from core.text.language import Phrase, Text, join

TOKENS_PER_TOOL = 160
NOT_RUN = "Not run: the turn was interrupted first."

STUCK = Phrase(
    "I stopped, because the same step failed twice in the same way:\n{failure}\n"
    "Tell me how to go on, or /resume.",
    "同一步骤连续两次以相同方式失败，我已停下：\n{failure}\n请告诉我如何处理，或发送 /resume。",
)


class Stuck(Refusal):
    pass


class Tools(Protocol):
    def specs(self) -> Sequence[ToolSpec]: ...

    async def run(self, batch: list[tuple[Call, Message]]) -> None:
        """Fill in each call's result, which may be a placeholder left by a crash."""

    async def pictures(self, paths: Sequence[str]) -> Mapping[str, Picture]: ...


System = Callable[[], Awaitable[str]]  # Gives the system message, and may add to the history first.


async def run(
    models: ModelChain,
    system: System,
    tools: Tools,
    history: History,
    is_last_word: Callable[[Message], bool] = lambda _: False,
) -> Response:
    """Return the model's last response, which is left for the caller to add to the history.

    After a result that `is_last_word`, the model is not asked only to say nothing. It is still
    shown a failure or a picture from the same batch.
    """
    await tools.run(history.unfinished())
    earlier: list[tuple[str, str]] = []
    stuck: Stuck | None = None
    while True:
        await history.before_call()
        if stuck and history.messages[-1].role != "user":  # New mail may be the way out.
            raise stuck
        response = await _ask(models, system, tools, history)
        calls = response.message.calls
        if not calls:
            return response
        # Every call has a result from the start, so the history is valid whenever it is cut.
        problem = problem_of(response)
        results = [
            Message("tool", f"Not run: {problem}.", call_id=call.id, failure=problem)
            if problem
            else Message("tool", NOT_RUN, call_id=call.id, phase="planned")
            for call in calls
        ]
        history.draft.begin_step(calls[0].name, calls[0].arguments)
        await history.add([response.message, *results], response.usage)
        await tools.run(history.unfinished())
        if is_last_word(results[-1]) and not any(each.failure or each.images for each in results):
            return Response(Message("assistant"), None)
        outcome = [(call.name, result.failure) for call, result in zip(calls, results, strict=True)]
        stuck = None
        if outcome == earlier and all(result.failure for result in results):
            stuck = Stuck(STUCK(failure=f"{calls[0].name}: {headline(results[0].text, 300)}"))
        earlier = outcome


async def _ask(models: ModelChain, system: System, tools: Tools, history: History) -> Response:
    cut: compaction.Cut | None = None
    has_overflowed = False

    async def request_for(model: Model) -> Request:
        nonlocal cut
        room, prompt, specs = await model.room(), await system(), tools.specs()
        room -= estimate(prompt) + TOKENS_PER_TOOL * len(specs)
        await pictures.attach(history, tools.pictures)
        if has_overflowed:  # The window is smaller than the settings say.
            room = min(room, compaction.tokens(history)) // 2
        cut = None
        if not compaction.fits(history, room):
            cut = await compaction.make_room(history, models, room)
            await pictures.attach(history, tools.pictures)  # Mail may have come meanwhile.
            prompt, specs = await system(), tools.specs()
        return Request(prompt, compaction.to_send(history, cut, room), specs, history.draft)

    while True:
        try:
            response = await models.respond(request_for)
        except ModelError as error:
            if await pictures.drop_refused(history, error):
                continue
            if has_overflowed or not isinstance(error, Overflow):
                raise
            has_overflowed = True
        else:
            if cut:
                await history.compact(cut.summary, cut.dropped)
            return response


_NOTES = {
    Ending.LENGTH: Phrase(
        "(The model's output limit ended this reply early. /resume continues it.)",
        "（模型的输出长度上限截断了这条回复。发送 /resume 继续。）",
    ),
    Ending.FILTERED: Phrase(
        "(This reply is incomplete: the model declined, or its provider's content filter stopped "
        "it. If that goes on, /skip sets aside the message that caused it.)",
        "（这条回复不完整：模型拒绝作答，或被服务商的内容审核拦截。"
        "如果持续如此，可发送 /skip 搁置引起它的消息。）",
    ),
    Ending.OTHER: Phrase(
        "(This reply may be incomplete: the provider ended it early, with the reason “{reason}”. "
        "/resume continues it.)",
        "（这条回复可能不完整：服务商提前结束了它，原因是“{reason}”。发送 /resume 继续。）",
    ),
}
_PROBLEMS = {
    Ending.LENGTH: "your output hit its length limit, so send less at a time",
    Ending.FILTERED: "the provider's content filter stopped your output",
    Ending.OTHER: "the provider ended your output early ({reason})",
}


def reply_of(response: Response) -> Text:
    """The response as the user reads it."""
    if response.ending is Ending.COMPLETE:
        return response.message.text
    return join([response.message.text, _NOTES[response.ending](reason=response.reason)], "\n\n")


def problem_of(response: Response) -> str:
    """Why the response is incomplete, as the model reads it. Empty for a complete one."""
    return _PROBLEMS.get(response.ending, "").format(reason=response.reason)
