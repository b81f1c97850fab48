"""One package for each platform, found through the `questgate.connectors` entry points."""
