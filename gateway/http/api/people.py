"""Who is calling, who is admitted, and who is asking to be."""

import asyncio
from typing import Any

from pydantic import Field, RootModel

from core.errors import Refusal
from core.language import Language, Phrase
from core.people import accounts, dismissal, pairing
from core.people.tokens import Scope
from core.quests import quests
from core.store import Tx
from core.tools.tool import Arguments
from core.views import people as views
from gateway import commands
from gateway.http import openapi
from gateway.http.routing import Caller, Who, route
from gateway.http.shapes import Result, Time, View, Words
from gateway.http.speaking import chat_of

NOBODY = Phrase(
    "There is nobody named '{name}'. A person has the name given to `questgate pair`, or if an "
    "`allow` list admitted them, one like telegram:5002.",
    "没有名为“{name}”的成员。成员的名字由 `questgate pair` 指定；"
    "通过 `allow` 列表加入的，名字形如 telegram:5002。",
)


class CommandView(View):
    name: str
    usage: str
    summary: str


class Me(View):
    name: str
    is_owner: bool
    language: Language | None
    host: str = Field(description="The gateway's machine")
    current_quest: int | None = Field(description="Where the web chat's messages go")
    commands: list[CommandView]


class StrangerView(View):
    code: str
    connector: str
    account: str
    name: str = Field(description="As they call themselves")
    expires_at: Time


class Strangers(View):
    items: list[StrangerView]


class PersonView(View):
    name: str
    is_owner: bool
    accounts: list[str] = Field(description="Each is `connector:account`")


class People(View):
    items: list[PersonView]


class Pairing(Arguments):
    code: Words
    name: Words | None = Field(None, description="Admit them as this other person")
    owner: bool = Field(False, description="The account is the owner's own")


class Unpairing(Arguments):
    name: Words


class Whose(Arguments):
    person: Words = Field(description="Their name")


class Token(View):
    token: str


class Description(RootModel[dict[str, Any]], defer_build=True):
    """An OpenAPI 3.1 document."""


@route("GET", "/me")
async def me(caller: Caller) -> Me:
    """Read who you are here, and the commands that you can give."""
    known = [
        CommandView(name=each.name, usage=each.usage, summary=caller.say(each.summary))
        for each in commands.COMMANDS
    ]

    def read(tx: Tx) -> Me:
        person = accounts.person(tx, caller.id)
        quest = quests.current(tx, chat_of(tx, caller.id).id, caller.id)
        assert person
        return Me(
            **person._asdict(),
            is_owner=person.is_owner,
            host=caller.services.host,
            current_quest=quest.id if quest else None,
            commands=known,
        )

    return await caller.store.run(read)


@route("GET", "/people", Who.OWNER)
async def every(caller: Caller) -> People:
    """List the people who are admitted."""

    def read(tx: Tx) -> list[PersonView]:
        return [
            PersonView(
                name=person.name,
                is_owner=person.is_owner,
                accounts=[f"{a.connector}:{a.key}" for a in accounts.of_person(tx, person.id)],
            )
            for person in accounts.admitted(tx)
        ]

    return People(items=await caller.store.run(read))


@route("GET", "/pairings", Who.OWNER)
async def pairings(caller: Caller) -> Strangers:
    """List the strangers who have been given a pairing code, newest first."""
    waiting = await caller.store.run(views.strangers)
    return Strangers(items=[StrangerView.model_validate(each) for each in waiting])


@route("POST", "/pair", Who.OWNER)
async def pair(caller: Caller, body: Pairing) -> Result:
    """Admit the holder of a pairing code."""
    return Result(result=await caller.store.run(pairing.pair, body.code, body.name, body.owner))


@route("POST", "/unpair", Who.OWNER)
async def unpair(caller: Caller, body: Unpairing) -> Result:
    """Shut a person out, and pause their quests."""
    return Result(result=await caller.store.run(dismissal.unpair, body.name))


@route("GET", "/token", Who.OWNER)
async def token(caller: Caller, query: Whose) -> Token:
    """Fetch another person's token, to hand it to them."""
    if (person := await caller.store.run(accounts.named, query.person)) is None:
        raise Refusal(NOBODY(name=query.person))
    return Token(token=caller.services.tokens.issue(Scope.PERSON, person.id))


@route("GET", "/openapi.json")
async def description(caller: Caller) -> Description:
    """Read this description of the API."""
    return Description(await asyncio.to_thread(openapi.describe))
