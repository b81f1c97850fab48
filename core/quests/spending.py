"""What a quest has spent, and how much it may."""

import math
from datetime import date, datetime
from typing import NamedTuple

from pydantic import PositiveFloat, PositiveInt

from core.agents.conversation import Usage
from core.errors import Refusal
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people import OWNER, accounts, zones
from core.people.accounts import DaySpend
from core.quests import quests
from core.quests.quests import Budget, Quest, Spend
from core.settings import Section
from core.store import Tx
from core.store.schema import usage as usage_table
from core.text.language import Phrase, join

WARNING_SHARE = 0.8
OWNERS_TOKENS = 50_000_000

NAMES = {
    "tokens_per_day": Phrase("tokens today", "今日 token"),
    "tokens_per_quest": Phrase("tokens in all", "累计 token"),
    "money_per_day": Phrase("cost today", "今日费用"),
    "money_per_quest": Phrase("cost in all", "累计费用"),
    "tokens_per_person_day": Phrase("tokens today in all your quests", "今日全部任务的 token"),
    "money_per_person_day": Phrase("cost today in all your quests", "今日全部任务的费用"),
}
GAUGE = Phrase("{name}: {used} of {cap}", "{name}：{used} / {cap}")
UNCAPPED = Phrase("{name}: {used}", "{name}：{used}")
NEARLY_SPENT = Phrase(
    "80% of the budget is used ({gauge}). /budget changes it.",
    "预算已用去 80%（{gauge}）。可用 /budget 调整。",
)
SPENT = Phrase(
    "Parked: the budget is used up ({gauge}). Jobs go on. Raise it with /budget, then /resume.",
    "已挂起：预算用尽（{gauge}）。作业继续运行。请用 /budget 调高后发送 /resume。",
)
PERSON_NEARLY_SPENT = Phrase(
    "80% of your day's allowance is used ({gauge}).", "你今日的额度已用去 80%（{gauge}）。"
)
PERSON_SPENT = Phrase(
    "Parked: your day's allowance is used up ({gauge}). Jobs go on. /resume after midnight, or "
    "once the owner has raised limits.{setting} in config.toml.",
    "已挂起：你今日的额度已用尽（{gauge}）。作业继续运行。"
    "请在零点之后，或主人调高 config.toml 中的 limits.{setting} 之后发送 /resume。",
)
UNPRICED = Phrase(
    "The price of {model} is not known, so limits in money do not count it. Limits in tokens do. "
    "To count it, set its `prices` in config.toml.",
    "{model} 的价格未知，因此不计入费用上限，但仍计入 token 上限。"
    "如需计费，请在 config.toml 中设置它的 `prices`。",
)


class Limits(Section):
    calls_per_turn: PositiveInt = 100
    automatic_turns: PositiveInt = 30
    tokens_per_day: PositiveInt = 5_000_000
    tokens_per_quest: PositiveInt | None = None
    money_per_day: PositiveFloat | None = None
    money_per_quest: PositiveFloat | None = None
    tokens_per_person_day: PositiveInt | None = None
    money_per_person_day: PositiveFloat | None = None
    tokens_per_owner_day: PositiveInt | None = None
    money_per_owner_day: PositiveFloat | None = None
    jobs_per_person: PositiveInt = 16
    jobs_per_owner: PositiveInt = 500
    queued_jobs_per_person: PositiveInt = 2000
    held_pushes_per_person: PositiveInt = 1000

    def for_a_day(self, person_id: int) -> tuple[float, float | None]:
        """The tokens and the money that a person may spend over all their quests."""
        if person_id == OWNER:
            usual = max(OWNERS_TOKENS, 10 * self.tokens_per_day)
            return self.tokens_per_owner_day or usual, self.money_per_owner_day
        tokens = self.tokens_per_person_day or self.tokens_per_day
        return tokens, self.money_per_person_day or self.money_per_day


class OverBudget(Refusal):
    pass


class Gauge(NamedTuple):
    name: str
    used: float
    cap: float | None

    @property
    def is_money(self) -> bool:
        return self.name.startswith("money")

    @property
    def is_personal(self) -> bool:
        return "person" in self.name

    def reached(self, share: float = 1) -> bool:
        return self.cap is not None and self.used >= share * self.cap

    def amount(self, value: float) -> str:
        if self.is_money:  # A cheap model's call costs a fraction of a cent.
            return f"{value:.4f}" if 0 < value < 0.01 else f"{value:,.2f}"
        return f"{round(value / 1e6, 2):,.12g}M" if value >= 1e6 else f"{value:,.0f}"

    @property
    def text(self) -> Phrase:
        phrase = UNCAPPED if self.cap is None else GAUGE
        used, cap = self.amount(self.used), self.amount(self.cap or 0)
        return phrase(name=NAMES[self.name], used=used, cap=cap)


