"""Where changes to people go: to the site first if this unit has joined one, else to the store."""

from typing import Self

from fvdevice.config import Config
from fvdevice.store.changes import Change
from fvdevice.store.store import Store


class Directory:
    def __init__(self, store: Store, config: Config) -> None:
        self._store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def apply(self, change: Change, actor: str, why: str) -> None:
        self._store.apply(change, actor, why)

    def staleness_s(self) -> float | None:
        return None
