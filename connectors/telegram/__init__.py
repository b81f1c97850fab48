"""Telegram, through python-telegram-bot's `Bot`."""

import sys

# The library and httpx load these if they can, for Telegram Passport and a command line. We use
# neither, and they are a tenth of an idle gateway's memory.
_UNUSED = {"cryptography", "httpx._main"} - sys.modules.keys()
sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
try:
    from connectors.telegram.connector import Telegram
finally:
    for name in _UNUSED:
        del sys.modules[name]

__all__ = ["Telegram"]
