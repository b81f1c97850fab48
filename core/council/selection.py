"""Who sits on a council, and why. Pure functions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from core.council import personas, relevance
from core.council.learning import Tally
from core.council.personas import Format, Persona
from core.council.relevance import Match
from core.council.reports import ROLES
from core.council.templates import ALONE, AUTHORS, JUDGES, Council, Role
from core.errors import Refusal
from core.text.language import Phrase, Text, is_chinese, join

FOR_CATEGORY, FOR_CAPABILITY, FOR_A_TAG, FOR_SUCCESS = 20, 50, 5, 20
FOR_THE_SUBJECT, FOR_A_FURTHER_TERM, MOST_FOR_THE_SUBJECT = 50, 10, 80
MOST_FOR_COST = 10  # For the candidate that has used the most tokens a run.
FOR_A_SECOND_SEAT, FOR_JUDGING_ITSELF = 15, 40
MOST_RESERVES = 3
MOST_TO_INVITE = 30  # Each is a line in the coordinator's request.

_MENTION = re.compile(r"(?<![A-Za-z0-9])[@＠]([\w-]+)")

SUBJECT = Phrase("subject", "切题")
CATEGORY = Phrase("category", "类别")
CAPABILITY = Phrase("capability", "能力")
TAG = Phrase("tag {tag}", "标签 {tag}")
SUCCESS = Phrase("past success", "过往成绩")
COST = Phrase("cost", "成本")
CONFLICT = Phrase("conflict", "兼任冲突")
SCORE = Phrase("score {score}", "得分 {score}")
BEST_LEFT = Phrase("best available", "现有最佳人选")
IN_BRIEF = {
    CATEGORY: Phrase("usual in this role", "此职责的常用人选"),
    CAPABILITY: Phrase("has the skills", "具备所需能力"),
    SUCCESS: Phrase("good record", "过往表现好"),
}
NAMED = Phrase("named by the council", "由模板指定")
ASKED_FOR = Phrase("you asked for it", "由你点名")
REPLACES = Phrase("replaces {member}, which {flaw}", "顶替 {member}（{flaw}）")
LEFT_OUT = Phrase("{member} was left out: it {flaw}.", "{member} 未能参加：{flaw}。")
SHORT = Phrase(
    "Only {found} of {seats} found as {role}.", "{role}需要 {seats} 位，只找到 {found} 位。"
)
NO_SPECIALIST = Phrase(
    "The question's words alone point to no specialist.", "仅凭问题的用词，未匹配到专家。"
)
NO_VOTE = Phrase(
    "No decision-maker sits, since this policy takes no vote.", "此决策方式不投票，因此不设决策人。"
)
NOBODY = Phrase(
    "No persona can be the {role}, which this council requires. {flaws}",
    "没有角色能担任必需的{role}。{flaws}",
)
MISSING = Phrase("is missing or its file is broken", "不存在或文件有误")
DISABLED = Phrase("is disabled", "已停用")
DEPRECATED = Phrase("is deprecated", "已弃用")
OTHER_ROLES = Phrase("does not take this role", "不担任此职责")
NO_ROLE = Phrase("takes none of this council's roles", "不担任本智囊团的任何职责")
UNCONFIRMED = Phrase("has no confirmed {what}", "没有经确认的能力 {what}")
EXCLUDED = Phrase("has the excluded tag {what}", "带有被排除的标签 {what}")
LACKS_FORMAT = Phrase("does not hand over a {what}", "不支持交接格式 {what}")
BUSY = Phrase("is busy in other councils", "正忙于其他智囊团")


class Seat(NamedTuple):
    role: str
    member: str
    why: Text  # With the figures of its score.
    briefly: Text  # Without them, for a phone.
    replaces: str | None = None  # The named member that could not sit.


class Opening(NamedTuple):
    """A seat that nothing in the question decided, which the coordinator may give to another."""

    role: str
    member: str
    candidates: list[str]


class Roster(NamedTuple):
    seats: list[Seat]
    reserves: list[Seat]  # Best first, for when a member turns out to be unavailable.
    notes: list[Phrase]
    openings: list[Opening]


@dataclass(frozen=True)
class Candidates:
    personas: Mapping[str, Persona]
    records: Mapping[str, Tally] = field(default_factory=dict)
    busy: Mapping[str, int] = field(default_factory=dict)  # Runs that each sits in just now.


def matching(personas: Mapping[str, Persona], question: str) -> dict[str, Match]:
    """The slow part of `select`, which a caller may do before its transaction."""
    found = {id: relevance.match(each, question) for id, each in personas.items() if question}
    return {id: match for id, match in found.items() if match}


def select(
    council: Council, pool: Candidates, question: str = "", matches: dict[str, Match] | None = None
) -> Roster:
    """Fill every role. `@name` in the question seats that persona, and `@tag` favours the tag."""
    roster = Roster([], [], [], [])
    asked_for, tags = _mentions(pool, question)
    roles = council.called_roles
    for role in roles:
        for member in dict.fromkeys(role.members):
            if not flaw(council, role, pool, member):
                roster.seats.append(Seat(role.role, member, NAMED, NAMED))
    for persona in asked_for:
        _invite(council, pool, persona, roster)
    matches = matching(pool.personas, question) if matches is None else matches
    # Authors go first, so that a judge's conflict with them is known.
    for role in sorted(roles, key=lambda role: role.role not in AUTHORS):
        _fill(council, role, pool, tags, _specialists(council, role, pool, matches, roster), roster)
    tagged = (id for id, each in pool.personas.items() if set(tags) & set(each.tags))
    suited = {*matches, *tagged, *(persona.id for persona in asked_for)}
    if council.mode == "dynamic":
        roster.openings.extend(_openings(council, pool, roster.seats, suited))
    is_covered = asked_for or any(seat.member in suited for seat in roster.seats)
    if question and council.mode == "dynamic" and not is_covered:
        roster.notes.append(NO_SPECIALIST)
    if any(role.members for role in council.roles if role not in roles):
        roster.notes.append(NO_VOTE)
    order: list[str] = [role.role for role in council.roles]
    roster.seats.sort(key=lambda seat: order.index(seat.role))
    return roster


def flaw(council: Council, role: Role, pool: Candidates, member: str) -> Phrase | None:
    """Why a persona cannot take a role, if it cannot. A tag can only count against it."""
    return _flaw(role, council.formats(role), pool, member)


def all_flaws(council: Council, role: Role, pool: Candidates) -> dict[str, Phrase | None]:
    """Of the role's named members, and then of every persona."""
    formats = council.formats(role)
    return {id: _flaw(role, formats, pool, id) for id in (*role.members, *pool.personas)}


