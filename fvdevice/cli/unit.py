"""`init`, `run` and `status`."""

import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from fvdevice.cli.common import client, command, configuration, emit, key_option
from fvdevice.errors import Unavailable


@command
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--simulated", is_flag=True, help="Use a simulated camera and board.")
@click.option("--door", default="front", show_default=True, help="The door that it guards.")
@click.option("--device", help="The scanner's own name. By default a random one.")
def init(folder: Path, simulated: bool, door: str, device: str | None) -> None:
    """Make a scanner's configuration, keys and empty store in DIR.

    On a kiosk, `fvdevice install` does this for you.

    \b
    Example:
      fvdevice init unit --simulated
      fvdevice run --config unit/fvdevice.yaml
    """
    import shlex

    from fvdevice.provision.initialise import initialise

    path = initialise(folder, simulated=simulated, door=door, device=device).absolute()
    emit(
        {"ok": True, "config": path},
        f"Next:\n  export FVDEVICE_CONFIG={shlex.quote(str(path))}\n  fvdevice run",
    )


@command
def run() -> None:
    """Run the daemon in the foreground, until Ctrl-C or SIGTERM.

    \b
    Example:
      fvdevice run --config unit/fvdevice.yaml
    """
    config = configuration()

    from fvdevice.daemon.run import run_daemon, sole_daemon
    from fvdevice.daemon.supervision import log_to_journal

    log_to_journal()
    with sole_daemon(config), ExitStack() as parts:
        if config.simulated:
            from fvdevice.sim.actions import act
            from fvdevice.sim.world import World

            world = World(config)
            parts.callback(world.close)
            run_daemon(config, world.open_camera, world.open_board, partial(act, world))
        else:
            from fvdevice.hardware.serial_board import SerialBoard
            from fvdevice.hardware.v4l2 import V4l2Camera

            camera = partial(V4l2Camera, config.camera)
            run_daemon(config, camera, partial(SerialBoard, config.board.port))


@command
@key_option
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    default=0,
    metavar="SECONDS",
    help="Keep asking until it is ready, for at most this long.",
)
def status(wait: float) -> None:
    """Say whether the daemon is ready to scan. Exits 0 if so, else 3.

    \b
    Example:
      fvdevice run & fvdevice status --wait 60
    """
    from fvdevice.api.requests import Status

    daemon, deadline = client("technician", "door", "screen"), time.monotonic() + wait
    state: Mapping[str, Any]
    while True:
        try:
            state = daemon.request(Status(), patience_s=3)
        except Unavailable as problem:
            state = {"ready": False, "fingers": None, "fault": problem.reason, "message": problem}
        if state["ready"] or not time.monotonic() < deadline:
            break
        time.sleep(0.05)
    emit(state, _describe(state))
    sys.exit(0 if state["ready"] else Unavailable.exit_status)


def _describe(state: Mapping[str, Any]) -> str:
    lines = ["Ready." if state["ready"] else f"Not ready ({state['fault'] or 'maintenance'})."]
    if state["message"]:
        lines.append(str(state["message"]))
    if state["fingers"] is None:
        return "\n".join(lines)
    kind = "Simulated scanner" if state["simulated"] else "Scanner"
    lines.append(f"{kind} {state['device']}, door {state['door']}, {state['fingers']} fingers.")
    if state["site_stale_s"] is not None:
        lines.append(f"The copy of the site's directory is {state['site_stale_s']} s old.")
    if state["wait_s"]:
        lines.append(f"After repeated failures, the next try is in {state['wait_s']} s.")
    if state["warnings"]:
        lines.append(f"Warnings: {', '.join(state['warnings'])}. See `fvdevice doctor`.")
        lines += state["advice"].values()
    return "\n".join(lines)
