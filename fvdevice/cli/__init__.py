"""The `fvdevice` command."""

import json
import signal
import sys
from importlib import import_module
from typing import Any

import click

from fvdevice.cli.common import Group, exit_status, key_option, report
from fvdevice.errors import BadInput, Problem, Unavailable

# Heading -> module -> verbs. A verb's module is imported only when it is called for.
VERBS = {
    "Run a scanner": {
        "demo": ["demo"],
        "unit": ["init", "run", "status"],
        "install": ["install"],
        "sim": ["sim"],
        "files": ["files"],
    },
    "People": {"enroll": ["enroll", "verify"], "users": ["users"]},
    "At the door": {"door": ["door"], "screen": ["screen"], "osdp": ["osdp"]},
    "Administration": {
        "keys": ["keys"],
        "audit": ["audit"],
        "clock": ["clock"],
        "backup": ["backup", "restore"],
        "site": ["site"],
    },
    "Technician": {
        "doctor": ["doctor"],
        "technician": ["calibrate", "leds", "sensors", "capture", "live"],
        "evidence": ["replay", "support"],
        "firmware": ["firmware"],
    },
    "Research": {"evaluate": ["evaluate"]},
}
_MODULES = {
    verb: module for part in VERBS.values() for module, verbs in part.items() for verb in verbs
}


class _Verbs(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        verb: click.Command = getattr(import_module(f"fvdevice.cli.{_MODULES[cmd_name]}"), cmd_name)
        return verb

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, part in VERBS.items():
            verbs = {name: self.get_command(ctx, name) for names in part.values() for name in names}
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (f"{name:9}", verb.get_short_help_str(66))
                        for name, verb in verbs.items()
                        if verb
                    ]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left
        except PermissionError as error:
            problem: Problem = BadInput("file_error", f"{error}. Run as root, with sudo.")
        except (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
            problem = BadInput("file_error", f"{error}. Check the path.")
        except OSError as error:  # may pass, so not status 2, after which systemd gives up
            problem = Unavailable("system_error", f"{error}. Check the disk and the system's log.")
        except UnicodeEncodeError as error:
            message = f"{error.object[:100]!a} is not UTF-8. Set your terminal to that."
            problem = BadInput("bad_text", message)
        except click.UsageError as error:
            if "--json" in sys.argv:  # parsing stopped, perhaps before it came to that
                click.echo(
                    json.dumps({"ok": False, "error": "usage", "message": error.format_message()})
                )
            raise
        except Problem as error:
            problem = error
        report(problem)
        sys.exit(exit_status(problem))


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@key_option
@click.version_option(package_name="fvdevice")
def main() -> None:
    """A finger-vein scanner that guards a door.

    \b
    Examples:
      fvdevice demo                   see it all work, with no hardware
      fvdevice init unit --simulated  make a scanner to play with
      fvdevice enroll --help          each verb has its own help

    Exit status: 0 done, 1 no match or a failed check, 2 wrong usage or bad input, 3 daemon or
    hardware unavailable.
    """
