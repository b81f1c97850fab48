"""Platforms and models on loopback, which enforce the limits of the real ones."""
