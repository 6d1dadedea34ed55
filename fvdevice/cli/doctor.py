"""`fvdevice doctor`: what is wrong with this unit, and what to do about it."""

import sys
from dataclasses import asdict

import click

from fvdevice.cli.common import (
    client,
    command,
    configuration_path,
    countdown,
    emit,
    key_option,
    printable,
    wants_json,
)
from fvdevice.errors import Refused


@command
@key_option
def doctor() -> None:
    """Check this unit, with a remedy for each failure.

    Checks the configuration, permissions, keys, store, people, duplicates, risk, clock, audit
    log, daemon, ports, camera, board, firmware and calibration. A running daemon is asked about its
    hardware, and goes on scanning; otherwise the hardware is tried directly. Exits 1 if a check
    fails. A warning is no failure.

    \b
    Example:
      sudo fvdevice doctor
    """
    from fvdevice.provision.doctor import examine

    findings = []
    progress = countdown(
        "Comparing fingers, which is done once. People still to compare", every_s=5
    )
    for finding in examine(configuration_path(), lambda: client("technician"), progress):
        findings.append(finding)
        if not wants_json():
            result = "FAILED" if finding.result == "failed" else finding.result
            click.echo(printable(f"{result:8} {finding.check:14} {finding.message}"))
    failed = [finding.check for finding in findings if finding.result == "failed"]
    emit(
        {"ok": not failed, "checks": [asdict(finding) for finding in findings]},
        f"\nTo mend: {', '.join(failed)}." if failed else "\nNothing failed.",
    )
    sys.exit(Refused.exit_status if failed else 0)
