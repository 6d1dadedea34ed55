"""`enroll` and `verify`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fvdevice.cli.common import (
    TIPS,
    cancellation,
    client,
    command,
    confirm,
    emit,
    emit_change,
    key_option,
    may_ask,
    say,
    why_option,
)
from fvdevice.errors import Problem, Refused

if TYPE_CHECKING:
    from fvdevice.api.folders import FingerFiles
    from fvdevice.api.results import EnrolProgress, IdInUse, PersonDetails, VerifyProgress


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
@click.option("--yes", is_flag=True, help="Do not ask before adding to an existing person.")
@why_option
def enroll(
    user: str | None,
    files: tuple[Path, ...],
    finger: str | None,
    images: bool,
    folder: Path | None,
    yes: bool,
    **options: Any,
) -> None:
    """Enrol a finger, at the scanner or from pictures.

    \b
    Examples:
      fvdevice enroll alice --finger right-index
      fvdevice enroll alice --finger left-ring --images 1.png 2.png 3.png
      fvdevice enroll --folder staff/
    """
    from fvdevice.api.enrolling import enrolment
    from fvdevice.api.names import clean_finger
    from fvdevice.api.requests import LookUp
    from fvdevice.picture_files import is_picture

    if folder and not user:
        _enroll_folder(folder, finger, may_ask() and not yes, options)
        return
    # With USER forgotten, the first picture would become a person.
    if folder or not (user and finger) or images != bool(files) or is_picture(Path(user)):
        raise click.UsageError("Give USER --finger NAME [--images FILE...], or --folder DIR.")
    daemon = client()
    in_use = daemon.request(LookUp(user))
    request = enrolment(user, finger, files, version=in_use["version"], **options)
    if doubt := _doubt(in_use, clean_finger(finger), options["replace"]):
        say(doubt)
        if may_ask() and not yes:
            confirm("Go on?")
    done = daemon.request(request, _guide, cancel=cancellation())
    duress = ", as a duress finger" * done["duress"]
    emit_change(done, f"Enrolled the {done['finger']} of {done['user']}{duress}.")


def _doubt(in_use: "IdInUse", finger: str, replace: bool) -> str | None:
    """Why the id may be a slip. A renewal needs no question: the finger itself must match."""
    if person := in_use["person"]:
        if finger not in person["fingers"]:
            return f"This adds a finger to {_whose(person)}."
        return f"This overwrites the {finger} of {_whose(person)}." if replace else None
    if others := in_use["other_case"]:
        return f"{in_use['user']} is a new id. It differs from {others[0]} only in how it is typed."
    return f"{in_use['user']} was removed. This enrols them anew." if in_use["removed"] else None


def _whose(person: "PersonDetails") -> str:
    from fvdevice.people.ids import describe

    return describe(person["user"], person["name"], person["fingers"])


def _guide(progress: "EnrolProgress") -> None:
    taken, needed, hint = progress["taken"], progress["needed"], progress["hint"]
    emit({"event": "progress", **progress}, None)
    if hint:
        say(f"Not taken: {hint.replace('_', ' ')}. Lift the finger and place it again.")
    elif not taken:
        say(f"Place the finger on the scanner. {needed} placements are needed.")
    elif taken < needed:
        way = "to the left" if taken == 1 else "to the right"
        say(f"{taken} of {needed}. Lift the finger, and place it again rolled a little {way}.")


def _enroll_folder(folder: Path, finger: str | None, ask: bool, options: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.progress import track

    from fvdevice.api.enrolling import enrol_all
    from fvdevice.api.folders import find_fingers

    fingers, tally = find_fingers(folder, finger), Counter[bool]()
    known = _check_existing(fingers, ask, options["replace"])
    results = enrol_all(client(), fingers, cancellation(), **options)
    try:
        for found, result in track(
            results, "Enrolling", len(fingers), console=Console(stderr=True)
        ):
            tally[isinstance(result, Problem)] += 1
            record = {"ok": False, "user": found.user, "finger": found.finger}
            if isinstance(result, Problem):
                record |= {"error": result.reason, "message": result.message}
                emit(record, f"Refused {found.user} {found.finger}: {result}")
            else:
                # That a second finger is added to someone from this same folder is no news.
                notes = result["notes"] if result["new_person"] or result["user"] in known else []
                text = "\n".join(f"{found.user} {found.finger}: {note}" for note in notes)
                emit(record | {"ok": True, "notes": notes}, text or None)
    finally:
        say(f"Enrolled {tally[False]} fingers, and refused {tally[True]}.")
    sys.exit(Refused.exit_status if tally[True] else 0)


def _check_existing(fingers: list["FingerFiles"], ask: bool, replace: bool) -> set[str]:
    """Returns the ids in use. Asks once before it gives any of those people another finger."""
    from fvdevice.api.requests import ListUsers

    people = {person["user"]: person for person in client().request(ListUsers())["users"]}
    gaining = {
        found.user: person
        for found in fingers
        if (person := people.get(found.user))
        and not found.problem
        and (replace or found.finger not in person["fingers"])
    }
    if gaining and ask:
        say("\n".join(f"The folder has a finger for {_whose(p)}." for p in gaining.values()))
        confirm("Are these the same people?")
    return set(people)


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

    def guide(progress: "VerifyProgress") -> None:
        say(f"Try again: {progress['hint']}." if progress["hint"] else "Place the finger.")

    result = client("door").request(Verify(user), guide, cancel=cancellation())
    emit(result, f"{result['outcome']} ({result['reason']})")
    sys.exit(0 if result["outcome"] == "match" else Refused.exit_status)
