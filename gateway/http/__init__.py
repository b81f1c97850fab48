"""HTTP: the console with its API, and the separate listeners that platforms call."""
