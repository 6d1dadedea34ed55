"""`keys`: who may connect."""

from typing import Any

import click

from fvdevice.cli.common import configuration, emit, group, operator, say


@group
def keys() -> None:
    """Add, list and revoke the keys of clients.

    These work on the unit's keys folder, with the daemon up or down.

    \b
    A role allows:
      door        verdicts, health and verification
      screen      prompts, which every role may hear
      technician  calibrate, leds, sensors, capture and live
      admin       all of that, and enrolling and changing people

    \b
    Example:
      fvdevice keys add lobby --role door
    """


@keys.command
@click.argument("name")
@click.option(
    "--role",
    required=True,
    type=click.Choice(["door", "screen", "technician", "admin"], case_sensitive=False),
    help="What the key allows.",
)
@click.option("--why", default="", help="For the audit log.")
def add(name: str, role: Any, why: str) -> None:
    """Make a key, and print the file to hand to its client.

    \b
    Example:
      fvdevice keys add lobby-controller --role door
    """
    from fvdevice.provision.keys import add_key

    path = add_key(configuration().keys_dir, name, role)
    emit({"name": name, "role": role, "path": path}, str(path))
    _audit("key_add", why, key=name, role=role)


@keys.command("list")
def list_() -> None:
    """List the keys that are let in.

    \b
    Example:
      fvdevice keys list
    """
    from msgspec import structs

    from fvdevice.api.keys import listed_keys

    for key in listed_keys(configuration().keys_dir):
        emit(structs.asdict(key), f"{key.name:24} {key.role:11} {key.public}")


@keys.command
@click.argument("name")
@click.option("--why", default="", help="For the audit log.")
def revoke(name: str, why: str) -> None:
    """Shut a key out, and cut its open connections.

    Other clients lose their connections for a moment too, and return by themselves.

    \b
    Example:
      fvdevice keys revoke lobby-controller --why "controller replaced"
    """
    from fvdevice.api.keys import listed_keys
    from fvdevice.provision.keys import revoke_key

    folder = configuration().keys_dir
    revoke_key(folder, name)  # first: a full disk must not keep a key alive
    emit({"name": name, "revoked": True}, f"Revoked {name}.")
    if not any(key.role == "admin" for key in listed_keys(folder)):
        say("No admin is left. Make one with `fvdevice keys add admin --role admin`.")
    _audit("key_revoke", why, key=name)


def _audit(kind: str, why: str, **detail: Any) -> None:
    from fvdevice.store.store import Store

    config = configuration()
    with Store.of(config) as store:
        store.record(kind, operator(), why=why, **detail)
