"""`backup` and `restore`."""

import sys
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fvdevice.cli.common import (
    OutputFile,
    cancellation,
    command,
    configuration,
    emit_change,
    exit_status,
    operator,
)
from fvdevice.cli.secret_input import SECRET_FILE, read_secret
from fvdevice.errors import BadInput

if TYPE_CHECKING:
    from fvdevice.people.merging import Fate

_FATES: dict["Fate", str] = {
    "restored": "Restored",
    "restricted": "Restored, but still without what was taken from them since",
    "removed": "Removed, as the backup says",
    "removed_since": "Left out, as removed since (--revive USER brings one back)",
    "changed_since": "Left as they are, as changed since",
    "clashes": "Left as they are, but the backup has another person or history under the id (to "
    "take the backup's, remove the user and restore with --revive USER)",
}

_passphrase_file = click.option(
    "--passphrase-file",
    type=SECRET_FILE,
    help="Its first line is the passphrase. Else $FVDEVICE_PASSPHRASE, else you are asked.",
)


def _passphrase(file: Path | None, *, twice: bool) -> str:
    passphrase = read_secret("Passphrase", file, "FVDEVICE_PASSPHRASE", twice=twice)
    if passphrase is None:
        raise BadInput(
            "no_passphrase", "Give the passphrase by --passphrase-file or FVDEVICE_PASSPHRASE."
        )
    return passphrase


@command
@click.argument("file", type=OutputFile())
@_passphrase_file
def backup(file: Path, passphrase_file: Path | None) -> None:
    """Save people, fingers and the audit log under a passphrase.

    The service may be running. FILE must not exist yet. Restoring it needs only the passphrase,
    and none of this unit's keys.

    \b
    Examples:
      fvdevice backup monday.fvbackup
      fvdevice backup "$(date +%F).fvbackup" --passphrase-file passphrase.txt
    """
    from fvdevice.store.backup import back_up
    from fvdevice.store.store import Store

    config = configuration()
    with Store.for_reading(config, scratch=file.parent) as store:
        saved = back_up(store, config, file, _passphrase(passphrase_file, twice=True), operator())
    notes = ["The store cannot be written, so this backup is not in its audit log."] * (
        not saved.audited
    )
    if saved.damaged:
        notes.append(
            f"Damaged, and so saved in part or not at all: {', '.join(saved.damaged)}. Keep an "
            "older backup, and see `fvdevice doctor`."
        )
    emit_change(
        {"file": file, **vars(saved), "notes": notes},
        f"Saved to {file}. People: {saved.people}. Fingers: {saved.fingers}. "
        f"Audit records: {saved.audit_records}.",
    )


@command
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_passphrase_file
@click.option(
    "--revive", metavar="USER", multiple=True, help="Bring back this user, though removed since."
)
@click.option(
    "--without-site", is_flag=True, help="Take a site member's backup onto a unit in no site."
)
def restore(
    file: Path, passphrase_file: Path | None, revive: tuple[str, ...], without_site: bool
) -> None:
    """Merge a backup into this unit's store.

    The service may be running. The whole file is checked before anything changes. Whoever was
    enrolled, changed or removed here since the backup stays so. Exits 1 if someone is left out
    because an id, a finger or a card is another person's here.

    \b
    Examples:
      fvdevice restore monday.fvbackup
      fvdevice restore monday.fvbackup --revive alice
    """
    from fvdevice.people.conflicts import explain
    from fvdevice.provision.restore import restore
    from fvdevice.store.clock import local_time

    wanted = {unicodedata.normalize("NFC", user) for user in revive}
    config, passphrase = configuration(), _passphrase(passphrase_file, twice=False)
    report = restore(
        config,
        file,
        passphrase,
        operator(),
        revive=wanted,
        without_site=without_site,
        cancel=cancellation(),
    )
    made, users = local_time(report.heading.made_at), report.users
    restored, notes = users["restored"] + users["restricted"], report.notes
    if unused := sorted(wanted.difference(restored)):
        notes.append(f"Not revived, as not in the backup or not removed here: {', '.join(unused)}")
    if report.unconfirmed:
        notes.append(
            f"This store did not know these people, and cannot tell whether they were removed or "
            f"disabled elsewhere after {made}. Check each: {', '.join(report.unconfirmed)}"
        )
    if report.conflicts:
        notes.append(f"Left out. {explain(report.conflicts)} Then restore again.")
    lines = [f"Backup of {report.heading.device}, {made}. People restored: {len(restored)}."]
    lines += [f"{text}: {', '.join(users[fate])}" for fate, text in _FATES.items() if users[fate]]
    lines += [f"Damaged fingers put back: {', '.join(report.mended)}"] * bool(report.mended)
    record: dict[str, object] = {
        "ok": not (users["clashes"] or report.conflicts or report.stopped_by),
        "made": made,
        "restored": len(restored),
        "restored_users": users["restored"],
        **{str(fate): users[fate] for fate in _FATES if fate != "restored"},
        "mended": report.mended,
        "unconfirmed": report.unconfirmed,
        "conflicts": [vars(conflict) for conflict in report.conflicts],
        "notes": notes,
    }
    if stop := report.stopped_by:
        record |= {"error": stop.reason, "message": stop.message}
        notes.append(f"It stopped before the end. {stop} Run it again to restore the rest.")
    emit_change(record, "\n".join(lines))
    sys.exit(exit_status(stop) if stop else not record["ok"])
