"""What all verbs share: --config, --json, and how they speak."""

import getpass
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fvdevice.errors import BadInput, Problem, Refused

if TYPE_CHECKING:
    from fvdevice.api.client import Client
    from fvdevice.config import Config

R = TypeVar("R", bound=Mapping[str, object])

TIPS = click.Choice(["right", "left", "up", "down"], case_sensitive=False)


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[str(option.name)] = value


class Command(click.Command):
    """Takes --config and --json, so they work before the verb or after it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
        self.params += [
            click.Option(
                ["--config"],
                type=click.Path(dir_okay=False, path_type=Path),
                help="Else $FVDEVICE_CONFIG, else /etc/fvdevice/fvdevice.yaml.",
                **shared,
            ),
            click.Option(["--json"], is_flag=True, help="Print one JSON object a line.", **shared),
        ]


class Group(Command, click.Group):
    command_class = Command
    group_class = type


def command(function: Callable[..., Any]) -> Command:
    return click.command(cls=Command)(function)


def group(function: Callable[..., Any]) -> Group:
    return click.group(cls=Group)(function)


key_option = click.option(
    "--key",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="FVDEVICE_KEY",
    show_envvar=True,
    expose_value=False,
    callback=_remember,
    help="The client's key file, if not the unit's own.",
)

why_option = click.option("--why", default="", help="For the audit log.")


class OutputFile(click.Path):
    """A file to be written. A missing folder is found before the work, not after it."""

    def __init__(self, *, allow_dash: bool = False) -> None:
        super().__init__(dir_okay=False, writable=True, allow_dash=allow_dash, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if value != "-" and not path.exists() and not os.access(path.parent, os.W_OK):
            self.fail(f"{path.parent} is not a folder that you can write in.", param, ctx)
        return super().convert(value, param, ctx)


def wants_json() -> bool:
    return "json" in click.get_current_context().meta


def configuration_path() -> Path | None:
    """What --config named, if it was given."""
    return click.get_current_context().meta.get("config")


def configuration() -> "Config":
    from fvdevice.config import load_config

    return load_config(configuration_path())


def client(*key_names: str) -> "Client":
    """A client under --key, else under the first of these keys that is at hand, else admin's."""
    from fvdevice.api.client import Client

    config = configuration()
    if key := click.get_current_context().meta.get("key"):
        return Client(key, config.sockets)
    name = next((name for name in key_names if config.secret(f"{name}.key").exists()), "admin")
    return Client.from_config(config, name)


def operator() -> str:
    """Who is typing, for the audit log."""
    return os.environ.get("SUDO_USER") or getpass.getuser()


def may_ask() -> bool:
    return not wants_json() and sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str) -> None:
    if not click.confirm(question, err=True):
        raise Refused("cancelled", "Nothing was changed.")


def cancellation() -> threading.Event:
    """From now on, the first Ctrl-C or SIGTERM only sets this event.

    The command stops where it still can, or else finishes, so its exit status is what happened.
    """
    cancel, meta = threading.Event(), click.get_current_context().meta

    def ask_to_stop(number: int, _: object) -> None:
        meta["signal"] = number
        signal.signal(number, signal.SIG_DFL)
        cancel.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, ask_to_stop)
    return cancel


def exit_status(problem: Problem) -> int:
    number = click.get_current_context().meta.get("signal")
    return 128 + number if number and problem.reason == "cancelled" else problem.exit_status


def emit(record: Mapping[str, object], text: str | None) -> None:
    """One result on standard output: the record under --json, else the text, if there is any."""
    if wants_json():
        click.echo(json.dumps(record, default=str, allow_nan=False))
    elif text is not None:
        click.echo(printable(text))


def emit_change(result: Mapping[str, Any], text: str) -> None:
    """A change that was made, with its notes, which nobody should miss under --json either."""
    emit({"ok": True, **result}, text)
    for note in result["notes"]:
        say(note)


def emit_all(records: Sequence[R], describe: Callable[[R], str]) -> None:
    """Many results that are all at hand, in one write."""
    lines = map(json.dumps, records) if wants_json() else map(describe, records)
    click.echo(printable("".join(f"{line}\n" for line in lines)), nl=False)


def countdown(text: str, every_s: float) -> Callable[[int], None]:
    """Says how many remain, now and then. Work that is quick says nothing."""
    said_at = time.monotonic()

    def progress(remaining: int) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > every_s:
            said_at = time.monotonic()
            say(f"{text}: {remaining}")

    return progress


def say(text: str) -> None:
    """Guidance and progress, on standard error, where they cannot spoil the JSON."""
    click.echo(printable(text), err=True)


def report(problem: Problem) -> None:
    emit({"ok": False, "error": problem.reason, "message": problem.message}, None)
    say(f"fvdevice: {problem}")


def printable(text: str) -> str:
    """Keeps a file's name or a user's text from steering the terminal."""
    return text.translate(_ESCAPED)


# Control characters but the newline, and the stand-ins for bytes of a name that is not UTF-8.
_ESCAPED = {
    code: f"\\x{code & 0xFF:02x}"
    for code in [*range(10), *range(11, 32), *range(127, 160), *range(0xDC80, 0xDD00)]
}


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(
            "missing_extra",
            f"This needs {error.name}, from the `{extra}` extra. "
            f'In a checkout of fvdevice, run: pip install ".[{extra}]"',
        ) from error
