"""The doctor's checks of files and addresses. Each says what it found, or raises a Problem."""

import os
import shlex
import shutil
import socket
import stat
from pathlib import Path

import zmq
from msgspec import structs

from fvdevice.api.addresses import endpoint
from fvdevice.api.keys import CLIENTS, DEVICE_KEY, ClientKey, KeyPair, listed_keys, read_key
from fvdevice.config import Config
from fvdevice.errors import Refused
from fvdevice.store.store import Store

_LOW_DISK_BYTES = 100 * 10**6
_OTHERS = stat.S_IRWXG | stat.S_IRWXO


class Caution(Refused):
    """Worth knowing, but no failure."""


def permissions(config: Config) -> str:
    state, clients = config.state_dir, config.keys_dir / CLIENTS
    service = state.stat().st_uid
    remedies = [
        f"chmod go= {_quoted(path)}"
        for path in (state, *sorted(config.keys_dir.glob("*.key")))
        if path.stat().st_mode & _OTHERS
    ]
    for path, needed in (config.keys_dir, stat.S_IXOTH), (clients, stat.S_IROTH):
        found = path.stat()
        if found.st_mode & stat.S_IWOTH:
            remedies.append(f"chmod o-w {_quoted(path)}")
        if service not in (0, found.st_uid) and not found.st_mode & needed:
            remedies.append(f"chmod o+rX {_quoted(path)}")
    if service and any(path.lstat().st_uid != service for path in state.iterdir()):
        remedies.append(f"chown -R {service} {_quoted(state)}")
    if remedies:
        raise Refused(
            "bad_permissions",
            f"Files are open to others, or closed to the daemon. Run: {'; '.join(remedies)}",
        )
    return "Secrets are private, and the daemon can reach its files."


def keys(config: Config) -> str:
    device = read_key(config.secret(DEVICE_KEY), KeyPair)
    listings = listed_keys(config.keys_dir)
    _check_pair(config.secret(DEVICE_KEY), device)
    for listing in listings:
        path = config.keys_dir / f"{listing.name}.key"
        if path.exists():  # else it has been handed to its client
            key = read_key(path, ClientKey)
            _check_pair(path, key)
            if (key.public, key.device_public) != (listing.public, device.public):
                raise Refused(
                    "foreign_key",
                    f"{path} was not made for this scanner. Run `fvdevice keys revoke "
                    f"{listing.name}`, and add it again.",
                )
    for role in ("admin", "door"):
        if all(listing.role != role for listing in listings):
            raise Caution("no_key", f"No key has the role {role}. See `fvdevice keys add --help`.")
    return f"{len(listings)} clients are listed."


def store(config: Config) -> str:
    with Store.of(config) as opened:
        opened.check()
        people = len(opened.people())
    if not os.access(config.state_dir, os.W_OK):
        raise Refused("store_forbidden", f"{config.state_dir} cannot be written. Is it read-only?")
    if (free := shutil.disk_usage(config.state_dir).free) < _LOW_DISK_BYTES:
        raise Refused(
            "disk_low",
            f"Only {free // 10**6} MB are free for {config.state_dir}, and a full disk shuts the "
            "door. Make room, or lower audit.keep_days and run `fvdevice audit --prune`.",
        )
    return f"The file is sound, and holds {people} people."


def ports(config: Config) -> str:
    """For a daemon that is down: could it listen?"""
    addresses = {f"sockets.{name}": at for name, at in structs.asdict(config.sockets).items()}
    if config.metrics.port:
        addresses["metrics.port"] = f"tcp://{config.metrics.host}:{config.metrics.port}"
    with zmq.Context() as context, context.socket(zmq.PUB) as trial:
        for key, address in addresses.items():
            try:
                obstacle = _obstacle(trial, endpoint(address))
            except (OSError, zmq.ZMQError) as error:
                obstacle = str(error.strerror)
            if obstacle:
                raise Refused(
                    "cannot_listen",
                    f"The daemon could not listen on {address}: {obstacle}. Stop what uses it (a "
                    f"daemon that has hung?), or change {key}.",
                )
    return "Free for the daemon."


def _obstacle(trial: zmq.Socket[bytes], address: str) -> str | None:
    if not address.startswith("ipc://"):
        trial.bind(address)
        return None
    # Binding would take the path from whoever has it.
    path = Path(address.removeprefix("ipc://"))
    path.parent.stat()
    with socket.socket(socket.AF_UNIX) as caller:
        caller.settimeout(1)
        return "Address already in use" if caller.connect_ex(str(path)) == 0 else None


def _check_pair(path: Path, key: KeyPair) -> None:
    if zmq.curve_public(key.secret.encode()) != key.public.encode():
        raise Refused("bad_key", f"The halves of {path} do not match. Put the original back.")


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
