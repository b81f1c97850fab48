"""Outside agents, which take a quest's turns over the Agent Client Protocol."""

SERVER_NAME = "questgate"  # What they call our MCP server.
