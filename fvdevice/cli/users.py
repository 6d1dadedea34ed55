"""`users`."""

from datetime import date
from typing import TYPE_CHECKING, Any

import click

from fvdevice.cli.common import (
    cancellation,
    client,
    emit_all,
    emit_change,
    group,
    key_option,
    say,
    why_option,
)
from fvdevice.errors import BadInput

if TYPE_CHECKING:
    from fvdevice.api.results import PersonDetails

_TRENDS: dict[str | None, str] = {
    "falling": " (matches are getting worse)",
    "weak": " (BARELY MATCHES; enrol it again)",
}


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


def _describe(person: "PersonDetails") -> str:
    notes = [
        name + " (duress)" * finger["duress"] + _TRENDS.get(finger["trend"], "")
        for name, finger in person["fingers"].items()
    ]
    notes += ["DISABLED"] * (not person["enabled"])
    facts = {"name": person["name"], "last day": person["last_day"], "card": person["card"]}
    notes += [f"{fact} {value}" for fact, value in facts.items() if value is not None]
    notes += [f"BAD RECORD ({flaw}; see `fvdevice doctor`)" for flaw in person["flaws"]]
    return f"{person['user']:20} {', '.join(notes)}"


@users.command
@key_option
@click.argument("user")
@click.option("--finger", help="Remove only this finger.")
@why_option
def remove(user: str, finger: str | None, why: str) -> None:
    """Remove a person and all their biometric data.

    If one of their fingers is enrolled under another id too, it is removed there as well.

    \b
    Example:
      fvdevice users remove alice --why "left the company"
    """
    from fvdevice.api.requests import RemoveUser

    done = client().request(RemoveUser(user, finger, why), cancel=cancellation())
    emit_change(done, f"Removed {f'the {finger} of ' if finger else ''}{done['user']}.")


@users.command
@key_option
@click.argument("user")
@why_option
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
@why_option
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
@why_option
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

    person = client().request(UpdateUser(user, **fields), cancel=cancellation())
    emit_change(person, _describe(person))
