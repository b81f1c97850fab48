"""`config.toml` as a file. What it may hold is in `gateway.settings`."""
