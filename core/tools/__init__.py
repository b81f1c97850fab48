"""What an agent can do. Each tool is one model, whoever calls it."""
