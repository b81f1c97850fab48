"""The files in `deploy/`, checked by the programs that read them."""

import asyncio
import contextlib
import json
import socket
import ssl
import subprocess
from pathlib import Path

import aiohttp
import pytest
import yaml

from tests.simulators.lingzhu import KEY, PATH, PREFIX, Lingzhu
from tests.simulators.server import free_port, until
from tests.world import needs

DEPLOY = Path(__file__).parents[2] / "deploy"

AROUND = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; gzip on; gzip_types *; gzip_min_length 0;
    client_body_temp_path t1; proxy_temp_path t2; fastcgi_temp_path t3;
    uwsgi_temp_path t4; scgi_temp_path t5;
    include site.conf;
}
"""


def is_open(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture
async def proxy(tmp_path):
    """The example under a real nginx, with only its ports and certificate changed."""
    program, outside = needs("nginx"), free_port()
    ports = {"lingzhu": free_port(), "webhooks": free_port()}
    certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
    certify += " -addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    subprocess.run([needs("openssl"), *certify.split()], cwd=tmp_path, check=True)
    site = (DEPLOY / "nginx.conf").read_text()
    for old, new in {
        "listen 443": f"listen 127.0.0.1:{outside}",
        "/etc/letsencrypt/live/lab.example": str(tmp_path),
        ":18789;": f":{ports['lingzhu']};",
        ":8751;": f":{ports['webhooks']};",
    }.items():
        assert old in site
        site = site.replace(old, new)
    (tmp_path / "site.conf").write_text(site)
    (tmp_path / "nginx.conf").write_text(AROUND)
    words = ("-e", "stderr", "-p", tmp_path, "-c", tmp_path / "nginx.conf")
    nginx = await asyncio.create_subprocess_exec(program, *words)
    try:
        await until(lambda: is_open(outside))
        trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
        connector = aiohttp.TCPConnector(ssl=trust)
        async with aiohttp.ClientSession(f"https://127.0.0.1:{outside}", connector=connector) as s:
            yield s, ports
    finally:
        nginx.terminate()
        await nginx.wait()


async def test_lingzhus_events_come_through_nginx_as_they_are_written(world, proxy):
    (session, ports), rokid = proxy, await world.add(Lingzhu())
    world.config["connectors"]["lingzhu"] |= {"port": ports["lingzhu"], "wait_seconds": 100}
    await world.start()
    gate = world.model.holds("基线是 0.91。")
    body = rokid.phone(rokid.account(0), "zh").body(f"{PREFIX}复现基线")
    body["metadata"]["padding"] = "x" * (2 << 20)  # As large as a photo, and over nginx's default.
    async with session.post(PATH, json=body, headers={"Authorization": f"Bearer {KEY}"}) as stream:
        assert stream.content_type == "text/event-stream"
        assert "Content-Encoding" not in stream.headers
        first = (await stream.content.readuntil(b"\n\n")).decode()
        assert json.loads(first.partition("data:")[2])["answer_stream"] == "已收到。"
        gate.open()  # Only now can the answer exist, so the receipt was not buffered.
        rest = (await stream.content.read()).decode()
    events = [json.loads(line[5:]) for line in rest.splitlines() if line.startswith("data:")]
    assert "基线是 0.91。" in events[0]["answer_stream"] and "event:done" in rest
    assert (await session.post(PATH, json={})).status == 401


async def test_nginx_passes_a_webhook_and_nothing_of_the_console(world, telegram, owner, proxy):
    session, ports = proxy
    address = f"http://127.0.0.1:{ports['webhooks']}/telegram"
    world.config["connectors"]["telegram"] |= {"webhook_url": address, "port": ports["webhooks"]}
    await world.start()
    await until(lambda: telegram.webhook)
    update = owner.says("Direct")
    await owner.sees("Heard: Direct")
    message = update["message"] | {"message_id": 9999, "text": "Proxied"}
    secret = {"X-Telegram-Bot-Api-Secret-Token": telegram.webhook["secret_token"]}
    await session.post("/telegram", json={"update_id": 9999, "message": message}, headers=secret)
    await owner.sees("Heard: Proxied")
    for path in ("/", "/api/quests", "/metrics", "/healthz", "/mcp"):
        bearer = {"Authorization": f"Bearer {world.token()}"}
        assert (await session.get(path, headers=bearer)).status == 404


def test_compose_accepts_its_file_and_publishes_only_on_loopback():
    words = [needs("docker-compose"), "-f", DEPLOY / "compose.yaml", "config"]
    resolved = yaml.safe_load(subprocess.run(words, check=True, capture_output=True).stdout)
    service = resolved["services"]["questgate"]
    assert len(service["ports"]) == 3 and all("127.0.0.1" in str(p) for p in service["ports"])
    assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
