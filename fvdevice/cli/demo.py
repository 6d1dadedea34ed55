"""`demo`."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from fvdevice.cli.common import command, emit, say
from fvdevice.errors import Unavailable

_OPEN_BROWSER_S = 8
_WATCHING_PAUSE_S = 3


@command
@click.option(
    "--images",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the fingers from SDUMLA, or from one folder a finger with the tips to the right.",
)
@click.option("--screen", is_flag=True, help="Serve the kiosk's page, and go slowly.")
def demo(images: Path | None, screen: bool) -> None:
    """See the whole product work, on a simulated scanner.

    It starts the real daemon in a temporary folder, enrols some people, and presents them and
    some strangers to a door. It ends by itself and leaves nothing behind.

    \b
    Examples:
      fvdevice demo
      fvdevice demo --screen --images "SDUMLA-HMT/Finger Vein Database"
    """
    from fvdevice.provision.initialise import initialise
    from fvdevice.sim.demo import choose_people, play
    from fvdevice.sim.unit import SimulatedUnit

    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    people = choose_people(images)
    say(f"Starting a simulated scanner, with {'your' if images else 'synthetic'} fingers...")
    with (
        tempfile.TemporaryDirectory(prefix="fvdevice-demo-") as folder,
        SimulatedUnit(initialise(Path(folder), simulated=True)) as unit,
    ):
        unit.start()
        if screen:
            server = unit.spawn("screen", "--port", 0, "--json", stdout=subprocess.PIPE)
            assert server.stdout
            serving = json.loads(server.stdout.readline() or "{}")
            if "url" not in serving:
                raise Unavailable("no_screen", serving.get("message", "The screen did not start."))
            emit(serving, f"Open {serving['url']} now. People arrive in {_OPEN_BROWSER_S} s.")
            time.sleep(_OPEN_BROWSER_S - _WATCHING_PAUSE_S)
        for record in play(unit, people, _WATCHING_PAUSE_S * screen):
            emit(record, _describe(record))


def _describe(record: dict[str, Any]) -> str:
    if record["event"] != "verdict":
        return f"{record['event']} {record['user']}. {record.get('message', '')}".strip()
    door = f"UNLOCK for {record['user']}" if record["unlock"] else f"shut ({record['reason']})"
    return f"{record['presented']:10} at the door: {door:24} {record['latency_ms']:4.0f} ms"
