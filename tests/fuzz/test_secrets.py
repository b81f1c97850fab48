"""Secrets are planted everywhere, everything fails and echoes them, and none is seen."""

import asyncio
import base64
import json
import re

import pytest
from aiohttp import web

from core import secrets
from core.settings import Section, WebAddress
from core.store.settings import DatabaseSettings
from tests import postgres
from tests.simulators import feishu, lingzhu, model, qq, slack, telegram, weixin
from tests.simulators.model import call, failure, stream
from tests.simulators.server import Server, free_port, until

SPEECH_KEY, PROXY_PASSWORD = "dummy-speech-key", "dummy-proxy-password"
PROXY_LOGIN = base64.b64encode(f"ann:{PROXY_PASSWORD}".encode()).decode()


class Echo(Server):
    """A speech service that fails, and quotes the request as it does."""

    def routes(self):
        async def complain(request):
            return web.Response(status=500, text=request.headers["Authorization"])

        return [web.post("/audio/transcriptions", complain)]


@pytest.fixture
async def proxy():
    """The address of one that refuses, and quotes the login that it was given."""

    async def refuse(reader, writer):
        login = re.search(rb"Basic \S+", await reader.readuntil(b"\r\n\r\n"))[0]
        writer.write(b"HTTP/1.1 407 Bad login %s\r\n\r\n" % login)
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        yield f"http://ann:{PROXY_PASSWORD}@127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def everything_shown(world, *phones):
    shown = {"log": world.log.read_text(), "metrics": (await world.http("GET", "/metrics"))[1]}
    shown |= {"health": (await world.http("GET", "/healthz"))[1]}
    shown |= {"chats": "\n".join(phone.screen for phone in phones)}
    shown |= {"prompts": "\n".join(request.raw.decode() for request in world.model.requests)}
    paths = json.loads((await world.http("GET", "/api/openapi.json"))[1])["paths"]
    for path in (
        path for path, ways in paths.items() if "get" in ways and not path.endswith("/events")
    ):
        for address in {re.sub(r"\{\w+\}", number, path) for number in "12"}:
            shown[address] = (await world.http("GET", address))[1]
    shown["doctor"] = (await world.cli("doctor"))[1]
    return shown


def leaks(shown, planted):
    found = (
        (place, text, text.find(secret)) for place, text in shown.items() for secret in planted
    )
    return {place: text[max(0, at - 80) : at + 40] for place, text, at in found if at >= 0}