def _flaw(role: Role, formats: set[Format], pool: Candidates, member: str) -> Phrase | None:
    if (persona := pool.personas.get(member)) is None:
        return MISSING
    team = persona.team
    if not persona.enabled:
        return DISABLED
    if team.lifecycle == "deprecated":
        return DEPRECATED
    if role.role not in team.roles:
        return OTHER_ROLES
    for phrase, offending in (
        (UNCONFIRMED, set(role.capabilities) - set(team.capabilities)),
        (EXCLUDED, set(role.excluded_tags) & set(persona.tags)),
        (LACKS_FORMAT, formats - set(team.formats)),
    ):
        if offending:
            return phrase(what=", ".join(sorted(offending)))
    most = team.constraints.concurrency
    return BUSY if most and pool.busy.get(member, 0) >= most else None


def score(
    persona: Persona, role: Role, record: Tally, dearest: float, held: Sequence[str]
) -> list[tuple[Phrase, int]]:
    """The parts of a candidate's score. `held` is the roles that it has in this run already."""
    judges_itself = role.role in JUDGES and any(other in AUTHORS for other in held)
    capable = role.capabilities and set(role.capabilities) <= set(persona.team.capabilities)
    tags = [tag for tag in dict.fromkeys(role.preferred_tags) if tag in persona.tags]
    parts = [
        (CATEGORY, FOR_CATEGORY if persona.is_in(role.categories) else 0),
        (CAPABILITY, FOR_CAPABILITY if capable else 0),
        *((TAG(tag=tag), FOR_A_TAG) for tag in tags),
        (SUCCESS, round(FOR_SUCCESS * record.success)),
        (COST, -round(MOST_FOR_COST * record.tokens_a_run / dearest) if dearest else 0),
        (CONFLICT, -FOR_JUDGING_ITSELF if judges_itself else -FOR_A_SECOND_SEAT * len(held)),
    ]
    return [(name, points) for name, points in parts if points]


def _specialists(
    council: Council, role: Role, pool: Candidates, matches: dict[str, Match], roster: Roster
) -> dict[str, Match]:
    """Knowing the subject earns one seat, in a role that gives an opinion."""
    if role.role in ALONE:
        return {}
    taken = {seat.member for seat in roster.seats}
    if role.role in JUDGES:  # The usual reviewer is not drawn away to be the critic.
        later = council.roles[council.roles.index(role) + 1 :]
        for other in (each for each in later if each.role in JUDGES):
            usual = (id for id in matches if pool.personas[id].is_in(other.categories))
            taken |= {id for id in usual if not flaw(council, other, pool, id)}
    return {id: match for id, match in matches.items() if id not in taken}


def _openings(
    council: Council, pool: Candidates, seats: list[Seat], suited: set[str]
) -> Iterator[Opening]:
    unseated = [id for id in pool.personas if all(seat.member != id for seat in seats)]
    unseated.sort(key=lambda id: id not in suited)
    for role in (role for role in council.called_roles if role.role in AUTHORS):
        flaws = all_flaws(council, role, pool)
        able = [id for id in unseated if not flaws[id]][:MOST_TO_INVITE]
        for seat in seats:
            if able and seat.role == role.role and seat.member not in (*suited, *role.members):
                yield Opening(role.role, seat.member, able)


