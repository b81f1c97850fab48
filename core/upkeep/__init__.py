"""Looking after a home: backup and restore, retention, and what doctors and monitors read."""
