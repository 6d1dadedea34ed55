"""Passphrases and passwords: from a file, the environment or a prompt, but never an argument."""

import os
from pathlib import Path

import click

from fvdevice.cli.common import may_ask
from fvdevice.errors import BadInput

SECRET_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def read_secret(what: str, file: Path | None, variable: str, *, twice: bool = False) -> str | None:
    """A file's first line, else the variable, else what is typed. None if nobody can be asked."""
    if file:
        try:
            with file.open(encoding="utf-8-sig") as lines:
                return lines.readline(4096).removesuffix("\n")
        except UnicodeError:
            raise BadInput("bad_encoding", f"{file} is not UTF-8 text. Save it as that.") from None
    if variable in os.environ or not may_ask():
        return os.environ.get(variable)
    typed: str = click.prompt(
        what, "", hide_input=True, confirmation_prompt=twice, show_default=False, err=True
    )
    return typed
