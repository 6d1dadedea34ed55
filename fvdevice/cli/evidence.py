"""`replay` and `support`: evidence from a scanner, for whoever has to mend it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fvdevice.cli.common import OutputFile, client, command, configuration, emit, key_option

if TYPE_CHECKING:
    from fvdevice.api.maintenance import TryReport


@command
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def replay(file: Path) -> None:
    """Put a recorded scan through this release's checks, and show their figures.

    FILE comes from `fvdevice capture --record`. Needs no daemon and no configuration. Exits 1
    unless the last try gives a usable picture.

    \b
    Example:
      fvdevice replay scan.zip
    """
    from fvdevice.capture import replay as replaying

    recording, frames = replaying.read_recording(file)
    usable = False
    for number, attempt in enumerate(replaying.replay(recording, frames), 1):
        then = recording.tries[number - 1].report
        now = attempt.report() if attempt else None
        usable = bool(now and not (now["failure"] or now["hint"]))
        record = {"try": number, "ok": usable, **(now or {}), "recorded": then}
        heading = f"Try {number} ({then['profile']}), which gave {_outcome(then)} when recorded:"
        emit(record, "\n".join([heading, *(_lines(now) if now else ["  Its frames are missing."])]))
    sys.exit(not usable)


def _outcome(report: "TryReport") -> str:
    return report["failure"] or report["hint"] or "a usable picture"


def _sheet(share: float | None) -> str:
    return "not seen" if share is None else f"{share:.2f} (at most 1)" if share else "not checked"


def _lines(report: "TryReport") -> list[str]:
    from fvdevice.capture.checks import MOST_BLINDED, STILL

    opens_ms, closes_ms = report["exposure_ms"]
    rows = {
        "Frames see light": f"{opens_ms:+.0f} to {closes_ms:+.0f} ms",
        "LED levels": " ".join(map(str, report["levels"])),
        "Light from the LEDs": f"{report['led_light']:.0f}",
        "Outside light's share": f"{report['outside']:.0%}",
        "Zones reached": f"{report['zones']} of 4",
        "Blinded": f"{report['blinded']:.0%} (at most {MOST_BLINDED:.0%})",
        "Stillness": f"{report['stillness']:.2f} (at least {STILL})",
        "Light check's chance": f"{report['chance']:.1e} (at most {report['allowed']:.0e})",
        "Shadow's sharpness": _sheet(report["sheet"]),
        "Picture's quality": report["hint"] or f"{report['quality']:.2f}",
        "Gives now": _outcome(report),
    }
    return [f"  {name:23}{value}" for name, value in rows.items()]


@command
@key_option
@click.argument("file", metavar="OUT.zip", type=OutputFile())
def support(file: Path) -> None:
    """Write a bundle for whoever helps you. It holds no veins and no names.

    It has the calibration, the camera's controls, versions, settings and the scanner's log.
    With the daemon down, it has what can be had without.

    \b
    Example:
      sudo fvdevice support support.zip
    """
    from fvdevice.durable import write_output
    from fvdevice.provision.support import bundle

    data, missing = bundle(configuration(), lambda: client("technician"))
    write_output(file, data, mode=0o644)
    lacks = [f"It lacks {part}." for part in missing]
    emit({"ok": True, "file": file, "missing": missing}, "\n".join([f"Wrote {file}.", *lacks]))
