"""Who may talk to the gateway, and where."""

OWNER = 1  # The person who runs the gateway.