async def test_failures_that_echo_secrets(world):
    kinds = (telegram.Telegram(), qq.QQ(), weixin.Weixin(), lingzhu.Lingzhu(pushes=True))
    platforms = tg, tencent, wechat, _ = [await world.add(kind) for kind in kinds]
    phones = ann, on_qq, on_weixin, _ = [each.phone(each.account(0)) for each in platforms]
    lark = await world.add(feishu.Feishu())
    phones.append(on_feishu := lark.phone(lark.account(0)))
    workspace = await world.add(slack.Slack())
    phones.append(on_slack := workspace.phone(workspace.account(0)))
    speech = await Echo().start()
    world.config |= {"log": {"level": "debug", "sign_in_link": False}, "shell": {"confine": False}}
    world.config |= {"media": {"speech": {"base_url": speech.url}}}
    world.config |= {"research": {"arxiv_url": speech.url}}
    planted = [telegram.TOKEN, qq.SECRET, wechat.token, lingzhu.KEY, lingzhu.PUSH_KEY, model.KEY]
    planted += [
        feishu.SECRET,
        slack.APP_TOKEN,
        slack.BOT_TOKEN,
        SPEECH_KEY,
        *([postgres.PASSWORD] if "database" in world.config else []),
    ]
    said = " ".join(planted)
    (notes := world.folder / "notes.txt").write_text(said)
    await world.spawn(QUESTGATE_MEDIA__SPEECH__API_KEY=SPEECH_KEY, INNOCENT_NAME=said)

    await ann.asks(f"I pasted {said}", "Heard: I pasted [secret]")
    await ann.asks(f"/run env; cat {notes}; exit 1", "[secret]")
    await ann.asks(f"/run env > {world.folder}/env; echo 'Error:' {said}", "Error:")
    for command in ("/log 1 200", f"/{model.KEY}", f"/use {said}", f"/file {model.KEY}"):
        await ann.asks(command)
    ann.sends_file("voice", b"OggS", "voice")
    await ann.sees("speech service failed")
    ann.sends_file(f"{model.KEY}.txt", b"data", caption="A file")
    await until(lambda: "A file" in world.model.requests[-1].text)
    world.model.will(
        call("bash", command=f"env; cat {notes}"), call("read", path=str(notes)), "Read"
    )
    await ann.asks("Look around", "Read")
    for answer in (stream({"error": said}), stream(f"{{{said}"), failure(500, said)):
        world.model.will(answer, "Recovered")
        await ann.asks("Again", "Recovered")
    world.model.will(failure(401, f"Incorrect API key {said}"))
    await ann.asks("Once more", "refused the key")

    planted += await until(lambda: list(tencent.tokens))
    planted += await until(lambda: list(lark.tokens))
    said = " ".join(planted)
    lark.faults["send"].append(feishu.ApiError(230001, said))
    await on_feishu.asks("/list", "could not be delivered")
    workspace.faults["chat.postMessage"].append(slack.ApiError(said))
    await on_slack.asks("/list", "could not be delivered")
    tg.faults["getUpdates"].append(telegram.ApiError(said, 400))
    tg.faults["sendMessage"].extend([telegram.ApiError(said, 429), telegram.ApiError(said, 400)])
    await ann.asks("/list", "could not be delivered")
    tencent.faults["messages"].append(qq.ApiError(304061, said))
    await on_qq.asks("/list")
    wechat.faults["getupdates"].append({"ret": -1, "errmsg": said})
    wechat.faults["sendmessage"].append({"ret": -3, "errmsg": said})
    await on_weixin.asks("/list")
    await ann.asks("/status")

    shown = await everything_shown(world, *phones)
    shown["job's environment"] = (world.folder / "env").read_text()
    await speech.stop()
    assert leaks(shown, planted) == {}
    assert all("[secret]" in shown[place] for place in ("log", "chats", "prompts"))


async def test_a_proxy_that_refuses(world, telegram, owner, proxy):
    for kind in (qq.QQ, feishu.Feishu, slack.Slack, weixin.Weixin):
        world.config["connectors"][(await world.add(kind())).name]["proxy"] = proxy
    world.config["model"]["proxy"] = proxy
    world.config |= {"research": {"arxiv_url": world.model.url}, "log": {"sign_in_link": False}}
    await world.spawn()
    owner.says("Hello")
    await until(
        lambda: all(
            f"{n} is retrying" in world.log.read_text() for n in ("qq", "feishu", "slack", "weixin")
        )
    )
    await until(
        lambda: "will try the model again" in world.log.read_text(), 15, world.log.read_text
    )
    assert leaks(await everything_shown(world, owner), [PROXY_PASSWORD, PROXY_LOGIN]) == {}
    assert "Traceback" not in world.log.read_text()


@pytest.mark.parametrize("url", ["lab:{}@127.0.0.1:{}/lab", "127.0.0.1:{1}/lab?password={0}"])
async def test_a_database_that_is_not_there(world, url):
    url = "postgresql://" + url.format(postgres.PASSWORD, free_port())
    world.config["database"] = {"url": url}
    world.save_config()
    code, printed = await world.cli("serve")
    assert code and "127.0.0.1" in printed and postgres.PASSWORD not in printed


def test_every_form_of_a_secret_is_masked(monkeypatch):
    class Server(Section):
        url: WebAddress

    monkeypatch.setattr(secrets, "_known", [])
    Server(url="https://ann:front%2Fdoor-word@127.0.0.1/v1")
    DatabaseSettings(url="postgresql://127.0.0.1/lab?password=query-word")
    secrets.guard("first-half")
    secrets.guard("first-half-and-the-rest")
    text = "front/door-word front%2Fdoor-word query-word first-half-and-the-rest"
    assert secrets.redact(text) == " ".join(["[secret]"] * 4)
