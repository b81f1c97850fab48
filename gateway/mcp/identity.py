"""How the server introduces itself, on either transport."""

from importlib.metadata import version
from typing import Any

from mcp.server.lowlevel import Server

from core.acp import SERVER_NAME

INSTRUCTIONS = (
    "questgate links you to the user's phone. `artifact_interact` pushes a message or a question "
    "to it, `bash_exec` runs jobs that outlive you, and the `memory_*` tools keep notes between "
    "sessions. A result may end with new mail from the user: answer that first."
)


def server(**handlers: Any) -> Server[Any]:
    return Server(SERVER_NAME, version=version("questgate"), instructions=INSTRUCTIONS, **handlers)
