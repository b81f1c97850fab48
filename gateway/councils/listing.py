"""What /council shows when it is asked no question."""

import asyncio

from core.council import effects, personas, run_setup, selection
from core.council.library import Contents
from core.council.personas import Persona
from core.council.reports import ROLES
from core.council.selection import Candidates
from core.council.templates import Council
from core.council.translations import translated
from core.errors import Refusal
from core.text.language import Phrase, Text, join
from gateway.councils import libraries
from gateway.services import Services

HOW = Phrase(
    "/council QUESTION asks the default council, and --use ID another. @name in the question "
    "seats a persona, and @tag favours one. /status shows a run, /stop and /resume hold it and "
    "carry it on, and /council cancel ends it.",
    "/council 问题 会请默认智囊团讨论，加 --use ID 可换用其他智囊团。问题中的 @名字 可点名角色，"
    "@标签 可优先选用带该标签的角色。/status 查看进度，/stop 和 /resume 可停止和继续，"
    "/council 取消 可结束讨论。",
)
COUNCILS, PERSONAS = Phrase("Councils", "智囊团"), Phrase("Personas", "角色")
OFF = Phrase("(disabled)", "（已停用）")
WITHOUT_IT = Phrase("If you disable it:", "停用它之后：")
NOT_FOUND = Phrase(
    "No persona has the name or tag {word}. /council lists them.",
    "没有名字或标签为 {word} 的角色。/council 可查看全部。",
)


async def describe(services: Services, person_id: int, word: str) -> Phrase:
    councils = await asyncio.to_thread(libraries.library_of(services, person_id).councils.read)
    members = await libraries.personas_of(services, person_id)
    pool = await services.store.run(run_setup.pool_of, person_id, members.usable)
    if word:
        return await asyncio.to_thread(_found, list(councils.usable.values()), pool, word)
    return await asyncio.to_thread(_overview, councils, members, pool)


def _overview(councils: Contents[Council], members: Contents[Persona], pool: Candidates) -> Phrase:
    lines: list[Text] = []
    for id, each in councils.usable.items():
        purpose = translated(each.purpose or each.name)
        lines.append(join([id, "–", purpose, None if each.enabled else OFF], " "))
        lines += _changes(each, pool)
    mentions = " ".join(f"@{id}" for id, persona in members.usable.items() if persona.enabled)
    problems = [*councils.broken.values(), *members.broken.values()]
    return join([HOW, join([COUNCILS, *lines]), join([PERSONAS, mentions]), *problems], "\n\n")


def _changes(council: Council, pool: Candidates) -> list[Text]:
    """How it differs from what its file asks for."""
    try:
        roster = selection.select(council, pool)
    except Refusal as refusal:
        return [refusal.text]
    names = {id: translated(persona.name) for id, persona in pool.personas.items()}
    stand_ins = (seat for seat in roster.seats if seat.replaces)
    lines = (
        run_setup.SEAT(role=ROLES[s.role], name=names[s.member], why=s.briefly) for s in stand_ins
    )
    return [*lines, *roster.notes]


def _found(councils: list[Council], pool: Candidates, word: str) -> Phrase:
    if not (found := personas.find(pool.personas.values(), word)):
        raise Refusal(NOT_FOUND(word=word[:60]))
    return join((_card(persona, councils, pool) for persona in found), "\n\n")


def _card(persona: Persona, councils: list[Council], pool: Candidates) -> Phrase:
    affected = effects.of_losing(persona.id, councils, pool) if persona.enabled else {}
    return join(
        [
            join(
                [f"@{persona.id}", translated(persona.name), None if persona.enabled else OFF], " "
            ),
            persona.description and translated(persona.description),
            join((ROLES[role] for role in persona.team.roles), ", "),
            " ".join(f"@{tag}" for tag in persona.tags),
            WITHOUT_IT if affected else None,
            *affected.values(),
        ]
    )
