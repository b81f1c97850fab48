"""The gateway's side of the connectors: finding them, serving them, and keeping them running."""
