"""`osdp`."""

from fvdevice.cli.common import group


@group
def osdp() -> None:
    """Be a card reader on an access panel's RS-485 bus."""
