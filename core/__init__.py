"""What questgate knows and decides, with no platform and no HTTP server in sight."""
