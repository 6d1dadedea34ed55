"""`enroll`, `verify` and `users`."""

import sys
from datetime import date
from pathlib import Path
from typing import Any

import click

from fvdevice.cli.common import TIPS, client, command, emit, emit_all, group, key_option, say
from fvdevice.errors import BadInput, Refused

_why = click.option("--why", default="", help="For the audit log.")


@command
@key_option
@click.argument("user", required=False)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--finger", help="left or right, then thumb, index, middle, ring or little.")
@click.option("--images", is_flag=True, help="Enrol from the FILEs, three if you can.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Enrol everyone in a folder: USER/right-index/*.png, SDUMLA's layout, or, with "
    "--finger, USER/*.png. Takes the first three pictures of each finger.",
)
@click.option(
    "--tip",
    type=TIPS,
    default="right",
    show_default=True,
    help="Where the fingertip points in the pictures.",
)
@click.option("--cropped", is_flag=True, help="The pictures show only finger.")
@click.option("--duress", is_flag=True, help="Flag this finger's matches to the controller.")
@click.option("--replace", is_flag=True, help="Overwrite another finger of this user and name.")
@_why
def enroll(
    user: str | None,
    files: tuple[Path, ...],
    finger: str | None,
    images: bool,
    folder: Path | None,
    **options: Any,
) -> None:
    """Enrol a finger, at the scanner or from pictures.

    \b
    Examples:
      fvdevice enroll alice --finger right-index
      fvdevice enroll alice --finger left-ring --images 1.png 2.png 3.png
      fvdevice enroll --folder staff/
    """
    from fvdevice.api.enrolling import enrol_files
    from fvdevice.picture_files import is_picture

    if folder and not user:
        _enroll_folder(folder, finger, options)
        return
    # With USER forgotten, the first picture would become a person.
    if folder or not (user and finger) or images != bool(files) or is_picture(Path(user)):
        raise click.UsageError("Give USER --finger NAME [--images FILE...], or --folder DIR.")
    done = enrol_files(client(), user, finger, files, _guide, **options)
    emit({"ok": True, **done}, f"Enrolled the {done['finger']} of {done['user']}.")


def _guide(progress: dict[str, Any]) -> None:
    taken, needed, hint = progress["taken"], progress["needed"], progress["hint"]
    emit({"event": "progress", **progress}, None)
    if hint:
        say(f"Not taken: {hint.replace('_', ' ')}. Lift the finger and place it again.")
    elif not taken:
        say(f"Place the finger on the scanner. {needed} placements are needed.")
    elif taken < needed:
        say(f"{taken} of {needed}. Lift the finger, change its pose slightly, and place it again.")


def _enroll_folder(folder: Path, finger: str | None, options: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.progress import track

    from fvdevice.api.enrolling import enrol_all, find_fingers

    fingers, refused = find_fingers(folder, finger), 0
    results = enrol_all(client(), fingers, **options)
    for found, problem in track(results, "Enrolling", len(fingers), console=Console(stderr=True)):
        record = {"ok": not problem, "user": found.user, "finger": found.finger}
        if problem:
            refused += 1
            record |= {"error": problem.reason, "message": problem.message}
        emit(record, f"Refused {found.user} {found.finger}: {problem}" if problem else None)
    say(f"Enrolled {len(fingers) - refused} fingers, and refused {refused}.")
    sys.exit(Refused.exit_status if refused else 0)


@command
@key_option
@click.argument("user")
def verify(user: str) -> None:
    """Compare the next placement with USER alone. Exits 0 on a match.

    A match is published like any other, so it opens the door.

    \b
    Example:
      fvdevice verify alice
    """
    from fvdevice.api.requests import Verify

    def guide(progress: dict[str, Any]) -> None:
        say(f"Try again: {progress['hint']}." if progress["hint"] else "Place the finger.")

    result = client("door").request(Verify(user), guide)
    emit(result, f"{result['outcome']} ({result['reason']})")
    sys.exit(0 if result["outcome"] == "match" else Refused.exit_status)


@group
def users() -> None:
    """List, change and remove people.

    \b
    Example:
      fvdevice users list
    """


@users.command("list")
@key_option
def list_() -> None:
    """List everyone, with their fingers.

    \b
    Example:
      fvdevice users list --json
    """
    from fvdevice.api.requests import ListUsers

    people = client().request(ListUsers())["users"]
    emit_all(people, _describe)
    if not people:
        say("Nobody is enrolled. See `fvdevice enroll --help`.")


def _describe(person: dict[str, Any]) -> str:
    notes = [name + " (duress)" * finger["duress"] for name, finger in person["fingers"].items()]
    notes += ["DISABLED"] * (not person["enabled"])
    notes += [
        f"{field.replace('_', ' ')} {person[field]}"
        for field in ("name", "last_day", "card")
        if person[field] is not None
    ]
    return f"{person['user']:20} {', '.join(notes)}"


@users.command
@key_option
@click.argument("user")
@click.option("--finger", help="Remove only this finger.")
@_why
def remove(user: str, finger: str | None, why: str) -> None:
    """Remove a person and all their biometric data.

    \b
    Example:
      fvdevice users remove alice --why "left the company"
    """
    from fvdevice.api.requests import RemoveUser

    done = client().request(RemoveUser(user, finger, why))
    emit({"ok": True, **done}, f"Removed {f'the {finger} of ' if finger else ''}{done['user']}.")


@users.command
@key_option
@click.argument("user")
@_why
def disable(user: str, why: str) -> None:
    """Keep a person out, without forgetting their fingers.

    \b
    Example:
      fvdevice users disable alice --why "on leave"
    """
    _update(user, enabled=False, why=why)


@users.command
@key_option
@click.argument("user")
@_why
def enable(user: str, why: str) -> None:
    """Let a disabled person in again.

    \b
    Example:
      fvdevice users enable alice
    """
    _update(user, enabled=True, why=why)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.replace("/", "-"))
    except ValueError:
        message = f"{text!r} is not a day. Write year, month and day, as in 2030-06-30."
        raise BadInput("bad_day", message) from None


@users.command("set")
@key_option
@click.argument("user")
@click.option("--name", help="The name that the screen greets, in any script.")
@click.option("--last-day", metavar="YYYY-MM-DD", help="The last valid day, in local time.")
@click.option("--card", type=click.IntRange(0, 2**53 - 1), help="The number sent to an OSDP panel.")
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice(["name", "last-day", "card"]),
    help="Take one of those away.",
)
@_why
def set_(
    user: str,
    name: str | None,
    last_day: str | None,
    card: int | None,
    clear: tuple[str, ...],
    why: str,
) -> None:
    """Set a person's name, last valid day or card number.

    \b
    Example:
      fvdevice users set alice --name "Alice Ng" --last-day 2030-06-30
    """
    given = {"name": name, "last_day": None if last_day is None else _day(last_day), "card": card}
    fields = {field.replace("-", "_"): None for field in clear} | {
        field: value for field, value in given.items() if value is not None
    }
    if not fields:
        raise click.UsageError("Give --name, --last-day, --card or --clear.")
    _update(user, why=why, **fields)


def _update(user: str, **fields: Any) -> None:
    from fvdevice.api.requests import UpdateUser

    emit_all([client().request(UpdateUser(user, **fields))], _describe)
