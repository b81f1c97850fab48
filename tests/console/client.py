"""A caller of the API that holds every exchange to the OpenAPI description."""

import base64
import contextlib
import json
import re

import aiohttp
from jsonschema import Draft202012Validator


def upload(name, content):
    return {"name": name, "content": base64.b64encode(content).decode()}


def _closed(schema):
    """The same schema, but a response may hold no field that it leaves out."""
    if isinstance(schema, list):
        return [_closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return (strict if "properties" in schema else {}) | {k: _closed(v) for k, v in schema.items()}


class Client:
    description = None  # The same for every gateway.

    def __init__(self, world, token=None, **headers):
        self.world, self.token, self.headers = world, token or world.token(), headers
        self.succeeded = set()  # The ids of operations.

    async def get(self, path, /, **query):
        return await self.call("GET", path, query=query)

    async def post(self, path, /, **body):
        return await self.call("POST", path, body or None)

    async def call(self, method, path, body=None, query=None):
        status, answer = await self.attempt(method, path, body, query)
        assert status < 300, answer
        return answer

    async def attempt(self, method, path, body=None, query=None):
        async with self._request(method, path, json=body, params=query) as (response, content):
            data = await response.read()
        if response.content_type == "application/json":
            self._check(answer := json.loads(data), content["schema"])
            return response.status, answer
        return response.status, data.decode() if response.status >= 400 else data

    @contextlib.asynccontextmanager
    async def stream(self, path, **query):
        """Gives a function that reads on until an event of some name has some fields."""

        async def until(name, **fields):
            while True:
                lines = (await response.content.readuntil(b"\n\n")).decode().splitlines()
                assert lines, "the stream ended"
                event = dict(line.split(": ", 1) for line in lines if ": " in line)
                if "data" in event:
                    self._check(
                        data := json.loads(event["data"]), content["x-events"][event["event"]]
                    )
                    until.seen.append(data)
                    until.last_id = event.get("id", until.last_id)
                    if event["event"] == name and fields.items() <= data.items():
                        return data

        until.seen, until.last_id = [], None
        async with self._request("GET", path, params=query) as (response, content):
            assert response.status == 200
            yield until

    async def operations(self):
        if Client.description is None:
            Client.description = json.loads((await self.world.http("GET", "/api/openapi.json"))[1])
            Client.components = _closed(Client.description["components"])
        paths = Client.description["paths"]
        return [(m.upper(), path, op) for path in paths for m, op in paths[path].items()]

    async def operation(self, method, path):
        """The pattern that a path matches, and its description."""
        return next(
            (pattern, op)
            for verb, pattern, op in await self.operations()
            if verb == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path)
        )

    @contextlib.asynccontextmanager
    async def _request(self, method, path, **options):
        path = f"/api{path}"
        _, operation = await self.operation(method, path)
        headers = {"Authorization": f"Bearer {self.token}", **self.headers}
        url = self.world.url + path
        async with aiohttp.request(method, url, headers=headers, **options) as response:
            described = operation["responses"].get(str(response.status))
            assert described, f"{method} {path} gave {response.status}: {await response.text()}"
            if "$ref" in described:
                described = self.components["responses"][str(response.status)]
            else:
                self.succeeded.add(operation["operationId"])
                names = {each["name"] for each in operation["parameters"]}
                assert set(options["params"] or ()) <= names
                if options.get("json"):
                    taken = operation["requestBody"]["content"]["application/json"]
                    self._check(options["json"], taken["schema"])
            content = described["content"]
            yield (
                response,
                content.get(response.content_type) or content["application/octet-stream"],
            )

    def _check(self, value, schema):
        Draft202012Validator(schema | {"components": self.components}).validate(value)
