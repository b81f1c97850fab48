"""Bearer tokens, derived from one key in the home folder so that none has to be stored."""

import contextlib
import hmac
import os
import secrets
import time
from enum import StrEnum, auto
from typing import NamedTuple

from core.home import Home

LINK_SECONDS = 900


class Scope(StrEnum):
    PERSON = auto()  # Everything that this person may do.
    JOB = auto()  # Notifying this quest, and nothing else.
    AGENT = auto()  # This quest's tools.
    BROWSER = auto()  # A cookie. Only with its seal does it stand for this person.
    SIGNIN = auto()  # Signs the owner's browser in, until this time.


class Bearer(NamedTuple):
    scope: Scope
    subject: int


class Tokens:
    def __init__(self, home: Home) -> None:
        path = home.path / "key"
        if not path.exists():
            home.create()
            draft = path.with_name(f"key.{os.getpid()}")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_hex(32))
            with contextlib.suppress(FileExistsError):  # Of two first runs, one key must win.
                path.hardlink_to(draft)
            draft.unlink()
        self._key = path.read_bytes()

    @property
    def installation(self) -> str:
        """Tells this home from any other, and gives nothing away."""
        return self._signed("installation")[-10:]

    def issue(self, scope: Scope, subject: int) -> str:
        return self._signed(f"qg_{scope}_{subject}")

    def seal(self, person_id: int) -> str:
        """A browser sends its cookie to every port of a host, and keeps this for ours alone."""
        return self._signed(f"seal {person_id}")[-20:]

    def sign_in_link(self, url: str) -> str:
        """It expires, because it may be printed into a service's log."""
        return f"{url}/signin?code={self.issue(Scope.SIGNIN, int(time.time()) + LINK_SECONDS)}"

    def verify(self, token: str) -> Bearer | None:
        claim = token.rpartition("_")[0]
        if not token.isascii() or not hmac.compare_digest(token, self._signed(claim)):
            return None
        _, scope, subject = claim.split("_")
        return Bearer(Scope(scope), int(subject))

    def _signed(self, claim: str) -> str:
        return f"{claim}_{hmac.new(self._key, claim.encode(), 'sha256').hexdigest()[:40]}"
