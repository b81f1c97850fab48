"""/council asks a council, lists the councils, and cancels or judges a run."""

import re

from core.council import runs
from core.council.runs import DEFAULT_COUNCIL, Run
from core.errors import Refusal
from core.quests import control
from core.quests.quests import QuestState
from core.text.language import Phrase
from gateway.commands.arguments import take_options
from gateway.commands.call import Call, Reply, Slow, command, notice
from gateway.councils import CANCELLED, JUDGED, actions

_LOOK_UP = re.compile(r"@[\w-]+")
_VERB = re.compile(r"(cancel|stop|accept|reject|取消|停止|采纳|不采纳)\s*#?(\d{0,9})[.!。]?")
# Guesses at a verb, which would be dear as questions.
_NO_QUESTION = re.compile(r"\W*+(help|list|status|resume|帮助|列表|状态|进度|继续|恢复)?\W*")

NEEDS_QUESTION = Phrase(
    "Say what to ask, as in: /council --use {id} should we fine-tune or prompt?",
    "请写明问题，例如：/council --use {id} 应该微调还是写提示词？",
)
NO_RUN = Phrase("You have no such council here.", "这里没有你的这个智囊团。")


@command(
    "/council QUESTION [--use ID]",
    Phrase("Ask a team of personas for a brief", "请智囊团讨论并给出简报"),
    "智囊团",
    on_host=True,
    unslashed=r"[\s:：].+",
)
def council(call: Call) -> Reply | Slow:
    said = " ".join(call.words)
    word = said if _LOOK_UP.fullmatch(said) else ""
    if word or _NO_QUESTION.fullmatch(said):
        if call.message.attachments:
            raise Refusal(NEEDS_QUESTION(id=DEFAULT_COUNCIL))
        from gateway.councils import listing

        return Slow(lambda: listing.describe(call.services, call.person.id, word))
    if verb := _VERB.fullmatch(said):
        run = _own_run(call, verb[2])
        if verb[1] in ("cancel", "stop", "取消", "停止"):
            return _cancel(call, run)
        return _judge(call, run, verb[1] in ("accept", "采纳"))
    return _ask(call)


def _ask(call: Call) -> Reply:
    question, options = take_options(call.argument, ["use"])
    template = options.get("use", DEFAULT_COUNCIL)
    if not question:
        raise Refusal(NEEDS_QUESTION(id=template))
    quest = call.quest_or_new(question)
    call.talk_to(quest)
    actions.ask(call, quest, question, template, call.message.attachments, call.quote)
    if quest.state == QuestState.PAUSED:
        return notice(quest, control.HELD, control.resume_button(quest))
    return None  # In a moment the council itself says who sits on it.


def _own_run(call: Call, number: str) -> Run:
    run = runs.get(call.tx, int(number)) if number else runs.latest(call.tx, call.quest().id)
    if run is None or run.person_id != call.person.id:
        raise Refusal(NO_RUN)
    return run


def _cancel(call: Call, run: Run) -> Reply:
    actions.cancel(call.tx, run)
    return notice(call.quest(str(run.quest_id)), CANCELLED(id=run.id))


def _judge(call: Call, run: Run, accepts: bool) -> Reply:
    from core.council import verdicts

    verdicts.judge(call.tx, run, accepts)
    return notice(call.quest(str(run.quest_id)), JUDGED[accepts])
