"""What a quest has spent, and on which turns."""

import asyncio
import time

from pydantic import Field

from core.agents.conversation import Usage
from core.messaging.mailbox import Cause
from core.quests import spending
from core.quests.quests import Quest
from core.views import quests as views
from gateway.commands.budget import counted, model_facts
from gateway.http.routing import Caller, route
from gateway.http.shapes import Page, Paging, Time, View, page


class GaugeView(View):
    name: str = Field(description="As in the `limits` settings")
    label: str
    used: float
    cap: float | None


class ReportedView(View):
    input: int
    cached: int
    output: int


class Spend(View):
    reported: ReportedView = Field(
        description="The providers' counts, over the calls that are kept"
    )
    gauges: list[GaugeView] = Field(description="Money is there only if it is counted")


class CallView(View):
    id: int
    turn_id: int | None
    model: str
    input: int
    cached: int
    written: int = Field(description="The part of `input` that was written to the cache")
    output: int
    counted: int = Field(description="Against the budget, where cached input counts a tenth")
    cost: float
    created_at: Time


class TurnView(View):
    id: int
    cause: Cause
    model_calls: int
    started_at: Time
    ended_at: Time | None


@route("GET", "/quests/{quest}/spend")
async def total(caller: Caller, quest: Quest) -> Spend:
    """Read what a quest has spent today and in all, beside its limits."""
    settings = caller.services.settings
    models = await asyncio.to_thread(model_facts, caller.services.models, quest)
    gauges = [
        GaugeView(**gauge._asdict(), label=caller.say(spending.NAMES[gauge.name]))
        for gauge in counted(spending.gauges(quest, settings.limits, time.time()), models)
    ]
    totals = await caller.store.run(views.reported_tokens, quest.id)
    return Spend(reported=ReportedView.model_validate(totals), gauges=gauges)


@route("GET", "/quests/{quest}/calls")
async def calls(caller: Caller, quest: Quest, query: Paging) -> Page[CallView]:
    """List a quest's model calls, newest first."""
    rows = await caller.store.run(views.model_calls_of, quest.id, *query.window)
    found = [
        CallView(
            **row._asdict(), counted=Usage(row.model, row.input, row.cached, row.output).tokens
        )
        for row in rows
    ]
    return page(found, query.limit)


@route("GET", "/quests/{quest}/turns")
async def turns(caller: Caller, quest: Quest, query: Paging) -> Page[TurnView]:
    """List a quest's turns, newest first."""
    rows = await caller.store.run(views.turns_of, quest.id, *query.window)
    return page([TurnView.model_validate(row) for row in rows], query.limit)
