"""Outside agents, which take a quest's turns over the Agent Client Protocol.

A person's `choice` names one of the `programs`. `launch` prepares its command line, a `link` talks
to it, and the `pool` keeps it running between turns. In a turn it is sent a `catch_up`, and an
`exchange` follows what it does. `desks` is for the other kind: agents that people run themselves.
"""

from typing import Any

SERVER_NAME = "questgate"  # What they call our MCP server.

Json = dict[str, Any]
