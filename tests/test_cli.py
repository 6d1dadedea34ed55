import subprocess
import sys

import click
import pytest

from fvdevice.cli import main


def verbs(command, path=()):
    yield " ".join(path), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from verbs(command.get_command(context, name), (*path, name))


@pytest.mark.parametrize("verb", dict(verbs(main)).items(), ids=lambda verb: verb[0])
def test_help_is_complete_and_has_an_example(verb):
    name, command = verb
    assert f"fvdevice {name}".strip() in command.help
    assert [p.name for p in command.params if isinstance(p, click.Option) and not p.help] == []


def test_help_and_clients_load_nothing_heavy():
    program = """
import sys, fvdevice.api.door, fvdevice.api.enrolling
from fvdevice.cli import main
main(["--help"], standalone_mode=False)
sys.exit(sorted({"cv2", "numba", "numpy", "rich"} & set(sys.modules)) or None)
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)
