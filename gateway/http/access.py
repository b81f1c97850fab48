"""Who is calling the console's port, and whether a page elsewhere is putting them up to it.

A script sends a bearer token. A browser sends a cookie, which any other port of the same host gets
too, such as one that a job serves. So the cookie opens only the page itself, and the API also
wants the seal that signing in left in the page's own storage.
"""

import asyncio
import hmac
import ipaddress
import time
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from core.errors import Refusal
from core.language import Phrase
from core.people import OWNER, accounts
from core.people.tokens import Bearer, Scope
from gateway.services import Services

SERVICES = web.AppKey("services", Services)
STATIC = Path(__file__).with_name("static")
OPEN_PATHS = ("/healthz", "/signin", "/static/icon.svg", "/static/css/base.css")
COOKIE_DAYS = 90
SEAL = "seal"  # A query parameter, since a picture or an event stream can send no header.
LARGEST_FORM = 4096  # Anyone can post it.

NOT_ALLOWED = Phrase("This token does not allow that.", "此令牌无权执行该操作。")

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "object-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_SIGN_IN = (
    "Sign in with the link from `questgate token --link`, or send `questgate token` as a bearer."
)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not _is_our_name(request):
        raise web.HTTPForbidden(text="Unknown host name. Add it to server.names in config.toml.")
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != request.host:
        raise web.HTTPForbidden(text="Requests from other sites are refused.")
    if request.path not in OPEN_PATHS:
        try:
            await _check_admitted(request, bearer_of(request))
        except web.HTTPUnauthorized:
            if request.path != "/":
                raise
            return await _sign_in_page(after_failure=False)
    try:
        return await handler(request)
    except Refusal as refusal:
        raise web.HTTPBadRequest(text=str(refusal)) from None
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, p['loc'])) or 'body'}: {p['msg']}" for p in error.errors())
        raise web.HTTPBadRequest(text="\n".join(problems)) from None


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def bearer_of(request: web.Request) -> Bearer:
    token = request.headers.get("Authorization", "").partition(" ")[2]
    bearer = request.app[SERVICES].tokens.verify(token) if token else _browser(request)
    if bearer is None or bearer.scope in (Scope.SIGNIN, Scope.BROWSER):
        raise web.HTTPUnauthorized(text=_SIGN_IN, headers={"WWW-Authenticate": "Bearer"})
    return bearer


def person_of(request: web.Request, *, only_owner: bool = False) -> int:
    scope, person_id = bearer_of(request)
    if scope != Scope.PERSON or (only_owner and person_id != OWNER):
        raise web.HTTPForbidden(text=NOT_ALLOWED.en)
    return person_id


async def sign_in(request: web.Request) -> web.Response:
    tokens = request.app[SERVICES].tokens
    is_pasted = request.method == "POST"  # A token that lasts must never be in an address.
    form = await request.clone(client_max_size=LARGEST_FORM).post() if is_pasted else request.query
    code = form.get("code", "")
    match tokens.verify(str(code).strip()):
        case Bearer(Scope.SIGNIN, until) if until >= time.time():
            person_id = OWNER
        case Bearer(Scope.PERSON, person_id) as bearer if is_pasted:
            await _check_admitted(request, bearer)
        case _:
            return await _sign_in_page(after_failure=bool(code))
    response = web.Response(status=303, headers={"Location": f"/#{SEAL}={tokens.seal(person_id)}"})
    token, age = tokens.issue(Scope.BROWSER, person_id), COOKIE_DAYS * 86400
    response.set_cookie(_cookie(request), token, max_age=age, httponly=True, samesite="Lax")
    return response


async def _check_admitted(request: web.Request, bearer: Bearer) -> None:
    is_other = bearer.scope == Scope.PERSON and bearer.subject != OWNER
    if is_other and not await request.app[SERVICES].store.run(accounts.of_person, bearer.subject):
        raise web.HTTPUnauthorized(text="This token's person is no longer admitted.")


def _browser(request: web.Request) -> Bearer | None:
    tokens = request.app[SERVICES].tokens
    cookie = tokens.verify(request.cookies.get(_cookie(request), ""))
    if cookie is None or cookie.scope != Scope.BROWSER:
        return None
    is_for_page = request.path == "/" or request.path.startswith("/static/")
    seal = request.query.get(SEAL, "")
    is_sealed = seal.isascii() and hmac.compare_digest(seal, tokens.seal(cookie.subject))
    return Bearer(Scope.PERSON, cookie.subject) if is_for_page or is_sealed else None


async def _sign_in_page(*, after_failure: bool) -> web.Response:
    page = await asyncio.to_thread((STATIC / "signin.html").read_text, "utf-8")
    text = page.replace(" hidden>", ">") if after_failure else page
    return web.Response(status=401, text=text, content_type="text/html")


def _cookie(request: web.Request) -> str:
    # Browsers share cookies between ports, so two gateways need two names.
    return f"questgate-{request.app[SERVICES].tokens.installation}"


def _is_our_name(request: web.Request) -> bool:
    """Stops DNS rebinding, which needs a name: a bare address is always safe."""
    try:
        name = request.url.host or ""
    except ValueError:
        return False
    server = request.app[SERVICES].settings.server
    if name in ("localhost", server.host, *server.names):
        return True
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
