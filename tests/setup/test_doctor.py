"""`questgate doctor`."""

import json
import socket
import threading

import pytest

from core.text.language import join
from gateway.doctor import database, machine
from gateway.doctor.checks import run_all
from tests.simulators.lingzhu import Lingzhu
from tests.simulators.qq import QQ
from tests.simulators.server import free_port, until
from tests.simulators.telegram import TOKEN


@pytest.fixture
def doctor(world, monkeypatch):
    """Gives each check's level and words, by name."""
    monkeypatch.setenv("QUESTGATE_HOME", str(world.home.path))

    async def run():
        found = {}
        for each in await run_all(world.home):
            assert each.level == "ok" or each.fix, f"{each.check} has no fix"
            found[each.check] = f"{each.level}: {join([each.cause, each.fix]).en}"
        return found

    return run


async def test_without_a_gateway_each_credential_is_tried_and_nothing_is_made(
    world, telegram, weixin, doctor
):
    qq = await world.add(QQ())
    world.save_config()
    found = await doctor()
    for check in ("configuration", "model", "telegram", "weixin", "qq", "proxies", "database"):
        assert found[check].startswith("ok"), found[check]
    assert "not running" in found["gateway"] and "no contact yet" in found["qq"]
    assert {"confinement", "fonts", "disk"} <= found.keys()
    assert [*telegram.calls, *weixin.calls, *qq.calls] == ["getMe", "getconfig", "token", "gateway"]
    assert list(world.home.path.iterdir()) == [world.home.config]


async def test_each_bad_credential_has_its_cause_and_fix(world, telegram, weixin, doctor):
    await world.add(QQ())
    world.config["model"]["api_key"] = "a-mistaken-key"
    world.config["connectors"]["telegram"]["token"] = "123:mistaken"
    world.config["connectors"]["qq"]["secret"] = "a-mistaken-secret"
    world.config["connectors"]["lingzhu"] = {}
    world.save_config()
    weixin.expire_token()
    found = await doctor()
    for check, words in {
        "model": "model.api_key",
        "telegram": "@BotFather",
        "qq": "connectors.qq.secret",
        "weixin": "questgate login weixin",
        "configuration": "connectors.lingzhu.key is missing",
    }.items():
        assert found[check].startswith("failed") and words in found[check], found[check]


async def test_a_running_gateway_is_asked_and_its_last_contact_outlives_it(world, weixin, doctor):
    qq = await world.add(QQ())
    await world.start()
    await until(lambda: all(c.health.last_contact for c in world.services.connectors.values()))
    await world.notify("Anyone there?")
    await until(lambda: world.sql("SELECT 1 FROM deliveries WHERE state = 'held'"))
    calls = qq.calls["token"], qq.calls["gateway"]
    found = await doctor()
    assert found["qq"].startswith("ok: Connected.\nLast good contact: ")
    assert "weixin: 1 held" in found["outbox"] and "send it any message" in found["outbox"]
    assert (qq.calls["token"], qq.calls["gateway"]) == calls and not weixin.calls["getconfig"]

    weixin.expire_token()
    await until(lambda: world.services.connectors["weixin"].health.failures)
    world.save_config()
    found = await doctor()
    assert found["weixin"].startswith("failed") and "Restart it" in found["gateway"]

    await world.stop()
    await world.advance(7200)
    qq.down = True
    found = await doctor()
    assert "QQ cannot be reached" in found["qq"] and "2 h 0 min ago" in found["qq"]


async def test_a_public_address_that_leads_elsewhere(world, doctor):
    await world.add(Lingzhu())
    world.config["connectors"]["lingzhu"]["public_url"] = world.model.url
    await world.start()
    assert "does not lead to the gateway: HTTP 404" in (await doctor())["lingzhu"]


async def test_trouble_on_the_machine(world, telegram, doctor):
    proxy = f"127.0.0.1:{free_port()}"
    world.config["model"]["proxy"] = f"socks5://me:proxy-password@{proxy}"
    world.config["shell"] = {"confine": False}
    world.config.pop("database", None)  # It is SQLite's file that is damaged.
    world.save_config()
    world.home.path.chmod(0o755)
    world.home.config.chmod(0o644)
    world.home.database.write_bytes(b"not a database" * 100)
    with socket.create_server(("127.0.0.1", world.config["server"]["port"])):
        found = await doctor()
    world.home.database.unlink()
    assert f"socks5://{proxy}, which is to carry model, cannot" in found["proxies"]
    assert "proxy-password" not in str(found) and found["model"].startswith("failed")
    assert "server.port" in found["gateway"] and "chmod 600" in found["configuration"]
    assert "not a database" in found["database"] and "shell.confine" in found["confinement"]


async def test_a_bot_that_knows_no_owner_until_a_script_pairs_one(world, telegram, owner, doctor):
    del world.config["connectors"]["telegram"]["owner"]
    await world.start()
    code = (await owner.asks("/start", "questgate pair")).text.split()[-1]
    assert "questgate pair" in (await doctor())["telegram"]
    assert (await world.cli("setup", "--yes", "--pair", code))[0] == 0
    await owner.sees("test message")
    assert (await doctor())["telegram"].startswith("ok")


@pytest.mark.parametrize(("free", "level"), [(5e9, "ok"), (5e8, "warning"), (5e6, "failed")])
def test_room_on_the_disk(world, free, level):
    assert machine.room(world.home, free).level == level


async def test_the_other_findings_do_not_wait_for_the_database(world, telegram, monkeypatch):
    world.save_config()
    told, early, check = threading.Event(), [], database.check
    monkeypatch.setattr(database, "check", lambda home: check(home) if told.wait(60) else [])
    found = await run_all(world.home, lambda some: (early.extend(some), told.set()))
    assert {"model", "telegram", "disk"} <= {each.check for each in early}
    assert [each.check for each in found[len(early) :]] == ["database"]


async def test_the_verb_prints_for_people_and_for_scripts(world, telegram):
    import matplotlib

    world.env["MPLCONFIGDIR"] = matplotlib.get_cachedir()  # Or each run indexes the fonts anew.
    world.save_config()
    code, output = await world.cli("doctor", LANG="zh_CN.UTF-8")
    assert code == 0 and "✓ telegram" in output and "0 项失败" in output, output
    telegram.down = True
    code, output = await world.cli("doctor", "--json")
    failed = [each for each in json.loads(output)["checks"] if each["level"] == "failed"]
    assert code == 1 and [each["check"] for each in failed] == ["telegram"]
    assert "connectors.telegram.proxy" in failed[0]["fix"] and TOKEN not in output
