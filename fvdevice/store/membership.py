"""What a unit remembers of the site that it has joined. The store keeps it sealed."""

import os
from pathlib import Path

from msgspec import Struct, msgpack

from fvdevice.durable import open_private
from fvdevice.store.memory import SITE
from fvdevice.store.store import Store

LOST_MEMBERSHIP = (
    "This unit belongs to a site, but its store has lost that and hears of no removals. Run "
    "`fvdevice site join` again, or `fvdevice site leave` if it is to stand alone."
)


class Address(Struct, frozen=True):
    host: str
    port: int
    database: str
    user: str
    ca_pem: bytes | None = None  # with one, TLS is verified against it

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"postgresql://{self.user}@{host}:{self.port}/{self.database}"


class Membership(Struct, frozen=True):
    address: Address
    password: str
    key: bytes
    unit: str  # random, since two units may well have one name

    def __repr__(self) -> str:  # no secrets in a log or a traceback
        return f"Membership({self.address})"


def load_membership(store: Store) -> Membership | None:
    saved = store.recall(SITE)
    return None if saved is None else msgpack.decode(saved, type=Membership)


def membership_mark(store: Store) -> Path:
    """An empty file that outlives the store, so that no member forgets its site unawares."""
    return store.folder / "site-member"


def mark_membership(store: Store) -> None:
    if not membership_mark(store).exists() and store.recall(SITE):
        with store.transaction() as transaction:  # or the unit might be leaving just now
            if transaction.memory.recall(SITE):
                os.close(open_private(membership_mark(store)))


def has_lost_membership(store: Store) -> bool:
    return membership_mark(store).exists() and not store.recall(SITE)
