"""What a unit remembers of the site that it has joined. The store keeps it sealed."""

from msgspec import Struct, msgpack

from fvdevice.store.memory import SITE
from fvdevice.store.store import Store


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
