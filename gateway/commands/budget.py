"""/budget shows what a quest has spent, and sets its caps."""

import re

from core.errors import Refusal
from core.language import Phrase, join
from core.quests import control, quests, spending
from core.quests.quests import Reason
from gateway.commands.call import Call, Command, Reply, notice

FEWEST_TOKENS = 1000  # A smaller number was meant as money, or as a quest's.

HOW = Phrase(
    "To change it: /budget 2M (tokens a day), /budget 20M total, /budget $5, /budget reset",
    "调整方法：/budget 200万（每日 token）、/budget 2000万 累计、/budget 5元、/budget 重置",
)
NO_PRICES = Phrase(
    "Money is not counted, because config.toml has no model.prices.",
    "config.toml 未设置 model.prices，因此不统计费用。",
)
TOO_FEW = Phrase(
    "{count} tokens would not cover one model call, so nothing changed.",
    "{count} 个 token 不够一次模型调用，预算未改动。",
)
OWNERS_LIMIT = Phrase(
    "Only the gateway's owner can go above its limit ({gauge}).",
    "只有网关的主人可以超出其上限（{gauge}）。",
)

_SCALES = {"": 1, "k": 1e3, "m": 1e6, "万": 1e4, "亿": 1e8}
_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d+)?)([km万亿]?)")
_MONEY = re.compile(r"[$¥€£元块]|money|cost|usd|费用")
_TOTAL = re.compile(r"total|(?:per)?quest|inall|累计|总共?")
_FILLER = re.compile(r"tokens?|(?:a|per|/)?day|daily|每[天日]")


def budget(call: Call) -> Reply:
    quest, settings = call.quest(), call.services.settings
    priced = bool(settings.model and settings.model.prices)
    if typed := "".join(call.words).replace(",", ""):
        is_reset = typed in ("reset", "重置")
        caps = None if is_reset else (quest.budget or {}) | _cap(call, typed, priced)
        quests.change(call.tx, quest.id, budget=caps)
        quest = quest._replace(budget=caps)
    gauges = spending.gauges(quest, settings.limits, call.tx.now)
    lines = [g.text for g in gauges if priced or g.used or g.name.startswith("tokens")]
    freed = quest.reason == Reason.BUDGET and not any(gauge.reached() for gauge in gauges)
    buttons = [control.resume_button(quest)] if freed else []
    return notice(quest, join([*lines, None if typed else HOW]), *buttons)


def _cap(call: Call, typed: str, priced: bool) -> dict[str, float]:
    typed, is_money = _MONEY.subn("", typed)
    typed, is_total = _TOTAL.subn("", typed)
    match = _AMOUNT.fullmatch(_FILLER.sub("", typed))
    if not match or not (cap := float(match[1]) * _SCALES[match[2]]):
        raise Refusal(HOW)
    if is_money and not priced:
        raise Refusal(NO_PRICES)
    if not is_money and not is_total and cap < FEWEST_TOKENS:
        raise Refusal(join([TOO_FEW(count=match[0]), HOW]))
    name = f"{'money' if is_money else 'tokens'}_per_{'quest' if is_total else 'day'}"
    asked = spending.Gauge(name, cap, getattr(call.services.settings.limits, name))
    if not call.person.is_owner and asked.cap is not None and cap > asked.cap:
        raise Refusal(OWNERS_LIMIT(gauge=asked.text))
    return {name: cap}


COMMANDS = [
    Command(
        "budget",
        "[AMOUNT] [total]",
        Phrase("Show or set what the quest may spend", "查看或设置任务预算"),
        budget,
        ("预算",),
        ("cost", "usage", "spend", "费用"),
        unslashed=r"\s*\d[\d.]*[kKmM万亿元]",
    )
]
