"""mypy checks this file too, and fails if one of its `type: ignore` comments is not needed."""

import json
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import pytest
from sqlalchemy import bindparam, literal_column, select

from core.jobs import jobs
from core.jobs.progress import Progress
from core.messaging import mailbox
from core.messaging.mailbox import Cause, MailState
from core.people import OWNER, accounts
from core.quests import control, quests
from core.quests.quests import Budget, Mode, QuestState, Reason, Spend
from core.store import Store, Tx, schema
from core.store.signals import Signals

BY_ID = select(schema.quests.c.title).where(schema.quests.c.id == bindparam("id"))
MISSPELT: list[Callable[[Tx], object]] = [
    lambda tx: quests.change(tx, 1, titel="x"),  # type: ignore[call-arg]
    lambda tx: jobs.change(tx, 1, exit_cod=1),  # type: ignore[call-arg]
    lambda tx: accounts.change(tx, 1, langage="en"),  # type: ignore[call-arg]
    lambda tx: control.post(tx, quests.get(tx, 1), Cause.JOB, "", kee="x"),  # type: ignore[call-arg]
    lambda tx: tx.insert(schema.people, name="Li", nam="Li"),  # type: ignore[call-arg]
    lambda tx: tx.update(schema.quests, 1, titel="x"),  # type: ignore[call-arg]
    lambda tx: tx.insert(schema.people, **Spend()._asdict()),  # type: ignore[call-arg]
    lambda tx: tx.rows(mailbox._MOVE, quest=1, old="waiting", stat="done"),  # type: ignore[call-arg]
    lambda tx: tx.value(BY_ID, id=1, person=1),
]
NONSENSE: list[Callable[[Tx], object]] = [
    lambda tx: quests.change(tx, 1, state="nonsense"),  # type: ignore[arg-type]
    lambda tx: quests.change(tx, 1, reason=QuestState.DONE),  # type: ignore[arg-type]
    lambda tx: mailbox.add(tx, Cause.JOB, "nonsense", ""),  # type: ignore[arg-type]
    lambda tx: mailbox.move(tx, 1, MailState.WAITING, "nonsense"),  # type: ignore[arg-type]
    lambda tx: tx.update(schema.jobs, 1, state="nonsense"),  # type: ignore[arg-type]
    lambda tx: tx.update(schema.jobs, 1, state=QuestState.DONE),  # type: ignore[arg-type]
    lambda tx: tx.rows(mailbox._MOVE, quest=1, old="waiting", state=Mode.COPILOT),  # type: ignore[arg-type]
]


@pytest.fixture(params=["sqlite", "postgres"])
async def store(tmp_path: Path, request: pytest.FixtureRequest) -> AsyncIterator[Store]:
    url = f"sqlite:///{tmp_path}/test.db"
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").new_database().replace(":", "+psycopg:", 1)
    store = Store(url, Signals())
    await store.run(quests.create, OWNER, "Train it", Mode.COPILOT, "here")
    yield store
    await store.close()


async def test_a_wrong_name_or_value_is_refused_and_nothing_is_stored(store: Store) -> None:
    before = await store.run(quests.get, 1)
    for write in MISSPELT:
        with pytest.raises(TypeError, match="No column or parameter"):
            await store.run(write)
    for write in NONSENSE:
        with pytest.raises(ValueError, match="is not a valid"):
            await store.run(write)
    assert await store.run(quests.get, 1) == before
    assert await store.run(mailbox.latest, 1, Cause.JOB) is None


async def test_rows_come_back_with_their_declared_types(store: Store) -> None:
    budget, progress = Budget(money_per_day=5), Progress(1.5, step=3, metrics={"loss": "0.2"})

    def write(tx: Tx) -> tuple[quests.Quest, jobs.Job | None]:
        quests.change(tx, 1, reason=Reason.JOB, budget=budget, shell_approved=True)
        job_id = jobs.start(tx, 1, "true", jobs.Origin.AGENT, confined=False)
        jobs.change(tx, job_id, progress=progress)
        return quests.get(tx, 1), jobs.get(tx, job_id)

    quest, job = await store.run(write)
    assert quest.state is QuestState.PARKED and quest.reason is Reason.JOB
    assert quest.shell_approved is True and quest.budget == budget and quest.spend is None
    assert job and job.state is jobs.JobState.STARTING and job.progress == progress


async def test_stored_json_may_lack_fields(store: Store) -> None:
    stored = json.dumps({"day": "2027-01-04", "tokens_per_day": 7})
    as_text = schema.quests.update().values(spend=literal_column(f"'{stored}'"))
    await store.run(lambda tx: tx.rows(as_text))
    assert (await store.run(quests.get, 1)).spend == Spend("2027-01-04", tokens_per_day=7)
