"""`site`: many doors with one directory of people."""

import math
import unicodedata
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fvdevice.cli.common import (
    configuration,
    countdown,
    emit,
    emit_change,
    group,
    needs_extra,
    operator,
    say,
)
from fvdevice.cli.secret_input import SECRET_FILE, read_secret

if TYPE_CHECKING:
    from fvdevice.config import Config
    from fvdevice.store.membership import Membership
    from fvdevice.store.store import Store


@group
def site() -> None:
    """Share one directory of people among many doors.

    The directory is kept in PostgreSQL, encrypted under a site key. Each scanner matches from its
    own copy. The service may be running for all of these.

    \b
    Examples:
      fvdevice site init postgresql://doors@db.example.org/doors --ca ca.pem
      fvdevice site join postgresql://doors@db.example.org/doors --ca ca.pem --key site.key
      fvdevice site status
    """


def _connection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for decorate in (
        click.option(
            "--password-file",
            type=SECRET_FILE,
            help="Its first line is the database's password. Else $PGPASSWORD, else you are asked.",
        ),
        click.option(
            "--ca",
            type=SECRET_FILE,
            help="The certificate (PEM) to verify the server's by. Needed beyond loopback.",
        ),
        click.option(
            "--key",
            type=click.Path(dir_okay=False, path_type=Path),
            help="The site key's file. Default: site.key in this unit's keys folder.",
        ),
        click.argument("url"),
    ):
        function = decorate(function)
    return function


def _open(config: "Config") -> "Store":
    from fvdevice.store.store import Store

    with needs_extra("site"):
        import psycopg  # noqa: F401
    return Store.of(config)


def _password(file: Path | None) -> str:
    return read_secret("Database password", file, "PGPASSWORD") or ""


@site.command
@_connection_options
def init(url: str, key: Path | None, ca: Path | None, password_file: Path | None) -> None:
    """Make a site in an empty database, and join it.

    URL is postgresql://USER@HOST:PORT/DATABASE, without the password. This writes the site key,
    which every other scanner needs in order to join.

    \b
    Example:
      fvdevice site init postgresql://doors@db.example.org/doors --ca ca.pem
    """
    config = configuration()
    key = key or config.secret("site.key")
    with _open(config) as store:
        from fvdevice.site.address import parse_address
        from fvdevice.site.joining import found

        membership = found(store, config, parse_address(url, ca), _password(password_file), key)
        say(
            f"The site is made, and its key is in {key}. Keep a copy safe, and away from the "
            "database's server. If what follows does not finish, run `fvdevice site join`."
        )
        _join(store, config, membership, key)


@site.command
@_connection_options
@click.option(
    "--use-site",
    metavar="USER",
    multiple=True,
    help="Settle a clash: give up this unit's version of the user for the site's.",
)
def join(
    url: str,
    key: Path | None,
    ca: Path | None,
    password_file: Path | None,
    use_site: tuple[str, ...],
) -> None:
    """Join a site, bringing this unit's people along.

    If this unit and the site have different people under one id, or one finger or card under two,
    it names them, changes nothing and exits 1. The key, password and certificate are kept in the
    store, encrypted.

    \b
    Example:
      fvdevice site join postgresql://doors@db.example.org/doors --ca ca.pem --key site.key
    """
    config = configuration()
    key = key or config.secret("site.key")
    with _open(config) as store:
        from fvdevice.site.address import parse_address
        from fvdevice.site.joining import new_membership

        membership = new_membership(parse_address(url, ca), _password(password_file), key)
        _join(store, config, membership, key, {unicodedata.normalize("NFC", u) for u in use_site})


def _join(
    store: "Store",
    config: "Config",
    membership: "Membership",
    key: Path,
    use_site: Collection[str] = (),
) -> None:
    from fvdevice.site import joining

    progress = countdown("People still to take in", every_s=2)
    joined = joining.join(store, config, membership, operator(), use_site, progress)
    named = {
        "Brought along": joined.brought,
        "Removed here, as at the site": joined.removed,
        "Removed at the site, as here": joined.removed_at_site,
        "Removed here, but back because the site has them": joined.revived,
    }
    lines = [f"Joined {membership.address}. People: {joined.people}."]
    lines += [f"{text}: {', '.join(users)}" for text, users in named.items() if users]
    notes = [
        f"This unit is a member, but has not finished exchanging people with the site. "
        f"{joined.unfinished} Its service does the rest, and admits nobody whom the site has "
        "barred. See `fvdevice site status`."
    ] * bool(joined.unfinished)
    record = {
        "site": str(membership.address),
        "key": key,
        "people": joined.people,
        "brought": len(joined.brought),
        "brought_users": joined.brought,
        "removed": joined.removed,
        "removed_at_site": joined.removed_at_site,
        "revived": joined.revived,
        "notes": notes,
    }
    emit_change(record, "\n".join(lines))


@site.command
def status() -> None:
    """Show whether the site answers, and how stale this unit's copy is.

    Exits 3 if the site cannot be followed.

    \b
    Example:
      fvdevice site status --json
    """
    config = configuration()
    with _open(config) as store:
        from fvdevice.site import member

        found = member.status(store, config)
    if found is None:
        emit({"ok": True, "joined": False}, "This unit has joined no site.")
        return
    problem, limit_h = found.problem, config.site.max_stale_hours
    age_s = None if math.isinf(found.staleness_s) else round(found.staleness_s, 1)
    too_stale = found.staleness_s > limit_h * 3600
    lines = [
        f"Site           {found.address}",
        f"Database       {problem or 'connected'}",
        f"Copy's age     {'unknown' if age_s is None else f'{age_s} s'}; matching "
        + ("has stopped" if too_stale else f"stops past {limit_h:g} h"),
        f"Audit waiting  {found.audit_waiting}",
        *(
            f"Scanner        {name}, heard {ago_s:.0f} s ago{', to be upgraded' * older}"
            for name, ago_s, older in found.units
        ),
    ]
    record = {
        "ok": not problem,
        "joined": True,
        "site": str(found.address),
        "error": problem and problem.reason,
        "message": problem and problem.message,
        "staleness_s": age_s,
        "too_stale": too_stale,
        "audit_waiting": found.audit_waiting,
        "units": [
            {"device": name, "heard_s_ago": round(ago_s), "older_release": older}
            for name, ago_s, older in found.units
        ],
    }
    emit(record, "\n".join(lines))
    if problem:
        click.get_current_context().exit(problem.exit_status)


@site.command
def leave() -> None:
    """Stand alone again, keeping the people.

    The unit forgets the site's key and password, and hears of no more removals. This works with
    the database down.

    \b
    Example:
      fvdevice site leave
    """
    config = configuration()
    with _open(config) as store:
        from fvdevice.site import member

        waiting = member.leave(store, config, operator())
        people = len(store.people())
    text = (
        f"Left the site. This unit keeps its people ({people}), and from now on a removal at "
        "another door does not reach it."
    )
    if waiting:
        text += f"\nAudit records that could not be handed to the site: {waiting}."
    emit({"ok": True, "people": people, "audit_waiting": waiting}, text)
