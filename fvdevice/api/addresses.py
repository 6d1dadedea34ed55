"""Addresses as libzmq needs them."""

import os
from functools import cache
from pathlib import Path

from fvdevice.errors import BadInput

_MAX_IPC_PATH_BYTES = 107


def bad_address(address: str) -> BadInput:
    message = f"{address!r}, under `sockets`, is no address. Write it like tcp://127.0.0.1:7450."
    return BadInput("bad_address", message)


@cache
def endpoint(address: str) -> str:
    """Reaches a socket in a deep folder through a descriptor of the folder, kept open."""
    scheme, _, path = address.partition("://")
    if scheme != "ipc" or len(os.fsencode(path)) <= _MAX_IPC_PATH_BYTES:
        return address
    return f"ipc:///proc/self/fd/{os.open(Path(path).parent, os.O_PATH)}/{Path(path).name}"
