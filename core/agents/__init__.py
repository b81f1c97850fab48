"""The built-in agent: a prompt, tools, a model and a history. It knows nothing of quests."""
