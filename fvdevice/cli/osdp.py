"""`osdp`, and the two ways to agree on its key."""

from contextlib import closing
from typing import IO

import click

from fvdevice.cli.common import Group, client, configuration, emit, key_option, needs_extra, say
from fvdevice.cli.screen import warn_unless_heard


@click.group(cls=Group, invoke_without_command=True)
@key_option
@click.pass_context
def osdp(context: click.Context) -> None:
    """Be a card reader on an access panel's RS-485 bus.

    Each match that passes the door's rule is sent once, as that person's card, unless the panel
    fails to collect it within the verdict's two seconds. Port, address, speed and card format
    are in the configuration's `osdp` section. It prints what becomes of each match.

    \b
    Example:
      fvdevice osdp key                    then type the key into the panel
      fvdevice users set alice --card 4660
      fvdevice osdp
    """
    if context.invoked_subcommand:
        return
    from dataclasses import asdict

    from fvdevice.api.door import Door
    from fvdevice.bridges.osdp.channel_key import NAME, load_key

    with needs_extra("osdp"):
        from fvdevice.bridges.osdp.bridge import bridge

    config, daemon = configuration(), client("osdp")
    settings = config.osdp
    channel_key = load_key(config.secret(NAME)) if settings.secure_channel else None
    guard = "secure channel only" if channel_key else "WITHOUT a secure channel"
    say(f"Reader {settings.address} on {settings.port} at {settings.baud} baud, {guard}.")
    warn_unless_heard(daemon)
    with (
        Door(daemon, config.door, accept_simulated=config.simulated) as door,
        closing(bridge(door, settings, channel_key)) as notes,
    ):
        for note in notes:
            emit(asdict(note), str(note))


@osdp.command
@click.option(
    "--from",
    "source",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="Replace the key with the 32 hex digits in this file, or on standard input if it is -.",
)
def key(source: IO[str] | None) -> None:
    """Print the secure channel's key, making one if there is none.

    \b
    Examples:
      fvdevice osdp key
      fvdevice osdp key --from panel-key.txt
    """
    from fvdevice.bridges.osdp.channel_key import NAME, ensure_key, parse_key, save_key

    path = configuration().secret(NAME)
    if source:
        save_key(path, parse_key(source.read(1024), source.name))
        emit({"ok": True, "path": path}, f"Saved {path}. If fvdevice-osdp is running, restart it.")
    else:
        digits = ensure_key(path).hex()
        emit({"ok": True, "path": path, "key": digits}, digits)


@osdp.command
@click.option(
    "--seconds",
    type=click.IntRange(1, 3600),
    default=120,
    show_default=True,
    help="How long to wait for the panel.",
)
def pair(seconds: int) -> None:
    """Let the panel choose the key, and send it over the bus.

    Whoever listens on the wire meanwhile learns the key, so pair over a wire that you can see.
    Stop the fvdevice-osdp service first.

    \b
    Example:
      fvdevice osdp pair
    """
    from fvdevice.bridges.osdp.channel_key import NAME

    with needs_extra("osdp"):
        from fvdevice.bridges.osdp import pairing

    config = configuration()
    path = config.secret(NAME)
    say(f"Waiting {seconds} s for a key. Put this reader's port on the panel in link mode.")
    pairing.pair(config.osdp, path, seconds)
    emit({"ok": True, "path": path}, f"Saved {path}. Now start the fvdevice-osdp service.")
