"""How other threads reach the service thread."""

import os
import queue
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Inbox(Generic[T]):
    """A queue that can be polled beside sockets."""

    def __init__(self) -> None:
        self.fd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._items: queue.SimpleQueue[T] = queue.SimpleQueue()

    def put(self, item: T) -> None:
        self._items.put(item)
        os.eventfd_write(self.fd, 1)

    def drain(self) -> Iterator[T]:
        with suppress(BlockingIOError):
            os.eventfd_read(self.fd)
        while not self._items.empty():
            yield self._items.get()
