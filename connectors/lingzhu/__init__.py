"""Rokid glasses, through a custom agent on the Lingzhu platform."""

from connectors.lingzhu.connector import Lingzhu

__all__ = ["Lingzhu"]
