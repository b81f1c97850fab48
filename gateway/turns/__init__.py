"""Running turns."""
