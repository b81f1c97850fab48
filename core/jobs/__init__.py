"""Shell commands that outlive the turn and the gateway."""
