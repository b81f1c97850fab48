"""Proxies as desktops and people write them in the environment."""

import pytest

from core.errors import Refusal
from core.network import open_session, proxy_for


@pytest.mark.parametrize(
    ("written", "used"),
    [
        ("127.0.0.1:7890", "http://127.0.0.1:7890"),
        ("socks://127.0.0.1:7890/", "socks5://127.0.0.1:7890/"),
        ("socks5h://127.0.0.1:7890", "socks5://127.0.0.1:7890"),
        ("http://localhost", "http://localhost"),
    ],
)
async def test_a_systems_proxy_is_understood(monkeypatch, written, used):
    monkeypatch.setenv("all_proxy", written)
    assert proxy_for("https://model.invalid", None) == used
    await open_session("https://model.invalid").close()


@pytest.mark.parametrize("written", ["ftp://ann:password@localhost:21", "http://localhost:port"])
async def test_an_unusable_proxy_is_named_without_its_password(monkeypatch, written):
    monkeypatch.setenv("https_proxy", written)
    with pytest.raises(Refusal, match="HTTPS_PROXY") as refused:
        open_session("https://model.invalid")
    assert "password" not in str(refused.value)
