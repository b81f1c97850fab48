"""The agent programs that need no settings, and what each one needs from us."""

from collections.abc import Mapping
from typing import NamedTuple

from core.acp import SERVER_NAME
from core.people.accounts import Person

BUILT_IN = "builtin"


class Program(NamedTuple):
    name: str
    command: tuple[str, ...]
    install: str = ""  # The command that installs it.
    login: str = ""  # The command that signs it in.
    mode: str = ""  # The session mode in which it asks before it acts.
    env: Mapping[str, str] = {}
    state: tuple[str, ...] = ()  # Where it keeps its login and sessions. A folder ends in "/".
    session_meta: Mapping[str, object] = {}
    counts_last_request: bool = False  # Its usage leaves out a turn's earlier requests.
    pass_env: tuple[str, ...] = ()
    confine: bool = True
    people: tuple[str, ...] = ()

    def is_for(self, person: Person) -> bool:
        return person.is_owner or person.name in self.people


_PRESETS = (
    Program(
        "claude",
        ("claude-agent-acp",),
        install="npm install -g @agentclientprotocol/claude-agent-acp",
        login="claude /login",
        mode="default",
        state=(".claude/", ".claude.json"),
        session_meta={"claudeCode": {"options": {"allowedTools": [f"mcp__{SERVER_NAME}"]}}},
    ),
    Program(
        "codex",
        ("codex-acp",),
        install="npm install -g @agentclientprotocol/codex-acp",
        login="codex login",
        mode="workspace-write",
        env={"NO_BROWSER": "1"},
        state=(".codex/",),
    ),
    Program(
        "opencode",
        ("opencode", "acp"),
        install="npm install -g opencode-ai",
        login="opencode auth login",
        env={"OPENCODE_PERMISSION": '{"bash": "ask"}'},
        state=(".config/opencode/", ".local/share/opencode/", ".local/state/opencode/"),
        counts_last_request=True,
    ),
    Program(
        "gemini",
        ("gemini", "--acp"),
        install="npm install -g @google/gemini-cli",
        login="gemini",
        state=(".gemini/",),
    ),
    Program(
        "kimi",
        ("kimi", "acp"),
        install="uv tool install kimi-cli",
        login="kimi login",
        state=(".kimi/",),
    ),
)
PRESETS = {program.name: program for program in _PRESETS}
