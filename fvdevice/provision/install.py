"""Makes this machine a kiosk: the service's user, units, udev rules, configuration and keys."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping
from pathlib import Path

import fvdevice
from fvdevice.config import DEFAULT_PATH, load_config, shipped
from fvdevice.errors import BadInput, Unavailable
from fvdevice.provision.initialise import initialise

USER = "fvdevice"
STATE = Path("/var/lib/fvdevice")
COMMAND = Path("/usr/local/bin/fvdevice")
UNITS = Path("/etc/systemd/system")
RULES = Path("/etc/udev/rules.d")
SYSUSERS = Path("/etc/sysusers.d/fvdevice.conf")
# What the units' ProtectHome and PrivateTmp hide.
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def install(devices: Mapping[str, Path], say: Callable[[str], None]) -> None:
    """Safe to repeat, as after an upgrade: configuration, keys and people are kept.

    `devices` ties parts (camera, board, osdp) to the sockets that these devices are now in.
    """
    program = _check_machine()
    ties = {part: _tie(part, device) for part, device in devices.items()}
    if len({device.resolve() for device in devices.values()}) < len(devices):
        raise BadInput("bad_device", "One device is named for two parts. Name each part's own.")
    os.umask(0o022)  # whatever root's own is, the service must be able to read all this

    say("Installing the units and the udev rules")
    _copy_files(program)
    for part, rule in ties.items():
        _write(RULES / f"71-fvdevice-{part}.rules", rule)
    _run("systemd-sysusers", SYSUSERS)
    _run("udevadm", "control", "--reload")
    _run("udevadm", "trigger", "--settle", "-s", "video4linux", "-s", "tty")

    if not DEFAULT_PATH.exists():
        say(f"Making {DEFAULT_PATH}, the keys and an empty store")
        initialise(DEFAULT_PATH.parent, simulated=False, state_dir=STATE)
    if (state := load_config(DEFAULT_PATH).state_dir) != STATE:
        raise BadInput(
            "bad_state_dir",
            f"The service can write only to {STATE}. Move {state} there, set state_dir in "
            f"{DEFAULT_PATH} to match, and run this again.",
        )
    STATE.mkdir(mode=0o700, exist_ok=True)
    _run("chown", "-hR", f"{USER}:", STATE)

    say("Starting the service. The first start compiles the recogniser, which takes a while")
    _run("systemctl", "daemon-reload")
    _run("systemctl", "enable", "fvdevice")
    _run("systemctl", "restart", "fvdevice")
    _run("systemctl", "try-restart", "fvdevice-screen", "fvdevice-osdp")


def python_drop_in(folders: list[Path]) -> str:
    """Shows a sandbox those of Python's folders that it would hide, and nothing around them."""
    names = {path for folder in folders for path in (folder, folder.resolve())}
    hidden = sorted(str(path) for path in names if any(map(path.is_relative_to, _HIDDEN)))
    quoted = [name.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") for name in hidden]
    return "[Service]\n" + "".join(f'BindReadOnlyPaths="{name}"\n' for name in quoted)


def _check_machine() -> Path:
    """Returns this installation's `fvdevice` program."""
    if os.geteuid() != 0:
        raise BadInput("not_root", "Installing needs root. Run the same command with sudo.")
    if not Path("/run/systemd/system").is_dir():
        raise Unavailable(
            "no_systemd",
            "systemd is not running here. Use `fvdevice init DIR`, and have your own supervisor "
            "run `fvdevice run --config DIR/fvdevice.yaml`.",
        )
    program = Path(sysconfig.get_path("scripts"), "fvdevice")
    if not program.exists():
        raise BadInput(
            "not_installed", f"There is no {program}. Install fvdevice in a virtual environment."
        )
    return program


def _tie(part: str, device: Path) -> str:
    """A udev rule for whatever is in the socket that `device` is in. Adapters often look alike."""
    subsystem = "video4linux" if part == "camera" else "tty"
    lines = _run("udevadm", "info", "-q", "property", "-n", device.absolute()).splitlines()
    known = dict(line.split("=", 1) for line in lines)
    if known.get("SUBSYSTEM") != subsystem or "ID_PATH" not in known:
        kind = "camera" if part == "camera" else "serial adapter"
        raise BadInput(
            "bad_device",
            f"{device} is not a USB {kind}. Name a built-in port in {DEFAULT_PATH} instead.",
        )
    pictures = 'ATTR{index}=="0", ' if part == "camera" else ""  # its second node has none
    return (
        f'SUBSYSTEM=="{subsystem}", ENV{{ID_PATH}}=="{known["ID_PATH"]}", {pictures}'
        f'ENV{{FVDEVICE_PART}}="{part}", OPTIONS+="link_priority=10"\n'
    )


def _copy_files(program: Path) -> None:
    source = shipped("systemd")
    python = [Path(sys.prefix), Path(sys.base_prefix), Path(fvdevice.__file__).parents[1]]
    for unit in source.glob("*.service"):
        _write(UNITS / unit.name, unit.read_text())
        _write(UNITS / f"{unit.name}.d" / "python.conf", python_drop_in(python))
    _write(RULES / "72-fvdevice.rules", (source / "72-fvdevice.rules").read_text())
    _write(SYSUSERS, (source / "fvdevice.sysusers").read_text())
    # The units and sudo both find the command here.
    if COMMAND.resolve() != program.resolve():
        COMMAND.parent.mkdir(parents=True, exist_ok=True)
        COMMAND.unlink(missing_ok=True)
        COMMAND.symlink_to(program)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(
            "install_failed",
            f"`{' '.join(map(str, command))}` failed: {done.stderr.strip()}\n"
            "See `journalctl -u fvdevice` and `fvdevice doctor`, then run this again.",
        )
    return done.stdout
