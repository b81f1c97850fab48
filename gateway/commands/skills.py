"""/skill lists the skills, and chooses the one that a quest works with."""

import asyncio
import unicodedata

from core.errors import Refusal
from core.quests import control, quests
from core.skills.library import UNKNOWN, Skill
from core.text import headline
from core.text.language import Phrase, Text, join
from gateway.commands.arguments import OFF, take_word
from gateway.commands.call import Call, Reply, Slow, command, notice

HOW = Phrase(
    "/skill NAME loads one, and a request may follow the name. /skill off unloads it.",
    "/skill 名称 可加载技能，名称后可直接写要求。/skill off 可取消。",
)
IN_USE = Phrase("This quest now works with the skill {name}.", "本任务现在使用技能 {name}。")
TELL_ME = Phrase("Tell me what to do with it.", "请告诉我要用它做什么。")
UNLOADED = Phrase("No skill is chosen now.", "现在没有指定技能。")
BACK_TO_STAGE = Phrase(
    "This quest follows its stage again: {stage}.", "本任务恢复使用当前阶段的技能：{stage}。"
)
_IN_CHINESE = {  # The built-in skills' labels.
    "Frame the problem": "界定问题",
    "Establish the baseline": "建立基线",
    "Choose a direction": "选择方向",
    "Run the main experiment": "运行主实验",
    "Test the result": "检验结果",
    "Write the paper": "撰写论文",
    "Close the quest": "任务收尾",
    "Decide what comes next": "决定下一步",
    "Polish a figure": "打磨图表",
    "Audit inherited work": "审查已有工作",
    "Review a draft": "审阅草稿",
    "Answer reviewers": "回复审稿意见",
    "Polish prose for a journal": "按期刊要求润色",
    "Write the data availability statement": "撰写数据可用性声明",
    "Make a journal figure": "绘制期刊插图",
    "Turn a paper into a talk": "把论文做成幻灯片",
}


@command(
    "/skill [NAME [REQUEST]|off]",
    Phrase("List the skills, or work with one", "查看技能，或使用某个技能"),
    "技能",
    aliases=("skills",),
    on_host=True,
)
def skill(call: Call) -> Reply | Slow:
    word, request = take_word(call.argument, r"[\s:：,，]+")
    name = unicodedata.normalize("NFKC", word).lower().rstrip(".。")
    if name in ("", "list", "列表"):
        return Slow(lambda: asyncio.to_thread(_listing, call))
    if name in (*OFF, "none"):
        quest = call.quest()
        quests.change(call.tx, quest.id, skill=None)
        return notice(quest, BACK_TO_STAGE(stage=quest.stage) if quest.stage else UNLOADED)
    _check(call, name)
    quest = call.quest_or_new()
    quests.change(call.tx, quest.id, skill=None if name == quest.stage else name)
    if not request and not call.message.attachments:
        return notice(quest, join([IN_USE(name=name), TELL_ME], " "))
    control.hand_over(call.tx, quest, call.chat, request, attachments=call.message.attachments)
    return notice(quest, IN_USE(name=name))


def _check(call: Call, name: str) -> None:
    """Not slow work, since the next message must find the skill loaded. Parses are cached."""
    library, person_id = call.services.skills, call.person.id
    known = (
        library.of(person_id).skills if library.has_custom(person_id) else library.built_in_names
    )
    if name not in known:
        raise Refusal(UNKNOWN(name=name[:64], names=", ".join(known)))


def _listing(call: Call) -> Reply:
    available, quest = call.services.skills.of(call.person.id), call.addressee
    in_use = quest and (quest.skill if quest.skill in available.skills else quest.stage)
    lines = [
        join([f"{'▸ ' if name == in_use else ''}{name}", _label(each)], " – ")
        for name, each in available.skills.items()
    ]
    return join([join(lines), *available.warnings, HOW], "\n\n")


def _label(each: Skill) -> Text:
    label = headline(each.description if each.label == each.name else each.label, 80)
    return Phrase(label, _IN_CHINESE[label]) if label in _IN_CHINESE else label
