"""`sim`: the hands of someone at a simulated scanner."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fvdevice.cli.common import TIPS, configuration, emit, group, key_option
from fvdevice.errors import BadInput, Refused, Unavailable
from fvdevice.sim.faults import FAULTS
from fvdevice.sim.settings import MEANINGS

if TYPE_CHECKING:
    from fvdevice.api.simulation import SimStatus
    from fvdevice.sim.control import SimControl


@group
def sim() -> None:
    """Work a simulated scanner: place fingers, break things.

    \b
    Examples:
      fvdevice sim fingers people              write pictures of synthetic fingers
      fvdevice sim place people/person-1/right-index/4.png
      fvdevice sim set tone=srgb sun=20
      fvdevice sim fault dead_led 2
    """


@sim.command()
@key_option
@click.argument(
    "files", metavar="[FILE]...", nargs=-1, type=click.Path(exists=True, dir_okay=False)
)
@click.option(
    "--synthetic",
    metavar="N",
    multiple=True,
    type=click.IntRange(0, 10**9),
    help="Place synthetic finger N, in a new pose each time. May be repeated.",
)
@click.option(
    "--tip",
    type=TIPS,
    help="Where the fingertip points in the FILEs, if not as camera.tip says.",
)
@click.option("--hold", is_flag=True, help="Leave the finger there, until `sim lift`.")
@click.option(
    "--fake",
    type=click.Choice(["paper", "film"], case_sensitive=False),
    help="Show each picture as a print.",
)
@click.option(
    "--pulse",
    "trace",
    metavar="TRACE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Make its brightness follow this file: one value a line, in percent, 30 a second.",
)
def place(
    files: tuple[str, ...],
    synthetic: tuple[int, ...],
    tip: Any,
    hold: bool,
    fake: Any,
    trace: Path | None,
) -> None:
    """Put each picture on the scanner as a finger, wait for the result, and lift it.

    Exit status: 1 if any picture did not match, 3 if any met a fault.

    \b
    Examples:
      fvdevice sim place alice-4.png stranger.bmp
      fvdevice sim place --synthetic 1 --synthetic 2
      fvdevice sim place --fake paper alice-4.png
      fvdevice sim place --hold --synthetic 1      for `fvdevice live` to look at
    """
    from fvdevice.sim.placing import visiting
    from fvdevice.sim.traces import read_trace

    if not (files or synthetic) or (hold and len(files) + len(synthetic) > 1):
        raise click.UsageError("Give FILEs or --synthetic N; with --hold, only one.")
    pulse = read_trace(trace) if trace else ()
    control, pictures = _control(), _pictures(files, synthetic, tip)
    if hold:
        _show(control.place(next(pictures)[1], fake, pulse))
        return
    status = 0
    with visiting(control) as visitor:
        for image, picture in pictures:
            try:
                result = visitor.present(picture, fake, pulse)
            except BadInput as problem:
                raise BadInput(problem.reason, f"{image}: {problem}") from problem
            outcome, detail = result["outcome"], result["user"] or result["reason"]
            text = f"{image}: {outcome} ({detail}) in {result['latency_ms']:.0f} ms"
            emit({"image": image, **result}, text)
            if outcome != "match" and result["reason"] not in ("sample_taken", "enrolled"):
                status = max(status, (Unavailable if outcome == "fault" else Refused).exit_status)
    sys.exit(status)


def _pictures(
    files: tuple[str, ...], seeds: tuple[int, ...], tip: Any
) -> Iterator[tuple[str, bytes]]:
    from fvdevice.api.enrolling import read_images

    camera_tip = configuration().camera.tip
    for name in files:
        (picture,) = read_images([Path(name)])
        if tip not in (None, camera_tip):
            from fvdevice.sim.pictures import turned

            picture = turned(picture, tip, camera_tip)
        yield name, picture
    for seed in seeds:
        from fvdevice.sim.pictures import new_pose, turned

        yield f"synthetic-{seed}", turned(new_pose(seed), "right", camera_tip)


@sim.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--people", default=5, show_default=True, type=click.IntRange(1, 100_000), help="How many."
)
@click.option(
    "--samples", default=6, show_default=True, type=click.IntRange(1, 100), help="Pictures of each."
)
def fingers(folder: Path, people: int, samples: int) -> None:
    """Write pictures of synthetic fingers, as DIR/person-N/right-index/1.png and so on.

    Person N has the finger that `sim place --synthetic N` places. Needs no daemon.

    \b
    Example:
      fvdevice sim fingers people && fvdevice enroll --folder people
    """
    from fvdevice.sim.pictures import write_fingers

    for written in write_fingers(folder, people, samples):
        emit({"folder": written, "pictures": samples}, f"{written}: {samples} pictures")


@sim.command()
@key_option
def lift() -> None:
    """Take away whatever lies on the scanner.

    \b
    Example:
      fvdevice sim lift
    """
    _show(_control().lift())


@sim.command()
@key_option
@click.argument("sensors", nargs=-1, type=click.Choice(["base", "tip"], case_sensitive=False))
def touch(sensors: tuple[str, ...]) -> None:
    """Close the named position sensors, and open the others.

    \b
    Example:
      fvdevice sim touch base      a finger pushed in only half way
    """
    _show(_control().touch("base" in sensors, "tip" in sensors))


@sim.command()
@key_option
def status() -> None:
    """Show the LEDs, the lamp and the faults that are on.

    \b
    Example:
      fvdevice sim status --json
    """
    _show(_control().status())


_SETTING_LIST = "\b\nSettings:\n" + "\n".join(
    f"  {key:12} {meaning}" for key, meaning in MEANINGS.items()
)


@sim.command("set", epilog=_SETTING_LIST)
@key_option
@click.argument("changes", metavar="[KEY=VALUE]...", nargs=-1)
def set_(changes: tuple[str, ...]) -> None:
    """Change the simulated camera, hand and light, until the daemon stops. Prints every setting.

    \b
    Examples:
      fvdevice sim set tone=srgb range=video delay_ms=40
      fvdevice sim set sun=30 sun_flicker=0.2
    """
    from fvdevice.api.simulation import Set

    if not all("=" in change for change in changes):
        raise click.UsageError("Write each setting as KEY=VALUE, with no spaces.")
    request = Set({key: value for key, _, value in (change.partition("=") for change in changes)})
    settings = _control().client.request(request)["settings"]
    emit({"ok": True, **settings}, " ".join(f"{key}={value}" for key, value in settings.items()))


_FAULT_LIST = "\b\nFaults:\n" + "\n".join(
    f"  {name:17} {fault.effect}" + f" ({' '.join(fault.parts)})" * any(fault.parts)
    for name, fault in FAULTS.items()
)


@sim.command(epilog=_FAULT_LIST)
@key_option
@click.argument("name", required=False)
@click.argument("part", required=False)
@click.option("--off", is_flag=True, help="Mend this fault, or with no NAME all of them.")
def fault(name: str | None, part: str | None, off: bool) -> None:
    """Break something, until it is mended or the daemon stops.

    \b
    Examples:
      fvdevice sim fault dead_led 2
      fvdevice sim fault camera_unplugged
      fvdevice sim fault --off
    """
    if not (name or off):
        raise click.UsageError("Name a fault, or give --off. `--help` lists the faults.")
    control = _control()
    for each in [name.lower().replace("-", "_")] if name else FAULTS:
        after = control.fault(each, not off, part and part.lower())
    _show(after)


def _control() -> "SimControl":
    from fvdevice.sim.control import SimControl

    return SimControl(configuration(), click.get_current_context().meta.get("key"))


def _show(status: "SimStatus") -> None:
    levels, lamp, faults = status["levels"], status["lamp"], status["faults"]
    leds, broken = " ".join(map(str, levels)), ", ".join(faults) or "none"
    text = f"LEDs: {leds}. Lamp: {lamp}. Faults: {broken}."
    emit({"ok": True, "levels": levels, "lamp": lamp, "faults": faults}, text)
