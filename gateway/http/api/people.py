"""Who is calling, who is admitted, and who is asking to be."""

import asyncio
from typing import Any

from pydantic import Field, RootModel

from core.errors import Refusal
from core.people import accounts, lookup, rights
from core.people.tokens import Scope
from core.quests import quests
from core.store import Tx
from core.text.language import Language, Phrase
from core.tools.tool import Arguments
from core.upkeep import pairing, removal
from core.views import people as views
from gateway import commands
from gateway.actions import signing_in
from gateway.http import openapi
from gateway.http.access import session_of
from gateway.http.routing import Caller, Who, route
from gateway.http.shapes import Number, Result, Time, View, Words
from gateway.http.web_chat import chat_of

WHOM = Phrase(
    "Give exactly one of person, name and account.", "person、name 和 account 须给出且只给出一个。"
)
REVOKED = Phrase(
    "The tokens and browser sessions of {who} have ended. `questgate token --person {id}` prints "
    "the new token.",
    "{who} 的令牌和浏览器登录均已失效。`questgate token --person {id}` 可显示新令牌。",
)


class CommandView(View):
    name: str
    usage: str
    summary: str


class Me(View):
    id: int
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
    id: int
    name: str = Field(description="Only a label, which several people may have")
    is_owner: bool
    accounts: list[str] = Field(description="Each is `connector:account`")


class People(View):
    items: list[PersonView]
    removed: list[PersonView] = Field(description="Those who were shut out and left quests")


class Pairing(Arguments):
    code: Words
    name: Words | None = Field(None, description="Admit them as a new person with this label")
    person: Number | None = Field(None, description="Give the account to the person with this id")
    owner: bool = Field(False, description="The account is the owner's own")


class Declining(Arguments):
    code: Words


class Unpairing(Arguments):
    person: Number | None = Field(None, description="Their id")
    name: Words | None = Field(None, description="Refused if several people have it")
    account: Words | None = Field(None, description="Only this `connector:account`")


class Whose(Arguments):
    person: Words = Field(
        description="Their id, an account of theirs, or a name that only they have"
    )


class Token(View):
    token: str


class SignInLink(View):
    url: str


class Description(RootModel[dict[str, Any]], defer_build=True):
    """An OpenAPI 3.1 document."""


@route("GET", "/me")
def me(tx: Tx, caller: Caller) -> Me:
    """Read who you are here, and the commands that you can give."""
    known = [
        CommandView(name=each.name, usage=each.usage, summary=caller.say(each.summary))
        for each in commands.COMMANDS
    ]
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


@route("GET", "/people", Who.OWNER)
def every(tx: Tx, caller: Caller) -> People:
    """List the people who are admitted."""

    def view(person: accounts.Person) -> PersonView:
        held = [account.handle for account in accounts.ways_in(tx, person.id)]
        return PersonView(id=person.id, name=person.name, is_owner=person.is_owner, accounts=held)

    admitted = accounts.admitted(tx)
    gone = (each for each in accounts.everyone(tx) if each not in admitted)
    return People(
        items=[view(each) for each in admitted],
        removed=[view(each) for each in gone if quests.count(tx, each.id)],
    )


@route("GET", "/pairings", Who.OWNER)
def pairings(tx: Tx, caller: Caller) -> Strangers:
    """List the strangers who have been given a pairing code, newest first."""
    return Strangers(items=[StrangerView.model_validate(each) for each in views.strangers(tx)])


@route("POST", "/pair", Who.OWNER)
async def pair(caller: Caller, body: Pairing) -> Result:
    """Admit the holder of a pairing code."""
    said = await caller.store.run(pairing.pair, body.code, body.name, body.owner, body.person)
    return Result(result=caller.say(said))


@route("POST", "/decline", Who.OWNER)
async def decline(caller: Caller, body: Declining) -> Result:
    """Decline a pairing request."""
    return Result(result=caller.say(await caller.store.run(pairing.decline, body.code)))


@route("POST", "/unpair", Who.OWNER)
async def unpair(caller: Caller, body: Unpairing) -> Result:
    """Shut out a person and pause their quests, or shut out one account."""
    given = [each for each in (body.person and f"#{body.person}", body.name, body.account) if each]
    if len(given) != 1:
        raise Refusal(WHOM)
    remove = removal.unpair_account if body.account else removal.unpair
    said = await caller.store.run(remove, given[0], session_of(caller.request))
    return Result(result=caller.say(said))


@route("GET", "/token", Who.OWNER)
def token(tx: Tx, caller: Caller, query: Whose) -> Token:
    """Fetch another person's token, to hand it to them."""
    tokens = caller.services.tokens
    if (person := lookup.person(tx, query.person)).is_owner:
        return Token(token=tokens.for_owner())
    return Token(token=tokens.issue(Scope.PERSON, person.id, rights.token_serial(tx, person.id)))


@route("POST", "/signin-link")
def sign_in_link(tx: Tx, caller: Caller) -> SignInLink:
    """Make a link that signs you in to the console once, as /console would."""
    return SignInLink(url=signing_in.link(caller.actor(tx)))


@route("POST", "/token/revoke", Who.OWNER)
async def revoke(caller: Caller, body: Whose) -> Result:
    """End a person's tokens and browser sessions. They stay admitted."""
    person = await caller.store.run(lookup.person, body.person)
    if person.is_owner:
        await asyncio.to_thread(caller.services.tokens.revoke_owners)
    await caller.store.run(rights.revoke, person.id)
    return Result(result=caller.say(REVOKED(who=lookup.label(person), id=person.id)))


@route("GET", "/openapi.json")
async def description(caller: Caller) -> Description:
    """Read this description of the API."""
    return Description(await asyncio.to_thread(openapi.describe))
