"""The database: one thread, plain functions as units of work, one commit for all that wait."""

from core.store.store import Store
from core.store.transaction import Tx, finder, updater

__all__ = ["Store", "Tx", "finder", "updater"]
