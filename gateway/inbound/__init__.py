"""From a connector to a command or a quest."""
