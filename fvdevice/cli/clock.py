"""`clock`: whether the scanner believes its date and time."""

import sys
from typing import TYPE_CHECKING

import click

from fvdevice.cli.common import Group, cancellation, client, emit, key_option, why_option
from fvdevice.errors import Refused

if TYPE_CHECKING:
    from fvdevice.api.results import WallClock


@click.group(cls=Group, invoke_without_command=True)
@key_option
@click.pass_context
def clock(context: click.Context) -> None:
    """Show the scanner's time, and whether it is credible.

    Exits 1 if it is not. Whoever has a last day then stays out until it is set or confirmed.

    \b
    Example:
      fvdevice clock
    """
    from fvdevice.api.requests import ReadWallClock

    if not context.invoked_subcommand:
        _show(client("technician").request(ReadWallClock()))


@clock.command
@key_option
@why_option
def confirm(why: str) -> None:
    """Vouch that the clock is right, whatever the scanner has seen before.

    It is needed after half a year switched off, or after the clock has been ahead. It is audited.

    \b
    Example:
      fvdevice clock confirm --why "battery replaced"
    """
    from fvdevice.api.requests import ConfirmWallClock

    _show(client().request(ConfirmWallClock(why), cancel=cancellation()))


def _show(reading: "WallClock") -> None:
    text = reading["message"] or f"The clock says {reading['time']}, which is credible."
    emit({"ok": reading["credible"], **reading}, text)
    sys.exit(0 if reading["credible"] else Refused.exit_status)
