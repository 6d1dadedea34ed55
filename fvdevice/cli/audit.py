"""`audit`."""

import os
import sys
import unicodedata
from pathlib import Path

import click

from fvdevice.cli.common import (
    OutputFile,
    command,
    configuration,
    confirm,
    emit,
    may_ask,
    needs_extra,
    operator,
    wants_json,
)


@command
@click.option("--since", metavar="TIME", help="2027-01-31, 2027-01-31T08:30, or ago: 30m, 12h, 7d.")
@click.option("--until", metavar="TIME", help="As --since. A date takes in that whole day.")
@click.option("--user", help="Only records about this user.")
@click.option("--kind", help="Such as verdict, enrol, update, remove, backup or restore.")
@click.option(
    "--outcome",
    type=click.Choice(["match", "no_match", "retry", "locked_out", "fault"], case_sensitive=False),
    help="Only verdicts with this outcome.",
)
@click.option("--actor", help="Only what this administrator or client did.")
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@click.option("--site", is_flag=True, help="Read the site's log, which has every door's records.")
@click.option(
    "--csv",
    type=OutputFile(allow_dash=True),
    help="Write a new CSV file that is safe in a spreadsheet; - for standard output.",
)
@click.option(
    "--prune", is_flag=True, help="Put a shortened audit.keep_days in force, and delete by it now."
)
def audit(
    since: str | None,
    until: str | None,
    user: str | None,
    kind: str | None,
    outcome: str | None,
    actor: str | None,
    last: int | None,
    site: bool,
    csv: Path | None,
    prune: bool,
) -> None:
    """Show or export the log of verdicts and changes.

    Oldest first, in local time. Records go after audit.keep_days, 90 by default.

    \b
    Examples:
      fvdevice audit --last 20
      fvdevice audit --user alice --since 7d
      fvdevice audit --outcome no_match --since 2027-01-01 --until 2027-01-31 --csv january.csv
    """
    from fvdevice.store.audit import Filter
    from fvdevice.store.export import as_line, as_record, parse_time, write_csv
    from fvdevice.store.store import Store

    if prune:
        if any([since, until, user, kind, outcome, actor, last, site, csv]):
            raise click.UsageError("--prune deletes by age alone, and takes no other option.")
        _prune()
        return
    if csv == Path("-") and wants_json():
        raise click.UsageError("Standard output takes --json or --csv -, but not both.")
    if csv and csv != Path("-") and csv.exists():
        raise click.UsageError(f"{csv} exists. Give the export another name.")
    wanted = Filter(
        since=None if since is None else parse_time(since),
        before=None if until is None else parse_time(until, end_of_day=True),
        kind=kind and kind.lower().replace("enroll", "enrol"),
        actor=actor,
        user=user and unicodedata.normalize("NFC", user),
        outcome=outcome,
    )
    config = configuration()
    with Store.for_reading(config) as store:
        if site:
            with needs_extra("site"):
                from fvdevice.site.member import search_audit
            found = search_audit(store, config, wanted, last)
        else:
            found = ((config.device, event) for event in store.audit.search(wanted, last))
        records = (as_record(device, event) for device, event in found)
        if csv is None:
            for record in records:
                emit(record, None if wants_json() else as_line(record))
        elif csv == Path("-"):
            write_csv(sys.stdout, records)
        else:
            descriptor = os.open(csv, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            try:
                with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
                    count = write_csv(file, records)
            except BaseException:
                csv.unlink()  # part of a log would pass for the whole
                raise
            emit({"ok": True, "file": csv, "records": count}, f"Wrote {count} records to {csv}.")


def _prune() -> None:
    from fvdevice.store import retention
    from fvdevice.store.store import Store

    config = configuration()
    days = config.audit.keep_days
    with Store.of(config) as store:
        if retention.shortened(store, config.audit):
            if may_ask():
                confirm(f"Delete the audit records older than {days} days, now and from now on?")
            retention.shorten(store, config.audit, operator())
        deleted = retention.prune(store, config.audit)
    text = f"Records are kept for {days} days. Deleted now: {deleted}."
    emit({"ok": True, "keep_days": days, "deleted": deleted}, text)
