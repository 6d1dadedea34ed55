"""How the store fails."""

from fvdevice.errors import Unavailable


class StoreFault(Unavailable):
    """`reason` is store_full, store_damaged, store_missing, store_busy, store_key, store_newer
    or store_forbidden."""


def damaged(what: str) -> StoreFault:
    return StoreFault(
        "store_damaged",
        f"The store is damaged: {what}. Stop the service, move store.db and its -wal and -shm "
        "files aside, and run `fvdevice restore BACKUP`.",
    )
