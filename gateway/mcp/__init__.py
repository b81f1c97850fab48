"""The MCP server. Its modules are slow to load, so nothing imports them before a client calls."""
