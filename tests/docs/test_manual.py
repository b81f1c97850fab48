"""The manual says what the code declares."""

import re
import shlex
import tomllib
from importlib.metadata import EntryPoint, EntryPoints, entry_points

import pytest
from aiohttp import web
from typer.main import get_command

from gateway import cli, commands
from gateway.platforms import registry
from tests.docs import references
from tests.docs.references import DOCS
from tests.simulators.server import Phone, Platform, Shown

ROOT = DOCS.parent
PAGES = [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]


def code_in(page, language=r"\w*"):
    """The lines of a page's fenced blocks and, unless a language is named, its inline code."""
    text = page.read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    inline = re.findall(r"`([^`\n]+)`", text) if language == r"\w*" else []
    return [line for block in blocks for line in block.replace("\\\n", "").splitlines()] + inline


def test_the_references_are_current():
    for page, expected in references.rewritten():
        assert page.read_text() == expected, "Run `make docs`."


def test_every_setting_is_explained():
    def is_on(page, key):
        return re.search(rf"\b{key.rpartition('.')[2]}\b", (DOCS / page).read_text())

    assert [key for key, _, page in references.settings() if not is_on(page, key)] == []


def test_every_example_sets_only_real_keys():
    def keys(table, prefix=""):
        for name, value in table.items():
            key = re.sub(
                r"^(remotes|agents\.programs|model\.prices_of)\.[^.]+$", r"\1.NAME", prefix + name
            )
            yield from (
                keys(value, f"{key}.") if isinstance(value, dict) and key not in known else [key]
            )

    known = {key for key, _, _ in references.settings()}
    tables = {key.partition(".")[0] for key in known}
    blocks = (b for p in PAGES for b in re.findall(r"```toml\n(.*?)```", p.read_text(), re.DOTALL))
    examples = [table for table in map(tomllib.loads, blocks) if set(table) <= tables]
    assert len(examples) > 8
    assert {key for example in examples for key in keys(example)} - known == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_command_line_exists_with_its_options():
    root, targets, unknown = get_command(cli.program()), (ROOT / "Makefile").read_text(), []
    for line in (line for page in PAGES for line in code_in(page)):
        if (make := re.match(r"make ([a-z-]+)", line)) and f"\n{make[1]}:" not in targets:
            unknown.append(line)
        if found := re.search(r"(?:^|[;|] )questgate (?=[a-z])(.*?)(?= -- | \||$)", line):
            verb, words = root, shlex.split(found[1], comments=True)
            while words and hasattr(verb, "commands") and not words[0].startswith("-"):
                verb = verb.commands.get(words.pop(0))
            options = {o for p in verb.params for o in p.opts + p.secondary_opts} if verb else None
            if not verb or {w.partition("=")[0] for w in words if w.startswith("--")} - options:
                unknown.append(line)
    assert unknown == []


def test_every_chat_command_exists():
    paths = {
        "api",
        "bot",
        "v1",
        "mcp",
        "healthz",
        "metrics",
        "data",
        "tmp",
        "run",
        "telegram",
        "qq",
        "signin",
    }
    # BotFather's, Claude's, Telegram's and the Slack app's.
    others = {"newbot", "setprivacy", "login", "start", "questgate"}
    named = {
        found[0] for page in PAGES for line in code_in(page) if (found := commands.parse(line))
    }
    assert named - {command.name for command in commands.COMMANDS} - paths - others == set()


class PagerService(Platform):
    name = "pager"

    def __init__(self):
        super().__init__()
        self.inbox, self.pages = [], []

    def account(self, number):
        return f"user{number}"

    def settings(self):
        return {"base_url": self.url, "key": "dummy-pager-key"}

    def routes(self):
        async def inbox(request):
            return web.json_response(self.inbox[int(request.query["after"]) :])

        async def page(request):
            self.pages.append(Shown(str(len(self.pages)), (await request.json())["text"]))
            return web.json_response({"id": self.pages[-1].id})

        return [web.get("/inbox", inbox), web.post("/pages", page)]


async def test_the_example_connector_works(world, monkeypatch):
    source = (ROOT / "tests/docs/example_connector.py").read_text()
    assert source in (DOCS / "connectors/adding.md").read_text()
    ours = EntryPoint("pager", "tests.docs.example_connector:Pager", "questgate.connectors")
    installed = EntryPoints([ours, *entry_points(group=ours.group)])
    monkeypatch.setattr(registry, "installed", lambda: installed)
    pager = await world.add(PagerService())
    await world.start()
    world.model.will("word " * 40 + "end")
    pager.inbox.append({"id": 1, "user": "user0", "text": "Hello"})
    await Phone("user0", pager.pages).sees("end")
    assert [len(page.text) <= 160 for page in pager.pages] == [True, True]
    assert "160 characters a message" in world.model.requests[0].system
