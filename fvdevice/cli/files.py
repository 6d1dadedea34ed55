"""`files`: where the installed package keeps what users want to read or copy."""

from fvdevice.cli.common import command, emit


@command
def files() -> None:
    """Show where the manual, examples, units and firmware are.

    \b
    Example:
      fvdevice files
    """
    from pathlib import Path

    import firmware_protocol
    from fvdevice.config import shipped

    folders = {
        "docs": shipped("docs"),
        "configs": shipped("configs"),
        "systemd": shipped("systemd"),
        "firmware": Path(firmware_protocol.__file__).parent / "avr",
    }
    emit(folders, "\n".join(f"{name:9} {folder}" for name, folder in folders.items()))