def gauges(quest: Quest, limits: Limits, now: float) -> list[Gauge]:
    """The quest's, and then its person's, unless those would only repeat the quest's."""
    spend, caps = quest.spend or Spend(), quest.budget or Budget()
    spent = _spent_today(quest, now)
    today = spend.day == spent.day
    own = {
        name: Gauge(
            name,
            getattr(spend, name) if today or name.endswith("quest") else 0,
            getattr(caps, name) or getattr(limits, name),
        )
        for name in Budget._fields
    }
    daily = own["tokens_per_day"], own["money_per_day"]
    personal = [
        gauge
        for gauge, its in zip(_of_person(quest, limits, spent), daily, strict=True)
        if gauge.cap and (gauge.used > its.used or gauge.cap < (its.cap or math.inf))
    ]
    return [*own.values(), *personal]


def check(quest: Quest, limits: Limits, now: float) -> None:
    """Called before every model call."""
    if not (spent := [gauge for gauge in gauges(quest, limits, now) if gauge.reached()]):
        return
    # Where the person's cap is reached, /budget would be no remedy.
    personal = _of_person(quest, limits, _spent_today(quest, now))
    if gauge := next((each for each in personal if each.reached()), None):
        setting = gauge.name.replace("person", "owner") if quest.person_id == OWNER else gauge.name
        raise OverBudget(PERSON_SPENT(gauge=gauge.text, setting=setting))
    raise OverBudget(SPENT(gauge=join((gauge.text for gauge in spent), "; ")))


def charge(
    tx: Tx, quest: Quest, usage: Usage, limits: Limits, *, has_money_cap: bool = False
) -> None:
    """Record one model call against a quest that was read in this transaction.

    `has_money_cap` says that a cap other than the quest's own, such as a council's, applies.
    """
    call = {"quest_id": quest.id, "turn_id": quest.turn_id, "model": usage.model}
    read = {"input": usage.input, "cached": usage.cached, "written": usage.written}
    tx.insert(usage_table, **call, **read, output=usage.output, cost=usage.cost, created_at=tx.now)
    used: dict[str, float] = {}
    for before in gauges(quest, limits, tx.now):
        added = usage.cost if before.is_money else usage.tokens
        has_money_cap |= before.is_money and before.cap is not None
        after = Gauge(before.name, before.used + added, before.cap)
        if not after.is_personal:
            used[after.name] = after.used
        if after.reached(WARNING_SHARE) and not before.reached(WARNING_SHARE):
            warning = PERSON_NEARLY_SPENT if after.is_personal else NEARLY_SPENT
            outbox.publish(tx, quest.id, Push(Kind.ALERT, warning(gauge=after.text)))
    # On the person's own row too, so that deleting a quest gives nothing back.
    day, tokens, money = _spent_today(quest, tx.now)
    accounts.change(
        tx, quest.person_id, spend=DaySpend(day, tokens + usage.tokens, money + usage.cost)
    )
    told = quest.spend.unpriced if quest.spend else ()
    if usage.is_unpriced and has_money_cap and usage.model not in told:
        outbox.publish(tx, quest.id, Push(Kind.ALERT, UNPRICED(model=usage.model)))
        told = [*told, usage.model]
    quests.change(tx, quest.id, spend=Spend(day, told, **used))


def _of_person(quest: Quest, limits: Limits, spent: DaySpend) -> list[Gauge]:
    names = ("tokens_per_person_day", "money_per_person_day")
    return list(map(Gauge, names, spent[1:], limits.for_a_day(quest.person_id)))


def _spent_today(quest: Quest, now: float) -> DaySpend:
    spend, today = quest.person_spend, _day(quest, now)
    return spend if spend and spend.day == today else DaySpend(today)


def _day(quest: Quest, now: float) -> str:
    """The person's date. A move west does not go back a day, so zones cannot renew a budget."""
    today = datetime.fromtimestamp(now, zones.load(quest.person_zone)).date()
    last = date.fromisoformat(quest.person_spend.day) if quest.person_spend else today
    return (last if 0 < (last - today).days <= 2 else today).isoformat()
