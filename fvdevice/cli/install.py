"""`fvdevice install`: make this machine a kiosk."""

from pathlib import Path

import click

from fvdevice.cli.common import command, configuration_path, emit, say

_DEVICE = click.Path(exists=True, dir_okay=False, readable=False, path_type=Path)


@command
@click.option("--camera", type=_DEVICE, help="The scanner's camera, if there are several.")
@click.option("--board", type=_DEVICE, help="The scanner's serial port, if there are several.")
@click.option("--osdp", type=_DEVICE, help="The RS-485 adapter, if there is one.")
def install(**devices: Path | None) -> None:
    """Install the systemd service, and start it.

    Adds the user fvdevice, the units, the udev rules and /usr/local/bin/fvdevice. The first time it
    also makes /etc/fvdevice and /var/lib/fvdevice, which it keeps when run again after an upgrade.
    A device named here is known from then on by the USB socket that it is in.

    \b
    Examples:
      sudo /opt/fvdevice/bin/fvdevice install
      sudo fvdevice install --board /dev/ttyUSB0 --osdp /dev/ttyUSB1
    """
    from fvdevice.config import DEFAULT_PATH
    from fvdevice.provision import install

    if configuration_path() not in (None, DEFAULT_PATH):
        raise click.UsageError(f"The service reads {DEFAULT_PATH}. Leave out --config.")
    install.install({part: path for part, path in devices.items() if path}, say)
    emit(
        {"ok": True, "config": DEFAULT_PATH},
        f"The service is running, with its settings in {DEFAULT_PATH}.\n"
        "Next: `sudo fvdevice calibrate`, then `sudo fvdevice doctor`.",
    )
