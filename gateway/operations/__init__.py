"""Running as a service: logs, metrics, retention, and the units for systemd and launchd."""