def _fill(
    council: Council,
    role: Role,
    pool: Candidates,
    tags: list[str],
    matches: dict[str, Match],
    roster: Roster,
) -> None:
    seated = [seat.member for seat in roster.seats if seat.role == role.role]
    flaws = all_flaws(council, role, pool)
    absent = [member for member in role.members if flaws[member]]
    eligible = [pool.personas[id] for id, found in flaws.items() if not found and id not in seated]
    favouring = role.model_copy(update={"preferred_tags": role.preferred_tags + tags})
    ranked = _ranked(eligible, favouring, pool, matches, roster.seats)
    vacant = max(0, role.seats - len(seated))
    for seat in ranked[:vacant]:
        if absent:
            member = absent.pop(0)
            replaces = REPLACES(member=member, flaw=flaws[member])
            why = join([replaces, seat.why], "; ")
            seat = seat._replace(why=why, briefly=replaces, replaces=member)
        roster.seats.append(seat)
    roster.reserves.extend(ranked[vacant:][:MOST_RESERVES])
    found = len(seated) + len(ranked[:vacant])
    if not found and role.required:
        near = [id for id, why in flaws.items() if why != OTHER_ROLES or id in role.members]
        reasons = join((LEFT_OUT(member=id, flaw=flaws[id]) for id in near[:5]), " ")
        raise Refusal(NOBODY(role=ROLES[role.role], flaws=reasons))
    roster.notes.extend(LEFT_OUT(member=member, flaw=flaws[member]) for member in absent)
    if found < role.seats:
        roster.notes.append(SHORT(role=ROLES[role.role], seats=role.seats, found=found))


def _ranked(
    eligible: list[Persona],
    role: Role,
    pool: Candidates,
    matches: dict[str, Match],
    seats: list[Seat],
) -> list[Seat]:
    """Those who know the subject or are of the role's categories come first."""
    records = {persona.id: pool.records.get(persona.id, Tally()) for persona in eligible}
    dearest = max((record.tokens_a_run for record in records.values()), default=0)
    ranked = {}
    for persona in eligible:
        held = [seat.role for seat in seats if seat.member == persona.id]
        parts = score(persona, role, records[persona.id], dearest, held)
        if match := matches.get(persona.id):
            points = FOR_THE_SUBJECT + FOR_A_FURTHER_TERM * (match.terms - 1)
            parts.insert(0, (SUBJECT, min(points, MOST_FOR_THE_SUBJECT)))
        total = sum(points for _, points in parts)
        is_wanted = match or persona.is_in(role.categories)
        order = (not is_wanted, -total, persona.team.lifecycle != "stable")
        why = join([match.why if match else None, _figures(total, parts)], "; ")
        briefly = match.why if match else _gist(parts)
        ranked[*order, persona.id] = Seat(role.role, persona.id, why, briefly)
    return [ranked[key] for key in sorted(ranked)]


def _figures(total: int, parts: list[tuple[Phrase, int]]) -> Phrase:
    shown = join((join([name, f"{points:+}"], " ") for name, points in parts), ", ")
    return join([SCORE(score=total), shown if parts else None], ": ")


def _gist(parts: list[tuple[Phrase, int]]) -> Phrase:
    """What spoke for a candidate."""
    merits = [IN_BRIEF.get(name, name) for name, points in parts if points > 0]
    return Phrase(join(merits, ", ").en, join(merits, "、").zh) if merits else BEST_LEFT


def _mentions(pool: Candidates, question: str) -> tuple[list[Persona], list[str]]:
    """A word that finds nobody is ordinary text, such as a decorator's name."""
    named, tags = {}, []
    for run_on in _MENTION.findall(question):
        # Chinese puts no space after a name, so it may end before any character of Chinese.
        ends = [n for n, letter in enumerate(run_on[:48]) if is_chinese(letter)]
        words = (run_on[:end] for end in (len(run_on), *reversed(ends)))
        word = next((word for word in words if personas.find(pool.personas.values(), word)), "")
        for persona in personas.find(pool.personas.values(), word):
            if persona.is_called(word):
                named[persona.id] = persona
            else:
                tags.append(personas.folded(word).replace("_", "-"))
    return list(named.values()), tags


def _invite(council: Council, pool: Candidates, persona: Persona, roster: Roster) -> None:
    if any(seat.member == persona.id for seat in roster.seats):
        return
    why: Phrase | None = NO_ROLE
    # Someone who is asked for by name is wanted for an opinion, and not to chair.
    for name in sorted(persona.team.roles, key=lambda name: name in ALONE):
        role = next((each for each in council.called_roles if each.role == name), None)
        taken = name in ALONE and any(seat.role == name for seat in roster.seats)
        if role and not taken and not (why := flaw(council, role, pool, persona.id)):
            roster.seats.append(Seat(name, persona.id, ASKED_FOR, ASKED_FOR))
            return
    roster.notes.append(LEFT_OUT(member=persona.name, flaw=why))
