"""The connectors, and how each one stands."""

from pydantic import Field

from connectors.base import Condition
from connectors.login import LoginConnector
from gateway.http.routing import Caller, Who, route
from gateway.http.shapes import Time, View
from gateway.platforms import registry

# Named here because finding out would import every platform's libraries.
STARTS_BY_LOGIN = ("feishu", "weixin")


class ConnectorView(View):
    name: str
    condition: Condition | None = Field(description="Null if it is not set up")
    detail: str = Field("", description="What is wrong")
    last_contact: Time | None = None
    has_login: bool


class ConnectorList(View):
    items: list[ConnectorView]


@route("GET", "/connectors", Who.OWNER)
async def every(caller: Caller) -> ConnectorList:
    """List the connectors with their state: those that are on, and then those that could be."""
    running = caller.services.connectors
    items = [
        ConnectorView(
            name=name,
            condition=each.health.overall.condition,
            detail=caller.say(each.health.overall.problem),
            last_contact=each.health.last_contact,
            has_login=isinstance(each, LoginConnector),
        )
        for name, each in running.items()
    ]
    items += [
        ConnectorView(name=name, condition=None, has_login=name in STARTS_BY_LOGIN)
        for name in sorted(registry.installed().names - running.keys())
    ]
    return ConnectorList(items=items)
