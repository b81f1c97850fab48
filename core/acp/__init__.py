"""Outside agents, which take a quest's turns over the Agent Client Protocol.

A person's `choice` names one of the `programs`. `launch` prepares its command line, a `connection`
talks to it, and the `pool` keeps it running between turns. `sessions` writes a turn's prompt, and
an `exchange` follows the answer. `mcp_clients` is for agents that people run themselves.
"""

from typing import Any

SERVER_NAME = "questgate"  # What they call our MCP server.

Json = dict[str, Any]
