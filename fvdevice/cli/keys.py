"""`keys`: who may connect."""

from typing import Any

import click

from fvdevice.cli.common import configuration, emit, emit_change, group, operator, why_option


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
@why_option
def add(name: str, role: Any, why: str) -> None:
    """Make a key, and print the file to hand to its client.

    \b
    Example:
      fvdevice keys add lobby-controller --role door
    """
    from fvdevice.provision.keys import add_key

    path = add_key(configuration().keys_dir, name, role)
    notes = _audit("key_add", why, key=name, role=role)
    emit_change({"name": name, "role": role, "path": path, "notes": notes}, str(path))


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
@why_option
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
    revoke_key(folder, name)
    notes = _audit("key_revoke", why, key=name)
    if not any(key.role == "admin" for key in listed_keys(folder)):
        notes.append("No admin is left. Make one with `fvdevice keys add admin --role admin`.")
    emit_change({"name": name, "revoked": True, "notes": notes}, f"Revoked {name}.")


def _audit(kind: str, why: str, **detail: Any) -> list[str]:
    """Returns a note if it cannot. The change stands: a full disk must not keep a key alive."""
    from fvdevice.store.faults import StoreFault
    from fvdevice.store.store import Store

    try:
        with Store.of(configuration()) as store:
            store.record(kind, operator(), why=why, **detail)
    except StoreFault as fault:
        return [f"That is done, but it is not in the audit log. {fault}"]
    return []
