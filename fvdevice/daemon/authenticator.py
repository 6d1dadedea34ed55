"""Who may connect to which socket, and how often they may ask."""

import logging
from pathlib import Path

from fvdevice.api.keys import ROLES, Listing, listed_keys
from fvdevice.api.requests import REQUESTS_PER_S
from fvdevice.errors import BadInput

_ADMITTED = {"requests": ROLES, "verdicts": ("door", "admin"), "prompts": ROLES}
_COMPLAINTS_A_MINUTE = 20

log = logging.getLogger(__name__)


class Authenticator:
    def __init__(self, keys_dir: Path) -> None:
        self._keys_dir = keys_dir
        self._listed = {listing.public: listing for listing in listed_keys(keys_dir)}
        self._paid_until_ms: dict[str, float] = {}
        self._complaints: dict[str, int] = {}

    def refresh(self, now_ms: int) -> bool:
        """Reads the list again. True if a key has lost a right, so that connections must go."""
        try:
            listed = {listing.public: listing for listing in listed_keys(self._keys_dir)}
        except BadInput as problem:
            self._complain(f"Nobody is let in: {problem}", now_ms)
            listed = {}
        lost = [old.name for key, old in self._listed.items() if listed.get(key) != old]
        self._listed = listed
        if lost:
            log.info("Revoked %s. All connections are cut; the others return.", ", ".join(lost))
        return bool(lost)

    def holder(self, public: str) -> Listing:
        return self._listed[public]

    def admits(self, public: str, socket: str, peer: str, now_ms: int) -> bool:
        listing = self._listed.get(public)
        if listing is None:
            why = f"its key {public} is not listed. See `fvdevice keys --help`."
        elif listing.role not in _ADMITTED[socket]:
            why = f"the key {listing.name} has the role {listing.role}."
        else:
            return True
        self._complain(f"Refused {peer or 'a client'} on the {socket} socket: {why}", now_ms)
        return False

    def within_rate(self, public: str, now_ms: int) -> bool:
        """Each key may run up to one second's worth of requests ahead of its allowance."""
        paid_until_ms = max(self._paid_until_ms.get(public, 0), now_ms) + 1000 / REQUESTS_PER_S
        if paid_until_ms > now_ms + 1000:
            return False
        self._paid_until_ms[public] = paid_until_ms
        return True

    def _complain(self, text: str, now_ms: int) -> None:
        """A client that keeps knocking must not fill the journal."""
        self._complaints = {t: ms for t, ms in self._complaints.items() if now_ms - ms < 60_000}
        if text not in self._complaints and len(self._complaints) < _COMPLAINTS_A_MINUTE:
            self._complaints[text] = now_ms
            log.warning("%s", text)
