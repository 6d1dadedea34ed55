"""`backup` and `restore`."""

import unicodedata
from datetime import datetime
from pathlib import Path

import click

from fvdevice.cli.common import OutputFile, command, configuration, emit, operator, say
from fvdevice.cli.secret_input import SECRET_FILE, read_secret
from fvdevice.errors import BadInput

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
    with Store.of(config) as store:
        counts = back_up(store, config, file, _passphrase(passphrase_file, twice=True), operator())
    text = "Saved to {0}. People: {people}. Fingers: {fingers}. Audit records: {audit_records}."
    emit({"ok": True, "file": file, **counts}, text.format(file, **counts))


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
    enrolled, changed or removed here since the backup stays so. Exits 1 if the backup and this
    unit have different people under one id.

    \b
    Examples:
      fvdevice restore monday.fvbackup
      fvdevice restore monday.fvbackup --revive alice
    """
    from fvdevice.store import backup

    wanted = {unicodedata.normalize("NFC", user) for user in revive}
    report = backup.restore(
        configuration(),
        file,
        _passphrase(passphrase_file, twice=False),
        operator(),
        revive=wanted,
        without_site=without_site,
    )
    made = datetime.fromtimestamp(report.heading.made_at).astimezone().isoformat(timespec="seconds")
    named = {
        "removed": "Removed, as the backup says",
        "removed_since": "Left out, as removed since (--revive USER brings one back)",
        "changed_since": "Left as they are, as changed since",
        "clashes": "Left as they are, but the backup has another person or history under the id "
        "(to take the backup's, remove the user and restore with --revive USER)",
    }
    users = {name: getattr(report, name) for name in named}
    lines = [f"Backup of {report.heading.device}, {made}. People restored: {len(report.restored)}."]
    lines += [f"{text}: {', '.join(users[name])}" for name, text in named.items() if users[name]]
    if unused := sorted(wanted.difference(report.restored)):
        say(f"Not revived, as not in the backup or not removed here: {', '.join(unused)}")
    if report.restored:
        lines.append(
            "This store cannot know of removals and disablings made elsewhere after that time. "
            "Check `fvdevice users list`."
        )
    record = {"ok": not report.clashes, "made": made, "restored": len(report.restored), **users}
    emit(record, "\n".join(lines))
    if report.clashes:
        click.get_current_context().exit(1)
